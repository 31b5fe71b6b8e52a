-- Findings become rows, each model call gets one, and a run has a state.

CREATE TABLE findings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    rank INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('settling', 'held')),
    record TEXT NOT NULL
);
CREATE INDEX findings_by_job ON findings (job_id, rank);

-- Apart, so that counting a repeat or crossing off a part does not rewrite megabytes.
CREATE TABLE finding_texts (
    id INTEGER PRIMARY KEY REFERENCES findings ON DELETE CASCADE,
    current TEXT NOT NULL,
    text TEXT NOT NULL
);

CREATE TABLE calls (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    role TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run_id, number)
) WITHOUT ROWID;

ALTER TABLE runs ADD COLUMN state TEXT NOT NULL DEFAULT 'finished'
    CHECK (state IN ('checking', 'waking', 'waiting', 'finished'));
UPDATE runs SET state = iif(instr(record, '"woke":true'), 'waking', 'checking')
    WHERE outcome IS NULL;

-- How much of `totals` went to each role. The wake has no rows: its share is the rest.
CREATE TABLE role_totals (
    job_id TEXT NOT NULL,
    day TEXT NOT NULL,
    role TEXT NOT NULL,
    calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    known_usd REAL NOT NULL,
    unknown_calls INTEGER NOT NULL,
    PRIMARY KEY (job_id, day, role)
) WITHOUT ROWID;

-- The hooks' queue also carries other jobs' reports, and a heartbeat's troubles.
ALTER TABLE hooks ADD COLUMN kind TEXT NOT NULL DEFAULT 'webhook';

-- An index of --after and --after-failure, so that a run's end need not search every job.
CREATE TABLE followers (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    follower_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    PRIMARY KEY (job_id, follower_id)
) WITHOUT ROWID;
CREATE INDEX followers_by_follower ON followers (follower_id);

-- The secret in a heartbeat's URL. It is apart from the job, so no copy or export can carry it.
CREATE TABLE ping_keys (
    job_id TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    digest TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL
) WITHOUT ROWID;

-- An incident with no job is the gateway's own. SQLite cannot drop a NOT NULL in place.
ALTER TABLE incidents RENAME TO old_incidents;
CREATE TABLE incidents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id TEXT REFERENCES jobs ON DELETE CASCADE,
    is_open INTEGER NOT NULL,
    record TEXT NOT NULL
);
UPDATE sqlite_sequence SET name = 'incidents' WHERE name = 'old_incidents';
INSERT INTO incidents SELECT * FROM old_incidents;
DROP TABLE old_incidents;
CREATE INDEX incidents_by_job ON incidents (job_id);
CREATE INDEX incidents_open ON incidents (is_open, id);
-- `wake` is the paused conversation, for as long as it can be carried on.
CREATE TABLE approvals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    state TEXT NOT NULL CHECK (state IN ('pending', 'approved', 'denied', 'expired', 'withdrawn')),
    record TEXT NOT NULL,
    wake TEXT
);
CREATE INDEX approvals_by_job ON approvals (job_id);
CREATE INDEX approvals_pending ON approvals (id) WHERE state = 'pending';

-- What led to a run's report, for replies to it.
CREATE TABLE conversations (
    seq INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL UNIQUE REFERENCES runs (id) ON DELETE CASCADE,
    job_id TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX conversations_by_job ON conversations (job_id);

CREATE TABLE follow_ups (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    record TEXT NOT NULL
);
CREATE INDEX follow_ups_by_job ON follow_ups (job_id);

-- Each report and alert once, for the panel's news page and its feed. `text` is last, so that
-- reading the other columns does not read it.
CREATE TABLE news (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id TEXT REFERENCES jobs ON DELETE CASCADE,
    run_id TEXT,
    kind TEXT NOT NULL,
    at REAL NOT NULL,
    by_model INTEGER NOT NULL,
    is_read INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX news_by_job ON news (job_id);
CREATE INDEX news_unread ON news (id) WHERE NOT is_read;

-- What was said before the upgrade counts as read.
WITH recent AS MATERIALIZED (
    SELECT seq, id, job_id, started_at, outcome, record FROM runs
    WHERE NOT is_quiet AND json_valid(record) ORDER BY seq DESC LIMIT 10000
)
INSERT INTO news
SELECT NULL, job_id, id, kind, started_at, by_model, 1, substr(text, 1, 16000) FROM (
    SELECT seq, id, job_id, started_at, 'report' AS kind,
        json_extract(record, '$.spend.calls') IS NOT NULL AS by_model,
        json_extract(record, '$.message') AS text
    FROM recent WHERE outcome = 'ok'
    UNION ALL
    SELECT seq, recent.id, job_id, started_at, json_extract(value, '$.kind'), 0,
        json_extract(value, '$.text')
    FROM recent, json_each(record, '$.notices')
) WHERE text IS NOT NULL AND kind IS NOT NULL ORDER BY seq;


-- The judge's verdicts for --if. `key` is a digest of the question and the piece.
CREATE TABLE judgements (
    seq INTEGER PRIMARY KEY,
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    key TEXT NOT NULL,
    passed INTEGER NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (job_id, key)
);
CREATE INDEX judgements_by_job ON judgements (job_id);

-- A finding of item changes keeps them as data, beside its text.
CREATE TABLE finding_changes (
    id INTEGER PRIMARY KEY REFERENCES findings ON DELETE CASCADE,
    changes TEXT NOT NULL
);

-- `left_at` is set for an item that has gone from its source. `words` is what a search looks in.
CREATE TABLE items (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    key TEXT NOT NULL,
    left_at REAL,
    list TEXT NOT NULL,
    matches INTEGER NOT NULL,
    words TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (job_id, number)
);
CREATE INDEX items_by_digest ON items (job_id, digest, left_at);
CREATE INDEX items_by_key ON items (job_id, key);
CREATE INDEX items_gone ON items (job_id, left_at) WHERE left_at IS NOT NULL;

-- `serial` counts a job's news and its hidden changes apart. `number` is the item's.
CREATE TABLE item_changes (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    is_hidden INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    number INTEGER NOT NULL,
    run_id TEXT NOT NULL,
    at REAL NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (job_id, is_hidden, serial)
);

-- `day` counts days since the epoch. `hidden` is empty for news.
CREATE TABLE item_counts (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    day INTEGER NOT NULL,
    kind TEXT NOT NULL,
    field TEXT NOT NULL,
    hidden TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (job_id, day, kind, field, hidden)
) WITHOUT ROWID;

-- `menu` is shared by buttons that exclude each other. Any other button has its token there.
CREATE TABLE buttons (
    seq INTEGER PRIMARY KEY,
    token TEXT NOT NULL UNIQUE,
    menu TEXT NOT NULL,
    is_used INTEGER NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX buttons_by_menu ON buttons (menu);

CREATE TABLE sent_messages (
    seq INTEGER PRIMARY KEY,
    channel TEXT NOT NULL,
    message_id TEXT NOT NULL,
    run_id TEXT NOT NULL,
    UNIQUE (channel, message_id)
);

-- Taps and messages from chats. An answered one stays, so that its redelivery is known.
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    channel TEXT NOT NULL,
    key TEXT NOT NULL,
    at REAL NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('new', 'acted', 'answered')),
    is_costly INTEGER NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (channel, key)
);
CREATE INDEX inbox_by_time ON inbox (channel, at);
CREATE INDEX inbox_unanswered ON inbox (id) WHERE state != 'answered';

-- So that retention finds a job's digests without searching every job.
CREATE INDEX jobs_collecting ON jobs (id) WHERE instr(record, '"collect_from":[');
