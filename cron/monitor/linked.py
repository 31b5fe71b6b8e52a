"""The page behind an item's link, as a field of that item."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from cron.monitor.fields import MISSING, as_text, field_of, folded
from cron.monitor.rules import Rules
from cron.records.item import PAGE, PAGE_NOTE, FieldChange, Item, ItemRow, LinkedPage
from cron.support.text import one_line

_LASTMOD = "lastmod"
_LEAST_SHOWN = 500
_PASSAGE = re.compile(r"\S.{0,240}(?=\s|$)|\S.{0,240}")
# A word's start, which its other forms share.
_STEM = re.compile(r"\b(\w{3,5})\w*")


def lastmod_of(item: Item) -> str:
    """A sitemap's sign that a page has a new version."""
    return "" if (value := field_of(item, _LASTMOD)) is MISSING else as_text(value)


def page_of(rules: Rules, row: ItemRow) -> LinkedPage | None:
    """None if it has not been read, or is no longer the one that the item names."""
    if not (rules.follows and (page := row.page) and page.lastmod == lastmod_of(row.item)):
        return None
    return page if page.link == row.item.link or rules.hides_field("link") else None


def text_of(rules: Rules, row: ItemRow) -> str | None:
    page = page_of(rules, row)
    return page.text if page and not page.error else None


def page_field(rules: Rules, row: ItemRow, old: str | None = None) -> dict[str, FieldChange]:
    """Its text or, in place of that, why there is none."""
    if not (page := page_of(rules, row)):
        return {}
    if page.error:
        return {PAGE_NOTE: FieldChange(PAGE_NOTE, None, f"It was not read. {page.error}")}
    return {PAGE: FieldChange(PAGE, old, page.text, (old and rules.hides_field(PAGE)) or None)}


def with_page(
    rules: Rules, before: ItemRow, row: ItemRow, moved: dict[str, FieldChange]
) -> dict[str, FieldChange]:
    """Many sites give every page a new date at each build, which is no news."""
    if row.page == before.page:
        return moved
    old = (before.page and before.page.text) or None
    if old is None or old != text_of(rules, row):
        return moved | page_field(rules, row, old)
    return {
        name: replace(field, hidden="same_page") if folded(name) == _LASTMOD else field
        for name, field in moved.items()
    }


def brief(rules: Rules, text: str) -> str:
    """Its start, and what the job looks for, so that a tick's pages all fit in --max-parts."""
    spec = rules.spec
    share = min(spec.max_parts / spec.pages_a_tick, 1)
    room = max(int(0.7 * share * spec.max_input), _LEAST_SHOWN)
    if len(text := one_line(text, len(text))) <= room:
        return text
    passages: list[str] = _PASSAGE.findall(text)
    sought = [word.casefold() for word in (rules.when.words if rules.when else ())]
    stems = _STEM.findall(f"{spec.screen_if or ''} {spec.prompt[:1000]}".casefold())
    order = _by_interest([each.casefold() for each in passages], sought, stems)
    kept = {at for at in order if (room := room - len(passages[at]) - 3) >= 0}
    shown = (each if at in kept else "…" * (at - 1 in kept) for at, each in enumerate(passages))
    return " ".join(filter(None, shown))


def _by_interest(passages: list[str], sought: Iterable[str], stems: Iterable[str]) -> list[int]:
    """A word counts for more the fewer passages have it, and a condition's most of all."""
    scores = [float("inf"), *[0.0] * (len(passages) - 1)]
    for word, weight in (dict.fromkeys(stems, 1) | dict.fromkeys(sought, 1000)).items():
        places = [at for at, passage in enumerate(passages) if word in passage]
        for at in places:
            scores[at] += weight / len(places)
    return sorted(range(len(passages)), key=lambda at: -scores[at])
