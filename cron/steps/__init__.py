"""The steps of `cron.pipeline` that wait on the outside: looking at sources, and waking."""
