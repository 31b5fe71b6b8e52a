"""The home and what is typed into it: config.toml, .env, and where logs go."""
