"""Finds the lists in a body, and the job options that read each one as items."""
