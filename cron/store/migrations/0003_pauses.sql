-- What an import left undone was told by the words of the pause's reason, and is now stored.
UPDATE jobs SET record = json_set(record, '$.pause.awaits_activation', json('true'))
WHERE CASE WHEN json_valid(record) THEN json_extract(record, '$.pause.reason') END IN (
    'Imported, and not yet started.',
    'Imported from Hermes. Resume it once Hermes no longer runs it.'
);

WITH RECURSIVE lines (id, line, rest) AS (
    SELECT id, '', json_extract(record, '$.pause.reason') || char(10) FROM jobs
    WHERE instr(record, 'that is settled.') AND json_valid(record)
    UNION ALL
    SELECT id, substr(rest, 1, instr(rest, char(10)) - 1), substr(rest, instr(rest, char(10)) + 1)
    FROM lines WHERE rest != ''
), unsettled AS (
    SELECT id, json_group_array(line) AS texts FROM lines
    WHERE line GLOB '*Resume the job when that is settled.' GROUP BY id
)
UPDATE jobs SET record = json_set(record, '$.pause.to_settle', json(texts))
FROM unsettled WHERE unsettled.id = jobs.id;
