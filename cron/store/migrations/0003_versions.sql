-- A monitor's past bodies become differences. `snapshots` keeps only those that are in use, or
-- whose differences are still to be made. Rows from before this format have no `crc`.
ALTER TABLE snapshots ADD COLUMN crc INTEGER;

-- `data` turns the body `base` into the body `target`; both are the start of a digest. With the
-- base '' it is the whole body, and it is NULL until it has been made. A row stays for as long as
-- the observation numbered `look`, or the version numbered `version`.
CREATE TABLE differences (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    target TEXT NOT NULL,
    base TEXT NOT NULL,
    look INTEGER NOT NULL,
    version INTEGER NOT NULL,
    crc INTEGER,
    data BLOB,
    PRIMARY KEY (job_id, target, base)
);
CREATE INDEX differences_to_make ON differences (job_id, look) WHERE data IS NULL;

-- What a text watch first saw, and each look that it reported.
CREATE TABLE versions (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    at REAL NOT NULL,
    run_id TEXT,
    digest TEXT NOT NULL,
    content_type TEXT,
    PRIMARY KEY (job_id, number)
) WITHOUT ROWID;

-- `in_use` is a JSON list of the digests that the job's next comparison may need.
CREATE TABLE histories (
    job_id TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    in_use TEXT NOT NULL,
    is_untidy INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX histories_untidy ON histories (job_id) WHERE is_untidy;

-- The gateway makes these differences after it has started, a few in each transaction.
INSERT INTO histories
SELECT id, (
    SELECT json_group_array(digest) FROM snapshots WHERE job_id = jobs.id AND (
        instr(jobs.record, digest)
        OR EXISTS (SELECT 1 FROM findings WHERE job_id = jobs.id AND instr(record, digest))
    )
), 1 FROM jobs WHERE id IN (SELECT job_id FROM snapshots);

WITH steps AS MATERIALIZED (
    SELECT * FROM (
        SELECT job_id, number, substr(digest, 1, 24) AS new,
            substr(lag(digest, 1, '') OVER (PARTITION BY job_id ORDER BY number), 1, 24) AS old
        FROM observations
    ) WHERE old != new
)
INSERT INTO differences (job_id, target, base, look, version)
SELECT job_id, new, old, max(number - (old != '')), 0 FROM (
    SELECT job_id, number, new, old FROM steps
    UNION ALL SELECT job_id, number, old, new FROM steps WHERE old != ''
) GROUP BY job_id, new, old;

-- About how many bytes a run takes, in its row and its file. It is 0 for a small quiet one.
ALTER TABLE runs ADD COLUMN size INTEGER NOT NULL DEFAULT 0;
CREATE INDEX runs_by_size ON runs (job_id, is_quiet, seq, size) WHERE size > 0;
