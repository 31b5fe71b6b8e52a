"""Operations on runs: starting them, reading the ledger, and explaining it."""
