"""Commands on the gateway and its home."""
