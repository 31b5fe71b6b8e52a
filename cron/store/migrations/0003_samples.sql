-- What a job's packed records in the table `name` are compressed against. It never changes.
CREATE TABLE samples (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    name TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (job_id, name)
);

-- A search reads the records themselves.
ALTER TABLE items DROP COLUMN words;
