"""What is stored: jobs, runs, findings, items and incidents."""
