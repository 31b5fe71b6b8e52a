"""What a job is, and how one run goes."""
