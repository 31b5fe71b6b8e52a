"""Keeping sources' bodies within one bound of memory."""
