"""The steps of `cron.pipeline` that wait on the outside. Each takes values and returns one."""
