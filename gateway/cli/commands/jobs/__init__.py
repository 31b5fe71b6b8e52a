"""Commands that define jobs, and on what a job holds and remembers."""
