-- When an item is to be tested again although it has not changed, for a condition that knows time.
ALTER TABLE items ADD COLUMN due_at REAL;
CREATE INDEX items_due ON items (job_id, due_at) WHERE due_at IS NOT NULL;

-- A feed's entries are items like any others.
UPDATE findings SET record = json_set(record, '$.kind', 'items')
    WHERE json_valid(record) AND json_extract(record, '$.kind') = 'entries';
