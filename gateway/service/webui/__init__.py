"""The adapter for clients of hermes-webui: its routes, and the keys that only it has."""
