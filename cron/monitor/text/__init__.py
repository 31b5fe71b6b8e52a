"""Comparing a source as text. Pure. Start with `compare`."""
