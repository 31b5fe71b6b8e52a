-- A change is filed under the rarest field that it moved, and the fullest topic is thinned first.
-- An item that came or went has the empty topic.
ALTER TABLE item_changes ADD COLUMN topic TEXT NOT NULL DEFAULT '';

WITH totals AS MATERIALIZED (
    SELECT job_id, field, sum(count) AS total FROM item_counts GROUP BY 1, 2
),
rarest AS MATERIALIZED (
    SELECT item_changes.rowid AS change, totals.field AS field, min(total)
    FROM item_changes
    CROSS JOIN json_each(iif(json_valid(record), record, '{}'), '$.fields') AS moved
    CROSS JOIN totals
    WHERE instr(record, '{"kind":"changed"') = 1
        AND totals.job_id = item_changes.job_id
        AND totals.field = json_extract(moved.value, '$.name')
    GROUP BY 1
)
UPDATE item_changes SET topic = rarest.field FROM rarest WHERE item_changes.rowid = rarest.change;

-- Up to `until`, some changes of this field were not kept.
CREATE TABLE item_thinning (
    job_id TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    field TEXT NOT NULL,
    until REAL NOT NULL,
    PRIMARY KEY (job_id, field)
) WITHOUT ROWID;
