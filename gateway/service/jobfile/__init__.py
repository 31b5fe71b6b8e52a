"""Operations on a jobs file: `cron export` and `cron apply`. `gateway.jobfile` has its text."""
