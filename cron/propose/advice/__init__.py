"""The suggestions of `cron noise`, made from a job's lists and its noise. Start with `suggest`."""
