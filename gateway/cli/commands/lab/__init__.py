"""Commands that choose a job's filters, and explain its history."""
