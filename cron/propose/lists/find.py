"""The ways to read a body, each tried through the reader that a real tick uses."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError, Format
from cron.formats.html import parse_page
from cron.formats.json import select
from cron.formats.kinds import FORMATS, detect, format_of
from cron.monitor.fields import field_of
from cron.monitor.keys import Keys, is_guess
from cron.monitor.rules import Rules
from cron.monitor.scan import read_items
from cron.propose.lists.candidate import Candidate
from cron.propose.lists.html_lists import html_lists
from cron.propose.lists.json_lists import all_json, json_lists
from cron.propose.lists.keys import find_key
from cron.propose.lists.options import read_as
from cron.records.item import Item
from cron.support.errors import Refusal

# Scores: above an array of bare values, and about that of five cards with a heading each.
_PLAIN_VALUES, _LARGE_LIST = 1.5, 1000
# With less of a page's text, the likeliest list is mostly a side box, and the news is elsewhere.
_LEAST_SHARE = 1 / 3


class Found(Struct, frozen=True):
    """A candidate, with its items at the newest look. Its options name any unusual key."""

    candidate: Candidate
    items: list[Item]
    keys: Keys

    @property
    def options(self) -> dict[str, Any]:
        return self.candidate.options

    @property
    def size(self) -> int:
        """The characters of its items' text."""
        return sum(len(str(field_of(item, "text"))) for item in self.items)


def lists_in(spec: JobSpec, look: list[Document], kind: type[Format] | None = None) -> list[Found]:
    """Within what the job's own format keeps: its lists, and then the ways to read all of it."""
    document = next((each for each in look if not each.error), Document(b""))
    try:
        tried = [
            try_out(c, spec, [look])
            for c in _candidates(kind or kind_for(spec, document), document, spec)
        ]
    except FilterError:
        return []
    return [found for found in tried if found]


def kind_for(spec: JobSpec, document: Document) -> type[Format]:
    """What the job's format says, or else what the body looks like."""
    chosen, found = format_of(spec), detect(document, spec.monitor_path or "")
    if not chosen.given or found.WHOLE.keys() & chosen.Options.__struct_fields__:
        return found
    return next(kind for kind in FORMATS if kind.KIND == chosen.KIND)


def _candidates(format: type[Format], document: Document, spec: JobSpec) -> Iterator[Candidate]:
    if (kind := format.KIND) == "json":
        path = spec.monitor_json or "@"
        value = select(document.raw, document.content_type, path)
        lists, whole = json_lists(value, path), all_json(value, path)
        yield from lists
        if all(each.options != whole.options for each in lists):
            yield whole
    elif kind in ("html", "xml"):
        yield from html_lists(parse_page(document.raw, document.content_type), spec.monitor_css)
        if not spec.monitor_css:
            yield _whole("Every line of text", monitor_text=True, monitor_items=True)
    elif format.HAS_ITEMS:
        yield Candidate(format.TITLE, dict(format.WHOLE), 1)
    else:
        yield _whole(format.TITLE, **format.WHOLE, monitor_items=True)


def content_lists(found: Sequence[Found]) -> list[Found]:
    """Those that are plainly a part of what the source is for, the likeliest first."""
    whole = max((each.size for each in found), default=0)
    whole -= sum(each.size for each in found if each.candidate.is_furniture)

    def is_content(each: Found) -> bool:
        if "monitor_css" not in each.options:
            return each.candidate.score > _PLAIN_VALUES or "monitor_json" not in each.options
        # The blocks of a small page are siblings too, but they are no rows, and have no titles.
        fields = each.options.get("monitor_field", [""])
        has_rows = re.search(r"\b(?:tr|li)\b[^ ]*$", each.options["monitor_css"]) or fields[
            0
        ].startswith(("title=", "loc="))
        is_large = each.candidate.score >= _LARGE_LIST or (has_rows and each.size >= 0.4 * whole)
        return is_large and not each.candidate.is_furniture

    return [each for each in found if each.candidate.score and is_content(each)]


def main_list(found: Sequence[Found]) -> Found | None:
    """The list that the source is about, if one stands well above the others."""
    first, second, *_ = [*content_lists(found), None, None]
    if not first or first.candidate.share < _LEAST_SHARE:
        return None
    return first if not second or first.candidate.score >= 2.5 * second.candidate.score else None


def whole_of(found: Sequence[Found], path: str | None = None) -> Found | None:
    """The reading that leaves nothing out. If the JSON at `path` is an array, that is a list."""
    everything = (each for each in found if not each.candidate.score)
    the_array = (each for each in found if each.options.get("monitor_json") == (path or "@"))
    return next(everything, None) or next(the_array, None)


def _whole(name: str, **options: object) -> Candidate:
    return Candidate(name, options, 0)


def try_out(candidate: Candidate, spec: JobSpec, looks: Sequence[list[Document]]) -> Found | None:
    """None if it cannot read the newest look. `looks` are oldest first."""
    try:
        reading = read_as(spec, candidate.options)
        items, keys = read_items(reading, looks[-1])
    except (FilterError, Refusal):
        return None
    if not reading.has_items or reading.monitor_id:
        return Found(candidate, items, keys)
    history = [*(items_or_none(reading, look) or [] for look in looks[:-1]), items]
    sure = {name: () if is_guess(key, Rules(reading)) else key for name, key in keys.items()}
    if not (key := _better_key(history, sure)):
        return Found(candidate, items, keys)
    options = candidate.options | {"monitor_id": list(key)}
    return Found(
        replace(candidate, options=options), *read_items(read_as(spec, options), looks[-1])
    )


def items_or_none(spec: JobSpec, look: list[Document]) -> list[Item] | None:
    try:
        return read_items(spec, look)[0]
    except FilterError:
        return None


def _better_key(history: list[list[Item]], usual: Keys) -> tuple[str, ...]:
    """One --monitor-id serves every list that has its fields, so it must suit each of them."""
    lists = {
        name: [[item for item in items if item.list == name] for items in history]
        for name, key in usual.items()
        if key != ("key",)
    }
    wanted = {name: find_key(looks) for name, looks in lists.items()}
    by_size = sorted(lists, key=lambda name: -len(lists[name][-1]))
    for key in (wanted[name] for name in by_size if wanted[name] not in ((), usual[name])):
        others = (item for item in history[-1] if wanted.get(item.list, key) not in (key, ()))
        if not any(name in item.fields for item in others for name in key):
            return key
    return ()
