"""Commands on channels, the outbox and incidents."""
