"""Importing a Hermes Agent home: read it, plan, rehearse the plan, and only then write."""
