"""`cron backtest`: a job's history under other options. Start with `trial`, then `replay`."""
