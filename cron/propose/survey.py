"""The ways to read a source, each with its items and its key."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from cron.definition.define import fields_of
from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError, Format
from cron.formats.binary import describe_binary
from cron.formats.json import select
from cron.formats.kinds import FORMATS, detect, format_of
from cron.monitor.keys import choose_keys, choose_titles, keyed
from cron.monitor.rules import Rules
from cron.monitor.scan import read_items
from cron.propose.candidate import Candidate
from cron.propose.json_lists import json_candidates
from cron.propose.keys import find_key
from cron.propose.options import FORMAT_OPTIONS, read_as
from cron.propose.page import page_candidates
from cron.records.item import Item
from cron.support.errors import Refusal

Look = list[Document]

_LOOKS_FOR_A_KEY = 8


def first_document(look: Look) -> Document:
    return next((each for each in look if not each.error), Document(b""))


def format_for(spec: JobSpec, document: Document) -> type[Format]:
    """What the job's format says, or else what the body looks like."""
    chosen, found = format_of(spec), detect(document, spec.monitor_path or "")
    if not chosen.given or found.WHOLE.keys() & chosen.Options.__struct_fields__:
        return found
    return next(kind for kind in FORMATS if kind.KIND == chosen.KIND)


def survey(
    spec: JobSpec, format: type[Format], looks: Sequence[Look], wish: str
) -> list[Candidate]:
    """Those that can read the newest look. Raises FilterError if none can."""
    candidates = _candidates(spec, format, first_document(looks[-1]), wish)
    if found := [*filter(None, (try_out(each, spec, looks) for each in candidates))]:
        return found
    read_items(read_as(spec, format.WHOLE), looks[-1])  # The format says why.
    raise FilterError("Nothing in the source can be watched. Give a format's flag.")


def _candidates(
    spec: JobSpec, format: type[Format], document: Document, wish: str
) -> Iterator[Candidate]:
    if format.KIND == "json":
        yield from json_candidates(select(document.raw, document.content_type, "@"))
    elif format.KIND in ("html", "xml"):
        yield from page_candidates(spec, document, wish)
    elif format.HAS_ITEMS:
        yield Candidate(format.TITLE, "all", dict(format.WHOLE))
    elif format.MEASURES:
        yield Candidate(format.TITLE, "text", dict(format.WHOLE))
    elif not format.WHOLE and describe_binary(document.raw, document.content_type):
        yield Candidate("Its bytes", "bytes", {})
    else:
        yield Candidate(format.TITLE, "all", format.WHOLE | {"monitor_items": True})
        yield Candidate("The whole of it, as one text", "text", dict(format.WHOLE))


def as_given(spec: JobSpec, looks: Sequence[Look]) -> Candidate | None:
    """The format that was asked for, as items if it holds several. Raises FilterError."""
    given = fields_of(spec)
    if not (options := {name: given[name] for name in FORMAT_OPTIONS if name in given}):
        return None
    options |= {name: given[name] for name in ("monitor_items", "monitor_id") if name in given}
    if spec.monitor_field or spec.monitor_id:
        options["monitor_items"] = True
    candidate = Candidate("As given", "given", options)
    if not read_as(spec, options).has_items and (spec.monitor_css or spec.monitor_json):
        listed = try_out(replace(candidate, options=options | {"monitor_items": True}), spec, looks)
        # One element, or one JSON value that is no array, is better told as a text.
        if listed and (listed.count != 1 or (spec.monitor_json and listed.rows[0].key != "value")):
            return listed
    return try_out(candidate, spec, looks) or read(candidate, spec, looks[-1])


def try_out(candidate: Candidate, spec: JobSpec, looks: Sequence[Look]) -> Candidate | None:
    """With its items, and any key that has to be named. None if it cannot read the newest look."""
    try:
        found, reading = read(candidate, spec, looks[-1]), read_as(spec, candidate.options)
    except (FilterError, Refusal):
        return None
    if (
        not reading.has_items
        or reading.monitor_id
        or len(found.rows[0].fields if found.rows else ()) < 2
    ):
        return found
    history = [found.rows]
    for look in looks[:-1][-_LOOKS_FOR_A_KEY:] if candidate.role != "inner" else ():
        with suppress(FilterError):
            history.insert(-1, read_items(reading, look)[0])
    if not (key := _better_key(history, found)):
        return found
    return read(
        replace(candidate, options=candidate.options | {"monitor_id": [*key]}), spec, looks[-1]
    )


def read(candidate: Candidate, spec: JobSpec, look: Look) -> Candidate:
    """Raises FilterError."""
    reading = read_as(spec, candidate.options)
    if candidate.items is None or len(look) > 1:
        items, keys = read_items(reading, look)
        return replace(candidate, items=items, keys=keys, count=len(items))
    rules, items = Rules(reading), candidate.items
    keys = choose_keys(items, rules, {}) if reading.has_items else {}
    title = choose_titles(items, keys).get("", "")
    return replace(candidate, items=[keyed(i, keys, rules, None, title) for i in items], keys=keys)


def _better_key(history: list[list[Item]], found: Candidate) -> tuple[str, ...]:
    """One --monitor-id serves every list that has its fields, so it must suit each of them."""
    sizes = {name: sum(item.list == name for item in found.rows) for name in list(found.keys)[:50]}
    largest = max(sizes, key=sizes.__getitem__)
    if found.keys[largest] == ("key",):
        return ()
    key = find_key([[item for item in items if item.list == largest] for items in history])
    having = [item for item in found.rows if any(name in item.fields for name in key)]
    others = [(i.list, *(str(i.fields.get(n)) for n in key)) for i in having if i.list != largest]
    is_usual = all(found.keys[item.list] == key for item in having) and key == found.keys[largest]
    return () if is_usual or len(set(others)) < len(others) else key
