-- The pictures that findings and runs name.
CREATE TABLE pictures (
    seq INTEGER PRIMARY KEY,
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    digest TEXT NOT NULL,
    jpeg BLOB NOT NULL,
    UNIQUE (job_id, digest)
);
