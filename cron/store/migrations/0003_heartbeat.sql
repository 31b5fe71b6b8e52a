-- A heartbeat was seconds, and is now text: a duration such as 1h30m, or a schedule.
WITH periods AS (
    SELECT id, CAST(round(1000 * json_extract(record, '$.spec.heartbeat')) AS INTEGER) AS ms
    FROM jobs
    WHERE CASE WHEN json_valid(record) THEN json_type(record, '$.spec.heartbeat') END
        IN ('integer', 'real')
)
UPDATE jobs SET record = json_set(record, '$.spec.heartbeat',
    iif(ms / 86400000, (ms / 86400000) || 'd', '')
    || iif(ms / 3600000 % 24, (ms / 3600000 % 24) || 'h', '')
    || iif(ms / 60000 % 60, (ms / 60000 % 60) || 'm', '')
    || iif(ms % 60000, printf('%gs', ms % 60000 / 1000.0), ''))
FROM periods WHERE periods.id = jobs.id;
