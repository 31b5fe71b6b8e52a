"""What each transaction does: claim, record a verdict, finish, recover. The SQL is the store's."""
