"""A jobs file's text, to and from one table of fields for each job."""

import re
from collections.abc import Mapping
from datetime import date, time
from typing import Any

import tomli_w

from cron.definition.options import field_name, options
from cron.store.tables.jobs import name_key
from cron.support.errors import Refusal, did_you_mean
from cron.support.text import one_line
from gateway.config.textfile import parse_toml
from gateway.jobfile.wording import job_refusal

Fields = dict[str, Any]

PAUSE_KEYS = ("paused", "enabled", "paused_reason")
_HEADER = "# wakegate jobs. After an edit: wakegate cron apply FILE\n"
# TOML allows these as they are, but they drive a terminal or reorder a line under review.
_UNSEEN = re.compile("[\x80-\x9f\u2028-\u202e\u2066-\u2069]")
_NEEDS_ESCAPES = re.compile(f"[\0-\x08\x0b-\x1f\x7f]|'''|'\\Z|{_UNSEEN.pattern}")


def write_tables(jobs: Mapping[str, Fields]) -> str:
    return "\n".join([_HEADER, *(heading(name) + lines(jobs[name]) for name in jobs)])


def heading(name: str) -> str:
    return _visible(tomli_w.dumps({"jobs": {name: {}}}))


def lines(fields: Fields) -> str:
    return "".join(_line(key, value) for key, value in fields.items())


def _line(key: str, value: object) -> str:
    if isinstance(value, bool):
        return f"{key} = {str(value).lower()}\n"
    text = value if isinstance(value, str) else ""
    if text.isprintable() and text and not ('"' in text or "\\" in text):
        return f'{key} = "{text}"\n'
    if "\n" in text and not _NEEDS_ESCAPES.search(text):
        return f"{key} = '''\n{text}'''\n"
    # tomli_w's own multi-line form would turn CRLF into LF.
    return _visible(tomli_w.dumps({key: value}, multiline_strings=bool(text) and "\r" not in text))


def _visible(toml: str) -> str:
    return _UNSEEN.sub(lambda match: f"\\u{ord(match[0]):04x}", toml)


def read_tables(text: str) -> dict[str, Fields]:
    """By name, with each key in its one spelling. Raises Refusal."""
    jobs: dict[str, Fields] = {}
    names: dict[str, str] = {}
    document = parse_toml(text)
    parts: Fields = {key.strip().lower(): tables for key, tables in document.items()}
    for key, tables in document.items():
        if key.strip().lower() not in ("jobs", "defaults") or not isinstance(tables, dict):
            raise Refusal(
                f"'{one_line(key, 60)}' is not a job's table. A jobs file holds one [jobs.NAME] "
                "table for each job, and may have [defaults]."
            )
    if len(parts) < len(document):
        raise Refusal("[jobs] or [defaults] is written in two ways. Write it in small letters.")
    defaults = _fields(None, parts.get("defaults", {}))
    for typed, table in parts.get("jobs", {}).items():
        name = " ".join(typed.split())
        if twin := names.get(key := name_key(name)):
            raise Refusal(f"Jobs '{twin}' and '{name}' have the same name. Rename one.")
        own = _fields(name, table)
        # `paused` and `enabled` say one thing, so a job's word on either overrides both.
        overridden = PAUSE_KEYS if own.keys() & {"paused", "enabled"} else ()
        shared = {k: value for k, value in defaults.items() if k not in overridden}
        names[key], jobs[name] = name, shared | own
    return jobs


def _fields(name: str | None, table: object) -> Fields:
    """With no name, those of [defaults]."""
    if name == "" or not isinstance(table, dict):
        raise job_refusal(name, None, "each job needs a table with its name, such as [jobs.disk].")
    fields: Fields = {}
    for typed, value in table.items():
        key = field_name(typed)
        if key not in options() and key not in PAUSE_KEYS:
            raise job_refusal(name, one_line(typed, 60), _unknown(name, typed, value))
        if key in fields:
            raise job_refusal(name, key, "it is given twice, in two spellings. Keep one.")
        fields[key] = value.isoformat() if isinstance(value, date | time) else value
    if name is None and "name" in fields:
        raise job_refusal(name, "name", "each job's table names it. Remove it.")
    if name and "name" in fields and name_key(str(fields.pop("name"))) != name_key(name):
        raise job_refusal(
            name, "name", "it differs from the table's, which names the job. Remove it."
        )
    return fields


def _unknown(name: str | None, key: str, value: object) -> str:
    if name and isinstance(value, dict):
        return f"a name with a dot needs quotes, as in {heading(f'{name}.{key}'[:80]).strip()}."
    hint = did_you_mean(field_name(key), [*options(), *PAUSE_KEYS])
    return f"there is no such key.{hint or ' `wakegate cron create --help` lists the options.'}"
