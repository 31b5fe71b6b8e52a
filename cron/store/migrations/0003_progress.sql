-- How far a wake has got that has acted, until it ends in a reply. `follow_up` is 0 for the wake
-- of the job's findings.
CREATE TABLE progress (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    follow_up INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (job_id, follow_up)
);
