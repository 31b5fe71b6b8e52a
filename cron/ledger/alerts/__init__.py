"""What a finished run posts: its report, alerts and recoveries. Start with `run_end`."""
