"""The process, and its ties to the outside."""

__version__ = "0.1.0"
