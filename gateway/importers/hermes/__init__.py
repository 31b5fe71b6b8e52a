"""Reading a Hermes Agent home, and planning what its jobs become here."""
