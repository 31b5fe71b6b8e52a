-- A job with several URLs has them all in `monitor_url`.
UPDATE jobs SET record = json_set(record, '$.spec.monitor_url', json(
    '[' || json_quote(json_extract(record, '$.spec.monitor_url')) || ','
    || substr(json_extract(record, '$.spec.monitor_more_urls'), 2)
))
WHERE CASE WHEN json_valid(record) THEN json_array_length(record, '$.spec.monitor_more_urls') END;

UPDATE jobs SET record = json_remove(record, '$.spec.monitor_more_urls')
WHERE CASE WHEN json_valid(record) THEN json_type(record, '$.spec.monitor_more_urls') IS NOT NULL END;
