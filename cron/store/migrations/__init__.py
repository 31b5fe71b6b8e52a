"""Numbered changes of the database's format: SQL, and for some a step that rewrites records."""
