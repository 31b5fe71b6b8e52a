"""Choosing a job's format, and reading a body in it."""

import re

from cron.formats import Document, Format, View, csv, feed, html, json, pdf, plain, price
from cron.formats.bundle import documents
from cron.formats.options import Filters
from cron.records.item import Item
from cron.support.errors import Refusal, about_field

FORMATS: tuple[Format, ...] = (
    html,
    json,
    feed,
    csv,
    pdf,
    price,
)


def apply_filters(
    raw: bytes, content_type: str | None, filters: Filters, url: str | None = None
) -> View:
    """Raises FilterError."""
    parts = (part for part in documents(raw, content_type, url) if not part.error)
    views = [_format(filters).read(part, filters) for part in parts]
    return views[0] if len(views) == 1 else View("\n".join(view.text for view in views))


def items_in(document: Document, filters: Filters) -> list[Item]:
    """Raises FilterError."""
    return _format(filters).items(document, filters)


def as_one_item(document: Document, filters: Filters) -> Item:
    """All that the filters keep, for a condition on a source that has no items."""
    if filters.json:
        return Item({"value": json.selected(document, filters)})
    return Item({"text": _format(filters).read(document, filters).text.strip()})


def _format(filters: Filters) -> Format:
    return next(iter(_chosen(filters).values()), plain)


def check_filters(filters: Filters) -> None:
    chosen = _chosen(filters)
    if len(chosen) > 1:
        flags = " and ".join(f"--monitor-{name}" for name in chosen)
        problem = f"{flags} read the body in different formats. Keep one."
        raise Refusal(problem, field=f"monitor_{list(chosen)[-1]}")
    for name, format in chosen.items():
        with about_field(f"monitor_{name}"):
            format.check(filters)
    with about_field("monitor_ignore"):
        for pattern in filters.ignore:
            _check_pattern(pattern)


def _chosen(filters: Filters) -> dict[str, Format]:
    """Each format that is asked for, by the first option that asks."""
    asking = (next((o for o in each.OPTIONS if getattr(filters, o)), None) for each in FORMATS)
    return {name: format for name, format in zip(asking, FORMATS, strict=True) if name}


def _check_pattern(pattern: str) -> None:
    try:
        re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise Refusal(
            f"--monitor-ignore '{pattern}' is not a regular expression: {error}. "
            "To match a sign such as ( or * itself, put a backslash before it."
        ) from None
    if re.fullmatch(r"(\(\?s\))?\^?\.[*+]\$?", pattern):
        raise Refusal(
            f"--monitor-ignore '{pattern}' hides everything, so the job would never wake. "
            "Match only the noise, as in 'Updated .*'."
        )
