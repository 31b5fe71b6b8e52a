-- One cause that several jobs' incidents may share. `is_waiting` while it owes a message.
CREATE TABLE outages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    cause TEXT NOT NULL,
    is_waiting INTEGER NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX outages_by_cause ON outages (cause);
CREATE INDEX outages_waiting ON outages (id) WHERE is_waiting;

ALTER TABLE incidents ADD COLUMN outage INTEGER;
CREATE INDEX incidents_by_outage ON incidents (outage, is_open) WHERE outage IS NOT NULL;
