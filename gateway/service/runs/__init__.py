"""Operations on runs: starting them, approving their tool calls, and reading the ledger."""
