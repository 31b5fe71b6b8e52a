"""Any text gives a result or a refusal, and what is shown parses back."""

import random
from contextlib import suppress
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from cron.schedule import (
    Interval,
    Once,
    display,
    explain,
    find_zone,
    parse_hours,
    parse_moment,
    parse_schedule,
    upcoming,
)
from cron.support.errors import Refusal

ZONE, ELSEWHERE = ZoneInfo("America/New_York"), ZoneInfo("Asia/Kathmandu")
NOW = 1_799_402_400.25
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)

VALID = [
    "every 1h30m", "*/15 9-17 1,L JAN-JUN MON-FRI", "0 9 * * 1#2,5L", "5/10 0 LW 2 *", "@daily",
    "CRON_TZ=Asia/Tokyo 30 8 * * *", "every monday and friday at 9:15pm", "next friday 9am",
    "first and third monday of the month at 9am", "every 30m from 9am to 5pm on weekdays",
    "every year on march 3 at noon", "2027-08-28T16:00:00.5-05:00", "Tue, 23 Mar 2027 09:00 UTC",
    "23.03.2027 9.30 p.m.", "in 3 days at 9", "tonight at 11", "hourly at :15", "8am-10pm",
    "1970-01-01 00:00Z", "2999-12-31 23:59", "20270323T090000Z",
]  # fmt: skip
PIECES = [*" ".join(VALID).split(), *"0123456789*/,-#:.+@ lL?٣²İ\0\n\ud800", "9" * 30, "00"]


def check(text):
    """Whether the text is a schedule. Any error but a refusal fails the test."""
    with suppress(Refusal):
        parse_hours(text)
    with suppress(Refusal):
        parse_moment(text, ZONE, NOW, prefer_past=True)
    try:
        schedule = parse_schedule(text, ZONE, NOW, allow_past=True).schedule
    except Refusal:
        return False
    assert explain(schedule, ZONE)
    assert parse_schedule(display(schedule), ELSEWHERE, 0, allow_past=True).schedule == schedule
    slots = upcoming(schedule, ZONE, NOW, 3)
    assert slots == sorted(set(slots))
    assert isinstance(schedule, Once) or all(slot > NOW for slot in slots)
    return True


def mutated(chance):
    text = chance.choice(VALID)
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(text))
        piece = chance.choice(["", chance.choice(PIECES), f" {chance.choice(PIECES)} "])
        text = text[:start] + piece + text[start + chance.choice([0, 1, 1, 4]) :]
    return text


@seeded
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=7).map(" ".join))
def test_arbitrary_text(text):
    check(text)


@settings(seeded, max_examples=60)
@given(st.text() | st.text("aA/._-").map("Europe/{}".format))
def test_arbitrary_zone_names(name):
    with suppress(Refusal):
        assert find_zone(name).key


def test_nearly_valid_text():
    chance = random.Random(1)
    assert sum(check(mutated(chance)) for _ in range(3000)) > 100


def test_long_repetitive_text():
    for piece in ("1", "11", "1 ", "1,", "1m", "1m ", "1-", "a", "aaa/", "1 and ", "@ ", "9am "):
        for start in ("", "at ", "every ", "every 5m ", "0 0 * * ", "tz="):
            assert not check(f"{start}{piece * (900 // len(piece))}!")


@seeded
@given(
    st.builds(Interval, st.integers(1, 3650 * 86400))
    | st.builds(Once, st.integers(0, 32_503_679_999).map(float), st.integers(-43200, 50400))
)
def test_the_display_parses_back(schedule):
    assert parse_schedule(display(schedule), ZONE, NOW, allow_past=True).schedule == schedule
