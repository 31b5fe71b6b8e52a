"""Jobs as a TOML file: its text, what it shows of a job, and the wording of its errors."""
