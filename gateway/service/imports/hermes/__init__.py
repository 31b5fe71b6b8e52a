"""Importing a Hermes home's plan: a dry run first, and only then the writes."""
