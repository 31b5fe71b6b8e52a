"""The parts of --monitor-path: finding files, listing them, and following a log. All block."""
