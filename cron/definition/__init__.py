"""A job's options and the config's settings, and their validation."""
