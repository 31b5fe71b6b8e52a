"""Proposing a job's filters: for a new watch, for a new wish, and against noise."""
