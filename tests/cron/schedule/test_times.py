"""Zones, moments and active hours."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from cron.schedule import find_zone, parse_hours, parse_moment
from cron.support.errors import Refusal

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or BERLIN).timestamp()


NOW = at("2027-01-08 10:00")  # a Friday


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("utc", "UTC"),
        ("Europe/BERLIN", "Europe/Berlin"),
        (" america / new york\r\n", "America/New_York"),
        ("etc/gmt+5", "Etc/GMT+5"),
    ],
)
def test_zone(text, key):
    assert find_zone(text).key == key


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("Europe/Berln", "mean 'Europe/Berlin'"),
        ("sao paulo", "mean 'America/Sao_Paulo'"),
        ("UTC+2", "Etc/GMT-2"),
        ("America/Argentina", "IANA"),
        ("../zone.tab", "IANA"),
        ("", "IANA"),
    ],
)
def test_unknown_zone(text, hint):
    with pytest.raises(Refusal, match=hint):
        find_zone(text)


@pytest.mark.parametrize(
    ("text", "forwards", "backwards"),
    [
        ("Now", "2027-01-08 10:00", None),
        ("2026-12-24", "2026-12-24 00:00", None),
        ("2026-07-01T09:00Z", "2026-07-01 11:00", None),
        ("@1799398800", "2027-01-08 10:00", None),
        ("yesterday 9am", "2027-01-07 09:00", None),
        ("last night at 11", "2027-01-07 23:00", None),
        ("last friday", "2027-01-01 00:00", None),
        ("2h ago", "2027-01-08 08:00", None),
        ("14:30", "2027-01-08 14:30", "2027-01-07 14:30"),
        ("9am", "2027-01-09 09:00", "2027-01-08 09:00"),
        ("30d", "2027-02-07 10:00", "2026-12-09 10:00"),
        ("monday", "2027-01-11 00:00", "2027-01-04 00:00"),
        ("dec 24", "2027-12-24 00:00", "2026-12-24 00:00"),
    ],
)
def test_moment(text, forwards, backwards):
    assert parse_moment(text, BERLIN, NOW) == at(forwards)
    assert parse_moment(text, BERLIN, NOW, prefer_past=True) == at(backwards or forwards)


def test_the_latest_such_time_may_be_in_the_repeated_hour():
    now = at("2027-10-31 02:45+01:00")
    assert parse_moment("02:30", BERLIN, now, prefer_past=True) == now - 15 * 60


@pytest.mark.parametrize("text", ["", "soon", "30", "at", "utc", "the"])
def test_not_a_moment(text):
    with pytest.raises(Refusal, match="is not a time"):
        parse_moment(text, BERLIN, NOW)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("08:00-22:00", "08:00-22:00"),
        ("8AM – 10 PM", "08:00-22:00"),
        ("from 8 to 22", "08:00-22:00"),
        ("0800-2200", "08:00-22:00"),
        ("9-5pm", "09:00-17:00"),
        ("22:00-6:00", "22:00-06:00"),
        ("09:00-05:00", "09:00-05:00"),
        ("noon-24:00", "12:00-00:00"),
    ],
)
def test_hours(text, shown):
    assert str(parse_hours(text)) == shown
    assert parse_hours(shown) == parse_hours(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("8am-08:00", "same time"),
        ("00:00-24:00", "whole day"),
        ("8am", "not a range"),
        ("8:00-25:00", "no such time"),
        ("9-5", "morning or evening"),
        ("1-5pm", "morning or evening"),
    ],
)
def test_bad_hours(text, cause):
    with pytest.raises(Refusal, match=cause):
        parse_hours(text)


@pytest.mark.parametrize(
    ("hours", "now", "opening"),
    [
        ("08:00-22:00", "2027-01-08 07:59:59", "2027-01-08 08:00"),
        ("08:00-22:00", "2027-01-08 08:00", "2027-01-08 08:00"),
        ("08:00-22:00", "2027-01-08 22:00", "2027-01-09 08:00"),
        ("22:00-06:00", "2027-01-08 05:59", "2027-01-08 05:59"),
        ("22:00-06:00", "2027-01-08 06:00", "2027-01-08 22:00"),
        ("08:00-22:00", "2027-03-27 23:00", "2027-03-28 08:00+02:00"),
        ("02:30-04:00", "2027-03-28 01:00", "2027-03-28 03:00+02:00"),
        ("02:15-02:45", "2027-03-28 01:00", "2027-03-29 02:15+02:00"),
        ("02:15-02:45", "2027-10-31 02:50+02:00", "2027-10-31 02:15+01:00"),
        ("22:00-02:30", "2027-10-31 02:40+02:00", "2027-10-31 02:00+01:00"),
    ],
)
def test_next_opening(hours, now, opening):
    assert parse_hours(hours).next_opening(at(now), BERLIN) == at(opening)
    assert parse_hours(hours).contains(at(now), BERLIN) == (now == opening)
