"""A run's transactions, in order: `claim`, `verdict`, `meter`, `screening` and `finish`.

`store_ledger` puts them behind the `Ledger` port, and `dry_ledger` does so for `cron test`.
`recover` ends the runs of a process that died.
"""
