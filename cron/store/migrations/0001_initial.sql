-- Times are seconds since the epoch. A `record` is one of cron's typed records, as JSON;
-- the columns beside it exist for constraints and indexes.

CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    name_key TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL CHECK (state IN ('scheduled', 'paused', 'completed')),
    is_well INTEGER NOT NULL,
    due_at REAL,
    record TEXT NOT NULL
);
CREATE INDEX jobs_due ON jobs (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX jobs_listed ON jobs (is_well, state DESC, name_key);

CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    slot REAL,
    started_at REAL NOT NULL,
    outcome TEXT,
    is_quiet INTEGER NOT NULL DEFAULT 0,
    stretch INTEGER NOT NULL DEFAULT 0,
    owner TEXT,
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL,
    detail TEXT,
    CHECK ((outcome IS NULL) = (owner IS NOT NULL))
);
CREATE UNIQUE INDEX runs_one_per_slot ON runs (job_id, slot) WHERE slot IS NOT NULL;
CREATE UNIQUE INDEX runs_one_live ON runs (job_id) WHERE outcome IS NULL;
CREATE INDEX runs_by_job ON runs (job_id, is_quiet);

-- Quiet runs that retention has folded away.
CREATE TABLE spans (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    stretch INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    first_at REAL NOT NULL,
    last_at REAL NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (job_id, stretch, outcome)
) WITHOUT ROWID;

-- Kept for good, also for removed jobs. The job id '' is the sum over all jobs.
CREATE TABLE totals (
    job_id TEXT NOT NULL,
    day TEXT NOT NULL,
    outcome TEXT NOT NULL,
    ticks INTEGER NOT NULL,
    wakes INTEGER NOT NULL,
    model_calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost_usd REAL NOT NULL,
    unpriced_wakes INTEGER NOT NULL,
    gated_ticks INTEGER NOT NULL,
    saved_usd REAL NOT NULL,
    unpriced_ticks INTEGER NOT NULL,
    PRIMARY KEY (job_id, day, outcome)
) WITHOUT ROWID;

-- What budgets count: settled costs plus open reservations. The job id '' is the sum.
CREATE TABLE spending (
    job_id TEXT NOT NULL,
    day TEXT NOT NULL,
    calls INTEGER NOT NULL,
    usd REAL NOT NULL,
    PRIMARY KEY (job_id, day)
) WITHOUT ROWID;

CREATE TABLE snapshots (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    digest TEXT NOT NULL,
    size INTEGER NOT NULL,
    deflated BLOB NOT NULL,
    PRIMARY KEY (job_id, digest)
);

CREATE TABLE observations (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    at REAL NOT NULL,
    digest TEXT NOT NULL,
    content_type TEXT,
    PRIMARY KEY (job_id, number)
) WITHOUT ROWID;

CREATE TABLE notes (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (job_id, key)
);

-- A hook's delivery id is remembered; its context is kept only until its run is claimed.
CREATE TABLE hooks (
    seq INTEGER PRIMARY KEY,
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    delivery_id TEXT NOT NULL,
    context TEXT,
    UNIQUE (job_id, delivery_id)
);

CREATE TABLE incidents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    is_open INTEGER NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX incidents_by_job ON incidents (job_id);
CREATE INDEX incidents_open ON incidents (is_open, id);

-- No foreign keys: a report that was paid for is still sent after its job is removed.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL,
    job_id TEXT NOT NULL,
    run_id TEXT,
    state TEXT NOT NULL CHECK (state IN ('pending', 'sent', 'failed', 'dropped')),
    record TEXT NOT NULL
);
CREATE INDEX outbox_queue ON outbox (state, channel);
CREATE INDEX outbox_by_run ON outbox (run_id);
CREATE INDEX outbox_by_job ON outbox (job_id, state);

-- Times when nothing could fire: the gateway was down (job id ''), or a job was paused.
CREATE TABLE gaps (
    job_id TEXT NOT NULL,
    began_at REAL NOT NULL,
    ended_at REAL NOT NULL,
    reason TEXT
);
CREATE INDEX gaps_by_job ON gaps (job_id);
