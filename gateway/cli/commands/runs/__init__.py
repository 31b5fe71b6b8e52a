"""Commands that start runs, read the ledger and answer approvals."""
