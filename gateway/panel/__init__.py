"""The web panel: static files that talk to the HTTP API."""
