"""Slot arithmetic, against cronsim and against a cron daemon simulated minute by minute."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from hypothesis import given, settings
from hypothesis import strategies as st

from cron.schedule import (
    Cron,
    Interval,
    Manual,
    Once,
    first_slot,
    is_fixed_time,
    next_slot,
    runs_per_month,
    slots_due,
    upcoming,
)

DAY = 86400
NEW_YORK = ZoneInfo("America/New_York")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


# Changes of an hour, half an hour and two hours; at midnight; and one that skipped a whole day.
CHANGES = [
    ("America/New_York", "2027-03-14T07:00"),
    ("America/New_York", "2027-11-07T06:00"),
    ("Europe/Dublin", "2027-10-31T01:00"),
    ("Australia/Lord_Howe", "2027-04-03T15:00"),
    ("Australia/Lord_Howe", "2027-10-02T15:30"),
    ("Antarctica/Troll", "2027-03-28T01:00"),
    ("Antarctica/Troll", "2027-10-31T01:00"),
    ("America/Santiago", "2024-04-07T03:00"),
    ("America/Santiago", "2024-09-08T04:00"),
    ("America/Havana", "2024-11-03T05:00"),
    ("Pacific/Apia", "2011-12-30T10:00"),
]
minutes = st.sampled_from(["*", "*/20", "0", "30", "0,30", "15-17", "59"])
hours = st.sampled_from(["*", "*/2", "0", "1", "2", "3", "1-3", "23", "0-23"])
days = st.sampled_from(
    ["* * *", "* * 0", "* * 1-5", "L * *", "LW * *", "1,7 * 6", "*/2 * 0", "* 3,11 0#2", "* * 5L"]
)
expressions = st.builds("{} {} {}".format, minutes, hours, days)


def daemon(expression, zone, start, end):
    """Wakes each minute of (start, end], and decides as Debian's cron does."""
    fields = CronSim(expression, datetime.now(UTC))
    fixed = not any(field.startswith("*") for field in expression.split()[:2])

    def matches(wall):
        on_time = wall.minute in fields.minutes and wall.hour in fields.hours
        return on_time and wall.month in fields.months and fields.match_day(wall.date())

    slots, latest = [], None
    for now in range(int(start) // 60 * 60 - 4 * 3600, int(end) + 1, 60):
        wall = datetime.fromtimestamp(now, zone).replace(tzinfo=None)
        ahead = (wall - latest) // timedelta(minutes=1) if latest else 1
        owed = range(ahead) if fixed and ahead <= 181 else [0]
        if now > start and any(matches(wall - timedelta(minutes=back)) for back in owed):
            slots.append(now)
        latest = max(wall, latest or wall)
    return slots


def walk(schedule, zone, start, end):
    slots = []
    while (start := next_slot(schedule, zone, start)) <= end:
        slots.append(start)
    return slots


@pytest.mark.parametrize(("name", "change"), CHANGES)
@settings(seeded, max_examples=40)
@given(
    minute=minutes,
    hour=hours,
    day=st.sampled_from(["* * *", "* * 0"]),
    start=st.floats(-3 * 3600, 2 * 3600),
    length=st.integers(0, 8 * 3600),
)
def test_clock_changes_follow_debian(name, change, minute, hour, day, start, length):
    schedule, zone, start = Cron(f"{minute} {hour} {day}"), ZoneInfo(name), utc(change) + start
    slots = daemon(schedule.expression, zone, start, start + length)
    assert walk(schedule, zone, start, start + length) == slots
    assert slots_due(schedule, zone, start, start + length) == (1 + len(slots), [start, *slots][-1])


@seeded
@given(expressions, st.floats(utc("2020-01-01"), utc("2060-01-01")))
def test_the_next_slot_is_later_and_is_cronsims(expression, now):
    times = CronSim(expression, datetime.fromtimestamp(int(now), NEW_YORK))
    expected = next(time.timestamp() for time in times if time.timestamp() > now)
    assert now < next_slot(Cron(expression), NEW_YORK, now) == expected


@settings(seeded, max_examples=80)
@given(expressions, st.sampled_from(CHANGES), st.integers(0, 300 * DAY), st.integers(0, 300 * DAY))
def test_the_count_of_due_slots_is_the_walks(expression, change, before, after):
    schedule, zone, middle = Cron(expression), ZoneInfo(change[0]), utc(change[1])
    shorter = 1 + runs_per_month(schedule, zone, middle) // 200  # keeps the walk quick
    first = first_slot(schedule, zone, middle - before / shorter)
    now = max(first, middle + after / shorter)
    slots = [first, *walk(schedule, zone, first, now)]
    assert slots_due(schedule, zone, first, now) == (len(slots), slots[-1])


def test_a_century_of_minutes_is_counted():
    first, now = utc("2027-01-01"), utc("2127-01-01")
    assert slots_due(Cron("* * * * *"), NEW_YORK, first, now + 59) == ((now - first) / 60 + 1, now)


def test_a_rare_day_is_found():
    leap_sunday = Cron("0 0 */28 2 0#5", "UTC")
    assert next_slot(leap_sunday, NEW_YORK, utc("2089-01-01")) == utc("2128-02-29")


def test_an_interval_keeps_its_grid():
    assert upcoming(Interval(60), NEW_YORK, 0.5, 2) == [60.5, 120.5]
    assert slots_due(Interval(60), NEW_YORK, 100, 100) == (1, 100)
    assert slots_due(Interval(60), NEW_YORK, 100, 279.9) == (3, 220)
    assert slots_due(Interval(60), NEW_YORK, 100, 280) == (4, 280)


@seeded
@given(st.floats(1e9, 3e9), st.integers(1, 10 * DAY), st.floats(0, 400 * DAY))
def test_an_intervals_last_due_slot_brackets_now(first, seconds, gone):
    _, last = slots_due(Interval(seconds), NEW_YORK, first, first + gone)
    assert last <= first + gone < next_slot(Interval(seconds), NEW_YORK, last)


def test_a_one_shot_has_one_slot_and_manual_has_none():
    assert upcoming(Once(500), NEW_YORK, 0, 3) == [500]
    assert slots_due(Once(500), NEW_YORK, 500, 9000) == (1, 500)
    assert first_slot(Manual(), NEW_YORK, 0) is None
    assert next_slot(Manual(), NEW_YORK, 0) is None


def test_upcoming_times_stop_where_dates_do():
    last = upcoming(Interval(3650 * DAY), NEW_YORK, utc("2027-01-01"), 1000)[-1]
    assert datetime.fromtimestamp(last, NEW_YORK).year > 9980


@pytest.mark.parametrize(
    ("schedule", "fixed", "runs"),
    [
        (Interval(3600), False, 720),
        (Interval(31 * DAY), False, 0),
        (Cron("*/15 9 * * *"), False, 120),
        (Cron("0 * * * *"), False, 720),
        (Cron("0 9,17 * * *"), True, 60),
        (Once(utc("2027-01-09")), True, 1),
        (Once(utc("2026-01-09")), True, 0),
        (Manual(), False, 0),
    ],
)
def test_fixed_time_and_runs_per_month(schedule, fixed, runs):
    assert is_fixed_time(schedule) == fixed
    assert runs_per_month(schedule, NEW_YORK, utc("2027-01-08")) == runs
