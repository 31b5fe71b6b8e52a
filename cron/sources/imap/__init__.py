"""The parts of --monitor-mail: the account, its connection, what is new, and a mail as an item."""
