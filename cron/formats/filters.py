"""What a monitor compares: the body read in its format, less what is ignored, then sorted."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Self

from msgspec import Struct

from cron.definition.spec import JobSpec
from cron.formats import FilterError
from cron.formats.charset import decode_body
from cron.formats.feed import Entry, read_feed
from cron.formats.html import check_selector, html_source, html_to_text
from cron.formats.json import canonical, check_path, select
from cron.support.errors import Refusal
from cron.support.text import split_lines, with_lf

__all__ = [
    "Entry",
    "FilterError",
    "Filters",
    "View",
    "apply_filters",
    "blank",
    "check_filters",
]


class Filters(Struct, frozen=True, omit_defaults=True):
    css: str | None = None
    text: bool = False
    json: str | None = None
    feed: bool = False
    ignore: tuple[str, ...] = ()
    sort: bool = False

    @classmethod
    def of(cls, spec: JobSpec) -> Self:
        return cls(
            css=spec.monitor_css or None,
            text=spec.monitor_text,
            json=spec.monitor_json or None,
            feed=spec.monitor_feed,
            ignore=spec.monitor_ignore,
            sort=spec.monitor_sort,
        )

    @property
    def parses(self) -> bool:
        return bool(self.css or self.text or self.json or self.feed)

    @property
    def active(self) -> bool:
        return self.parses or bool(self.ignore) or self.sort


class View(Struct, frozen=True):
    text: str
    entries: tuple[Entry, ...] = ()


def check_filters(filters: Filters) -> None:
    formats = {
        "--monitor-css" if filters.css else "--monitor-text": filters.css or filters.text,
        "--monitor-json": filters.json,
        "--monitor-feed": filters.feed,
    }
    chosen = [flag for flag, value in formats.items() if value]
    if len(chosen) > 1:
        raise Refusal(f"{' and '.join(chosen)} read the body in different formats. Keep one.")
    if filters.css:
        check_selector(filters.css)
    if filters.json:
        check_path(filters.json)
    for pattern in filters.ignore:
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


def apply_filters(raw: bytes, content_type: str | None, filters: Filters) -> View:
    without_noise = partial(blank, filters.ignore)
    if filters.feed:
        entries = [item.entry(without_noise) for item in read_feed(raw, content_type)]
        if filters.sort:
            entries.sort(key=lambda entry: entry.text)
        return View("\n\n".join(entry.text for entry in entries), tuple(entries))
    if filters.json:
        value = select(raw, content_type, filters.json)
        # Items are ordered as they read once blanked, or the noise would shuffle them.
        return View(without_noise(canonical(value, without_noise if filters.sort else None)))
    if filters.css or filters.text:
        text = html_to_text(raw, content_type, filters.css)
    elif "html" in (content_type or "").lower():
        text = html_source(raw, content_type)
    else:
        text = decode_body(raw, content_type)
    text = without_noise(text)
    return View("\n".join(sorted(split_lines(text))) if filters.sort else text)


def blank(patterns: Sequence[str], text: str) -> str:
    """Remove each pattern's matches in turn. Empty lines go too, so whole lines can be ignored."""
    if not patterns:
        return text
    text = with_lf(text)
    for pattern in patterns:
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    return "\n".join(filter(str.strip, text.split("\n")))
