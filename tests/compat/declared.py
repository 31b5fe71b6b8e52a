"""The stored records, and their defaults."""

import msgspec
from msgspec import inspect

from cron.records import (
    approval,
    call,
    chat,
    conversation,
    finding,
    incident,
    item,
    job,
    judgement,
    run,
)
from cron.store.tables.outbox import Entry

# What each table's JSON columns hold.
RECORDS = {
    ("jobs", "record"): job.Job,
    ("runs", "record"): run.Run,
    ("runs", "detail"): run.Detail,
    ("findings", "record"): finding.Finding,
    ("items", "record"): item.ItemRow,
    ("item_changes", "record"): item.ItemChange,
    ("judgements", "record"): judgement.Judgement,
    ("calls", "record"): call.Call,
    ("incidents", "record"): incident.Incident,
    ("outages", "record"): incident.Outage,
    ("approvals", "record"): approval.Approval,
    ("approvals", "wake"): approval.PausedWake,
    ("conversations", "record"): conversation.SavedConversation,
    ("follow_ups", "record"): approval.FollowUp,
    ("buttons", "record"): chat.Button,
    ("inbox", "record"): chat.Received,
    ("outbox", "record"): Entry,
}


def _inner(kind):
    """The structs in a type, however they are wrapped."""
    if isinstance(kind, inspect.StructType):
        yield kind
        return
    wrapped = (getattr(kind, name, None) for name in ("type", "item_type", "value_type"))
    for each in filter(None, (*wrapped, *getattr(kind, "types", ()))):
        yield from _inner(each)


def stored_defaults():
    """(place, `name=default`) for each field of a stored record. A required one is just `name`."""
    found = set()
    for (table, column), record in RECORDS.items():
        found.update(_defaults(f"{table}.{column}", inspect.type_info(record), set()))
    return found


def _defaults(place, kind, seen):
    for struct in _inner(kind):
        if struct.cls in seen:
            continue
        seen.add(struct.cls)
        here = f"{place}({struct.tag})" if struct.tag else place
        for field in struct.fields:
            yield here, field.encode_name + ("" if field.required else f"={_default(field)}")
            yield from _defaults(f"{here}.{field.encode_name}", field.type, seen)


def _default(field):
    made = field.default_factory
    value = field.default if made is msgspec.NODEFAULT else made()
    return msgspec.json.encode(value, enc_hook=float).decode()


def write_defaults(path):
    """A line for each place: `jobs.record: completed=0, id`."""
    places = {}
    for place, name in sorted(stored_defaults()):
        places.setdefault(place, []).append(name)
    path.write_text("".join(f"{place}: {', '.join(names)}\n" for place, names in places.items()))


def changed_defaults(path, now):
    """The fields that have another default than in the file. One that is gone has none."""
    lines = [line.partition(": ") for line in path.read_text().splitlines() if line[0] != "#"]
    then = {(place, name) for place, _, names in lines for name in names.split(", ")}
    fields = {(place, name.partition("=")[0]) for place, name in now}
    lost = ((place, *name.partition("=")) for place, name in then - now)
    return sorted((place, name) for place, name, had, _ in lost if had and (place, name) in fields)
