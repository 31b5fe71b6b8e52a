"""Reading on other machines. Temporal carries the messages, and only `temporal.py` knows it."""
