"""import-linter brings rich, which structlog then loads: 5 MB that no user's gateway has."""

raise ImportError
