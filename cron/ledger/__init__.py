"""What each transaction does. Start with `runs`. The SQL is the store's."""
