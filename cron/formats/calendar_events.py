"""From an iCalendar text to an item for each occurrence that has not ended."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import chain
from typing import Any

import icalendar
import x_wr_timezone
from recurring_ical_events import EventAdapter, Series

from cron.formats import FilterError, Table
from cron.records.doubt import Doubt
from cron.records.item import Item
from cron.support.text import one_line, sha256

DAYS_AHEAD = 366
MAX_EVENTS, MAX_OCCURRENCES = 10_000, 50_000
# Of one event and of all, counted from each one's first, since a rule is worked out from there.
MAX_REPEATS, MAX_ALL_REPEATS = 100_000, 1_000_000

Event = Any
_DAY = 86_400
_SECONDS = {"SECONDLY": 1, "MINUTELY": 60, "HOURLY": 3600, "DAILY": _DAY, "WEEKLY": 7 * _DAY}
_SECONDS |= {"MONTHLY": 28 * _DAY, "YEARLY": 365 * _DAY}
_TIMES_OF_DAY = {"BYHOUR": 3600, "BYMINUTE": 60, "BYSECOND": 1}
_PICKS = {"BYSETPOS", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"}
_MOST_DOUBTS = 5
_SERIES_AT_ONCE = 500
_EVENT = re.compile(
    r"^(BEGIN:VEVENT\n(?:(?!(?:BEGIN|END):VEVENT\n).*\n)*+END:VEVENT\n)", re.I | re.M
)
# The libraries raise all of these for a malformed event.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError)


def coming_events(text: str, now: float, zone: tzinfo) -> Table:
    """`text` is unfolded. An event that cannot be read is a doubt. Raises FilterError."""
    window, items, doubts = _Window(now, zone), list[Item](), list[Doubt]()
    for uid, events in (each for part in _parts(text, now) for each in _series(_events(part))):
        name = one_line(_text(events[0], "SUMMARY") or uid, 100)
        try:
            found = window.items(uid, events)
        except _MALFORMED as error:
            doubts.append(Doubt("item_unread", name, one_line(str(error), 200)))
            continue
        if found and (unknown := _unknown_zone(events)):
            doubts.append(Doubt("unknown_zone", unknown, name))
        items += found
        if len(items) > MAX_OCCURRENCES:
            raise _too_many(f"{MAX_OCCURRENCES:,} occurrences in the coming year")
    items.sort(key=lambda item: (item.fields["start"], item.key))
    ends = (item.window[1] for item in items if item.window)
    has_only_tasks = "BEGIN:VTODO" in text and "BEGIN:VEVENT" not in text
    return Table(
        items,
        hints=("The calendar has only tasks, and those are not read.",) * has_only_tasks,
        doubts=tuple({each.about: each for each in doubts}.values())[:_MOST_DOUBTS],
        stale_at=min([(now // _DAY + 1) * _DAY, *ends]),
    )


def _too_many(what: str) -> FilterError:
    return FilterError(f"The calendar has more than {what}. Watch a smaller one.")


def _parts(text: str, now: float) -> Iterator[str]:
    """Calendars of a few events each, since a parsed event takes much memory.

    Most of a calendar is single events that are long over. Those are left out, as parsing is slow.
    """
    recent = f"{datetime.fromtimestamp(now - 6 * _DAY, UTC):%Y%m%d}"
    pieces, by_uid = _EVENT.split(text), defaultdict[str, list[int]](list)
    for at in range(1, len(pieces), 2):
        uid = re.search(r"^UID\b.*?:(.*)", pieces[at], re.I | re.M)
        by_uid[uid[1].strip() if uid else ""].append(at)
    coming = {at for at in range(1, len(pieces), 2) if not _is_over(pieces[at], recent)}
    # A past version of an event may be the one that overrules the others.
    series = [own if uid else [*coming & {*own}] for uid, own in by_uid.items() if coming & {*own}]
    if len(coming) > MAX_EVENTS:
        raise _too_many(f"{MAX_EVENTS:,} events that repeat or are to come")
    frame = [at for at in range(0, len(pieces), 2) if pieces[at]]
    for start in range(0, len(series) or 1, _SERIES_AT_ONCE):
        places = chain(frame, *series[start : start + _SERIES_AT_ONCE])
        yield "".join(pieces[at] for at in sorted(places))


def _is_over(event: str, recent: str) -> bool:
    days = re.findall(r"^DT(?:START|END)\b.*:(\d{8})(?:T\d+Z?)?$", event, re.M)
    may_go_on = re.search(
        r"^(?:RRULE|RDATE|RECURRENCE-ID|DURATION:(?!PT\d\d?[HMS]))", event, re.I | re.M
    )
    return len(days) == 1 + ("\nDTEND" in event.upper()) and max(days) < recent and not may_go_on


def _events(text: str) -> list[Event]:
    # The library remembers each zone that a file defines, and would apply it to the next file.
    icalendar.use_zoneinfo()  # type: ignore[no-untyped-call]
    try:
        with warnings.catch_warnings(action="ignore"):
            calendars = icalendar.Calendar.from_ical(text.encode(), multiple=True)
            events = [event for each in calendars for event in _in_its_zone(each).walk("VEVENT")]
    except (*_MALFORMED, RecursionError, OSError) as error:
        raise FilterError(f"The calendar cannot be read: {one_line(str(error), 200)}") from None
    if not calendars:
        raise FilterError("The calendar cannot be read: a BEGIN has no END.")
    return events


def _in_its_zone(calendar: Any) -> Any:
    """Google and others name one zone for the whole file, in X-WR-TIMEZONE."""
    name = str(calendar.get("X-WR-TIMEZONE", ""))
    if name and (zone := icalendar.timezone.tzp.timezone(name)):
        return x_wr_timezone.to_standard(calendar, zone)
    return calendar


def _series(events: list[Event]) -> Iterator[tuple[str, list[Event]]]:
    """Each event with its exceptions. Some programs give several events one UID, or none."""
    by_uid = defaultdict(list)
    for event in events:
        uid = _text(event, "UID") or sha256(_text(event, "SUMMARY").encode())[:12]
        by_uid[uid].append(event)
    for uid, same in by_uid.items():
        exceptions = [event for event in same if "RECURRENCE-ID" in event]
        whole = [event for event in same if "RECURRENCE-ID" not in event]
        versions = [_text(event, "SEQUENCE").zfill(9) for event in whole]
        newest = max(versions, default="")
        latest = (e for e, version in zip(whole, versions, strict=True) if version == newest)
        distinct = [*{(_text(e, "SUMMARY"), _text(e, "DTSTART")): e for e in latest}.values()]
        yield uid, distinct[:1] + exceptions
        yield from ((uid, [event]) for event in distinct[1:])


class _Window:
    """From now to a year ahead, by whole days. A date in the file counts at any distance."""

    def __init__(self, now: float, zone: tzinfo) -> None:
        self._now, self._zone, self._repeats = now, zone, 0.0
        self._from = datetime.fromtimestamp(now - _DAY, zone)
        self._end = (now // _DAY + DAYS_AHEAD + 1) * _DAY

    def items(self, uid: str, events: list[Event]) -> list[Item]:
        _check(events)
        adapters, rules = [EventAdapter(event) for event in events], _all(events[0], "RRULE")
        dated = [self._moment(each.start).timestamp() for each in adapters]
        last = max(self._end, *dated)
        self._count(rules, dated[0], last)
        series: Any = Series(adapters)
        is_series = bool(rules) or "RDATE" in events[0] or "RECURRENCE-ID" in events[-1]
        is_daily = len(rules) < 2 and all(_period(rule) >= _DAY for rule in rules)
        items = []
        for each in series.between(self._from, datetime.fromtimestamp(last + _DAY, self._zone)):
            start, end = (self._moment(at).timestamp() for at in (each.start, each.end))
            if end <= self._now or not (start < self._end or start in dated):
                continue
            event = each.as_component(keep_recurrence_attributes=False)
            if _text(event, "STATUS").upper() == "CANCELLED":
                continue
            planned = event["RECURRENCE-ID"].dt.isoformat()[: 10 if is_daily else 16]
            fields = self._fields(event, each.start, each.end) | {"repeats": _in_words(rules)}
            since = 0 if start in dated else (start // _DAY - DAYS_AHEAD) * _DAY
            key, title = f"{uid} {planned}" if is_series else uid, fields["title"] or "(no title)"
            items.append(Item(fields, key=key, title=title, window=(since, end)))
        return items

    def _fields(self, event: Event, start: date, end: date) -> dict[str, Any]:
        if isinstance(start, datetime) or isinstance(end, datetime):
            times = [
                self._moment(at).astimezone(self._zone).isoformat(" ", "minutes")
                for at in (start, end)
            ]
        else:  # The file names the day after the last.
            times = [str(start), str(max(start, end - timedelta(days=1)))]
        organizer = next((each.params.get("CN", each) for each in _all(event, "ORGANIZER")), "")
        categories = (name for each in _all(event, "CATEGORIES") for name in each.cats)
        return {
            "title": _text(event, "SUMMARY"),
            "start": times[0],
            "end": times[1],
            "location": _text(event, "LOCATION"),
            "description": _text(event, "DESCRIPTION"),
            "organizer": re.sub("(?i)^mailto:", "", str(organizer)),
            "categories": ", ".join(sorted(categories)),
            "status": "tentative" * (_text(event, "STATUS").upper() == "TENTATIVE"),
            "link": _text(event, "URL"),
        }

    def _moment(self, at: date) -> datetime:
        moment = at if isinstance(at, datetime) else datetime.combine(at, time())
        return moment if moment.tzinfo else moment.replace(tzinfo=self._zone)

    def _count(self, rules: list[Any], first: float, last: float) -> None:
        """Refuses what would take long, before any of it is worked out."""
        for rule in rules:
            until = min([last, *(self._moment(at).timestamp() for at in rule.get("UNTIL", ()))])
            repeats = max(0, until - first) / _period(rule)
            repeats = min([repeats, *(count for count in rule.get("COUNT", ()) if count > 0)])
            if repeats > MAX_REPEATS:
                raise ValueError(f"it repeats more than {MAX_REPEATS:,} times")
            if min(repeats, (until - self._now) / _period(rule)) > MAX_OCCURRENCES:
                raise ValueError(f"it repeats more than {MAX_OCCURRENCES:,} times in a year")
            self._repeats += repeats
            if self._repeats > MAX_ALL_REPEATS:
                raise _too_many(f"{MAX_ALL_REPEATS:,} repeats, with those that are past")


def _check(events: list[Event]) -> None:
    """The parser notes a bad line and goes on, which would put an event at a wrong time."""
    timing = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")
    for event in events:
        for name, problem in event.errors:
            if name in timing:
                raise ValueError(f"its {name} is malformed: {problem}")
        if "DTSTART" not in event:
            raise ValueError("it has no DTSTART")


def _period(rule: Any) -> float:
    """About the seconds from one occurrence to the next."""
    if (interval := rule.get("INTERVAL", [1])[0]) < 1 or "FREQ" not in rule:
        raise ValueError("its RRULE needs a FREQ, and an INTERVAL of 1 or more")
    unit = _SECONDS[rule["FREQ"][0]]
    if unit < _DAY and _PICKS & rule.keys():  # One that never comes true is tried to the year 9999.
        raise ValueError("its RRULE repeats within the day, and also picks dates")
    finer = (part for part, seconds in _TIMES_OF_DAY.items() if seconds < unit)
    times = math.prod(len(rule.get(part, [0])) for part in finer)
    return float(unit * interval if times == 1 else min(unit * interval, _DAY) / times)


def _in_words(rules: list[Any]) -> str:
    if not rules:
        return ""
    often, interval = rules[0]["FREQ"][0].lower(), rules[0].get("INTERVAL", [1])[0]
    return often if interval == 1 else f"every {interval} {often[:-2].replace('dai', 'day')}s"


def _unknown_zone(events: list[Event]) -> str:
    starts = (event["DTSTART"] for event in events)
    local = (at for at in starts if isinstance(at.dt, datetime) and not at.dt.tzinfo)
    return next((str(at.params["TZID"]) for at in local if "TZID" in at.params), "")


def _all(event: Event, name: str) -> list[Any]:
    found = event.get(name, [])
    return [each for each in (found if isinstance(found, list) else [found]) if each]


def _text(event: Event, name: str) -> str:
    return next((str(each).strip() for each in _all(event, name)), "")
