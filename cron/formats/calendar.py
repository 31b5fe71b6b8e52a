"""The coming occurrences of an iCalendar file's events."""

import re
from collections.abc import Hashable
from datetime import datetime
from typing import Annotated

from msgspec.structs import replace

from cron.definition.declare import Declared, option
from cron.formats import SIGNED, Clues, Document, FilterError, Format, Table
from cron.formats.charset import decode_body
from cron.records.item import FieldChange, ItemChange
from cron.support.text import one_line, with_lf

_START = re.compile(r"^BEGIN:VCALENDAR", re.I | re.M)
_FOLD = r"\r?\n[ \t]"
# The key of one of a series: its UID, and when the rule puts it.
_OF_A_SERIES = re.compile(r"(.+) (\d{4}-\d\d-\d\d(?:T[\d:]+)?)")


class Calendar(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_calendar: Annotated[
            bool, option("filter", "read the coming events of an ICS file as items")
        ] = False

    KIND, TITLE, WHOLE = "calendar", "The coming events", {"monitor_calendar": True}
    HAS_ITEMS = MAY_BE_EMPTY = KNOWS_TIME = True
    HIDES_TEXT = True  # A long line is folded, even inside a word.
    LONG_FIELDS = ("description",)
    EXTRA = ("recurring_ical_events", "calendar")

    @classmethod
    def fit(cls, clues: Clues) -> float:
        return SIGNED * bool(_START.match(clues.text))

    def table(self, document: Document) -> Table:
        from cron.formats.calendar_events import coming_events  # It loads the libraries.

        table = coming_events(_unfolded(document), self.now, self.zone)
        blank = self.filters.blank_values
        items = [replace(i, fields=blank(i.fields), title=blank(i.title)) for i in table.items]
        return replace(table, items=items)

    def opened(self, document: Document) -> Document:
        return Document(_unfolded(document).encode(), "text/calendar; charset=utf-8")

    def series_of(self, change: ItemChange) -> tuple[Hashable, str] | None:
        named = _OF_A_SERIES.fullmatch(change.key)
        return named and ((named[1], *map(_undated, change.fields)), named[2])


def _undated(field: FieldChange) -> Hashable:
    """What a change has in common with the same change to another day's occurrence."""
    if field.name not in ("start", "end"):
        return field.name, str(field.old), str(field.new)
    try:
        old, new = (datetime.fromisoformat(v).replace(tzinfo=None) for v in (field.old, field.new))
    except (TypeError, ValueError):
        return field.name
    return field.name, new - old


def _unfolded(document: Document) -> str:
    # The standard lets a fold fall inside a character, so the bytes are joined before decoding.
    text = decode_body(re.sub(_FOLD.encode(), b"", document.raw), document.content_type)
    text = re.sub(_FOLD, "", with_lf(text)).replace("\ufeff", "")
    text = "\n".join(filter(None, map(str.strip, text.split("\n"))))
    if not (start := _START.search(text)):
        raise FilterError.of(
            "{--monitor-calendar} needs an ICS file, but the body starts {!r}. Point the monitor "
            "at the calendar's iCal address.",
            one_line(text, 60),
        )
    if not (ends := [*re.finditer(r"^END:VCALENDAR", text, re.I | re.M)]):
        raise FilterError("The calendar has no END:VCALENDAR, so it is cut short or damaged.")
    return text[start.start() : ends[-1].end()] + "\n"
