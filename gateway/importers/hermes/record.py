"""A job as Hermes stores it in cron/jobs.json. Hermes's agent edits that file by hand too."""

import hashlib
import json
import re
from datetime import datetime, tzinfo
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from cron.support.text import one_line

Names = str | list[str]
Number = Annotated[int, Meta(ge=-(10**9), le=10**9)]

# The scheduler's own bookkeeping, which means nothing to another scheduler.
_BOOKKEEPING = re.compile(
    r"last_\w+|\w+_(claim|snapshot|alerted|streak)|schedule_display|updated_at|pending_slot"
)


class When(Struct, frozen=True):
    kind: str | None = None
    minutes: float | None = None
    expr: str | None = None
    run_at: str | None = None


class Repeat(Struct, frozen=True):
    times: Number | None = None
    completed: Number | None = None


class Origin(Struct, frozen=True):
    platform: str | None = None
    chat_id: str | int | None = None
    thread_id: str | int | None = None


class Record(Struct, frozen=True):
    id: str
    name: str = ""
    prompt: str = ""
    schedule: When | str = ""
    timezone: str = ""
    repeat: Repeat | Number = Repeat()
    enabled: bool = True
    state: str = ""
    paused_at: str = ""
    paused_reason: str = ""
    created_at: str = ""
    next_run_at: str = ""
    last_run_at: str = ""
    last_status: str = ""
    last_error: str = ""
    script: str = ""
    no_agent: bool = False
    interpreter: str = ""
    workdir: str = ""
    monitor_script: str = ""
    monitor_url: str = ""
    monitor_state: dict[str, Any] = {}
    provider: str = ""
    model: str = ""
    model_snapshot: str = ""
    base_url: str = ""
    reasoning_effort: str = ""
    enabled_toolsets: Names = ""
    skill: str = ""
    skills: Names = ""
    context_from: Names = ""
    continuity: bool = False
    deliver: Names = ""
    failure_deliver: Names = ""
    origin: Origin | str = ""
    # These two are not Hermes's: the keys that have no meaning here, and those with a bad value.
    unknown: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()

    @property
    def is_paused(self) -> bool:
        return self.state == "paused" or (not self.enabled and self.state != "completed")

    @property
    def count(self) -> tuple[int | None, int]:
        """The runs allowed, and the runs done."""
        repeat = self.repeat if isinstance(self.repeat, Repeat) else Repeat(self.repeat)
        return max(repeat.times or 0, 0) or None, max(repeat.completed or 0, 0)


def read_record(entry: dict[str, Any], taken: set[str]) -> Record:
    """Never raises. An id that is missing, `taken` or no fit for a folder gets a stable one."""
    fields: dict[str, Any] = {}
    unknown, unreadable = [], []
    for key, value in entry.items():
        if value is None or value == "" or key == "id":
            continue
        if key not in Record.__struct_fields__[:-2]:
            unknown += [one_line(key, 40)] if value and not _BOOKKEEPING.fullmatch(key) else []
            continue
        try:
            fields[key] = _typed(key, value)
        except (msgspec.ValidationError, UnicodeError):
            unreadable += [] if _BOOKKEEPING.fullmatch(key) else [key]
    job_id = str(entry.get("id") or "").strip()
    seed = json.dumps([job_id, *(entry.get(key) for key in ("name", "created_at", "prompt"))])
    while job_id in taken or not re.fullmatch(r"[\w-]{1,64}", job_id, re.ASCII):
        job_id = hashlib.sha256(f"{seed}{len(job_id)}{job_id!a}".encode()).hexdigest()[:12]
    return Record(job_id, **fields, unknown=tuple(unknown), unreadable=tuple(unreadable))


def _typed(key: str, value: object) -> object:
    if isinstance(value, str) and key != "prompt":
        value = value.strip()
    # Through JSON, so that text which could not be stored is found now.
    text = msgspec.json.encode({"id": "", key: value})
    return getattr(msgspec.json.decode(text, type=Record, strict=False), key)


def names(given: Names) -> list[str]:
    pieces = given.split(",") if isinstance(given, str) else given
    return list(dict.fromkeys(filter(None, map(str.strip, pieces))))


def instant(text: str, zone: tzinfo) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
        time = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        return None
    return time if 1970 < moment.year < 9000 else None
