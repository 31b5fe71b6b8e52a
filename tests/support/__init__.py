"""Shared fixtures, and loopback stand-ins for remote services."""
