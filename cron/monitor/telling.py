"""Which of an item's fields a person is shown: those asked about, and a few that tell it apart."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from cron.monitor.fields import MISSING, as_text, field_of, flattened, folded, is_empty, shortened
from cron.monitor.rules import Rules
from cron.records.item import LISTED, PAGE, PAGE_NOTE, FieldChange, Item, ItemChange
from cron.support.text import one_line, untagged
from cron.values.readable import is_code, is_time, words_of

_FEW = 4
_SAMPLE, _LEAST_SAMPLE = 50, 5
_SHORT, _OPENING, _LONGEST = 60, 290, 2000
_ADDRESS = re.compile(r"(?:https?:/)?[/#]\S+")
_DULL_NAMES = {"id", "ids", "url", "latitude", "longitude", "lat", "lon", "lng"}
_FINE = re.compile(r"-?\d+\.\d{4,}")


def common_values(items: Sequence[Item]) -> tuple[dict[str, str], set[str]]:
    """What nearly all of a list's items say, by field, and each text that several of them have."""
    sample = items[:: len(items) // _SAMPLE + 1]
    counts = Counter(
        (name, as_text(value))
        for item in sample
        for name, value in flattened(item.fields)
        if not isinstance(value, list)
    )
    least = max(_LEAST_SAMPLE, 0.8 * len(sample))
    usual = {name: text for (name, text), count in counts.items() if count >= least}
    return usual, {text for (_, text), count in counts.items() if count > 1}


def with_about(
    rules: Rules, change: ItemChange, item: Item, usual: Mapping[str, str], *, is_shown: bool = True
) -> ItemChange:
    """Unless it `is_shown`, as one of very many is not, only what was asked for by name."""
    of_page = (PAGE, PAGE_NOTE, LISTED) if rules.follows else ()
    linked = {f.name: f.new for f in change.fields if f.name in of_page}
    item = replace(item, fields=linked | item.fields) if linked else item
    about = {name: shortened(field_of(item, name), _LONGEST) for name in rules.in_message}
    for name in (*rules.tested, *rules.watch, *linked):
        # `text` may stand for the whole item, which would be no help.
        if name.lower() != "text" or "text" in item.fields:
            about.setdefault(name, opening(rules, field_of(item, name), _SHORT))
    if is_shown:
        named = {*map(folded, about)}
        others = [(n, v) for n, v in flattened(item.fields) if folded(n) not in named]
        said = [item.title, *(value for value in about.values() if isinstance(value, str))]
        about |= {n: opening(rules, v) for n, v in _telling(rules, others, said, usual)}
    fields = (FieldChange(name, None, v) for name, v in about.items() if v is not MISSING)
    return replace(change, about=tuple(fields))


def arrival(rules: Rules, item: Item, number: int = 0) -> ItemChange:
    """For an item that no step has tracked: a log's record, or one in a preview."""
    if rules.record:
        item = replace(item, title=one_line(as_text(item.fields.get(rules.fields[0], ""))))
    names = (item.key, item.title, item.link, item.list, item.origin)
    return with_about(rules, ItemChange("added", number, *names), item, {})


def opening(rules: Rules, value: Any, lead: int = _OPENING) -> Any:
    """The start of a long article, and where it has the words that the condition looks for."""
    if not isinstance(value, str | list) or len(text := untagged(as_text(value))) <= _OPENING:
        return value
    words = rules.when.words if rules.when else ()
    places = (text.casefold().find(word.casefold()) for word in words)
    late = max(lead - _SHORT, 2 * _SHORT)
    around = [f"{text[at - _SHORT : at + 2 * _SHORT]}…" for at in places if at > late]
    return " ".join([one_line(text, lead if around else _OPENING), *around])


def _telling(
    rules: Rules, fields: list[tuple[str, Any]], texts: list[str], usual: Mapping[str, str]
) -> Iterator[tuple[str, Any]]:
    wish = {word[:5].rstrip("s") for word in words_of(rules.spec.prompt[:4000])}

    def asked(name: str) -> float:
        words = [word[:5].rstrip("s") for word in words_of(name) if len(word) > 2]
        return sum(word in wish for word in words) / max(len(words), 1)

    # Of times, and of long texts, one is enough.
    said, kinds, left = [*map(_gist, texts)], set[str](), len(rules.fields) or _FEW
    for name, value in sorted(fields, key=lambda field: -asked(field[0])):
        if is_empty(value) or not left:
            continue
        text = as_text(value)
        gist = _gist(text[:_OPENING])
        kind = "time" if is_time(name, value) else "text" if len(text) > 2 * _SHORT else name
        is_worded = any(map(str.isalpha, gist))  # Two counts may be equal by chance.
        is_again = is_worded and any(gist in each if gist[8:] else gist == each for each in said)
        is_again = is_again or text in texts
        is_dull = kind in kinds or _is_dull(name, value) or usual.get(name) == text
        if asked(name) == 1 or not (is_again or is_dull):
            yield name, value
            said.append(gist)
            kinds.add(kind)
            left -= asked(name) < 1


def _gist(text: str) -> str:
    return "".join(filter(str.isalnum, untagged(text).casefold()))


def _is_dull(name: str, value: Any) -> bool:
    """Ids, addresses, switches, coordinates and nested data."""
    if isinstance(value, list):
        return not all(isinstance(each, str) for each in value)
    if isinstance(value, bool) or not _DULL_NAMES.isdisjoint(words_of(name)[-1:]):
        return True
    text = as_text(value)
    return bool(_ADDRESS.fullmatch(text) or _FINE.fullmatch(text) or is_code(text))
