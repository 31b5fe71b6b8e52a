"""Getting messages to their readers: the outbox's courier, and one file per channel."""
