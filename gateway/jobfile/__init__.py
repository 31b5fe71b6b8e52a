"""Jobs as a TOML file: its text, its secrets, and what applying it would change."""
