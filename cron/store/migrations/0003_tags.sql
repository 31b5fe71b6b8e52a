-- Most jobs have no tag, and few are digests of one. These find the others without reading them all.
CREATE INDEX jobs_tagged ON jobs (id) WHERE instr(record, '"tags":[');
CREATE INDEX jobs_collecting_tags ON jobs (id) WHERE instr(record, '"collect_tag":[');
