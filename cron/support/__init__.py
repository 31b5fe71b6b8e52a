"""Small tools that know nothing of jobs: text, units, cancelling, locks, processes and HTTP."""
