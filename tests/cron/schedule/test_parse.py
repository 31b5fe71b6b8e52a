"""Schedules as people write them. Now is Friday 8 January 2027, 10:00 in Berlin."""

from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest

from cron.schedule import PAST_GRACE, Schedule, display, explain, parse_schedule, zone_of
from cron.support.errors import Refusal

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 1, 8, 10, tzinfo=BERLIN).timestamp()


def parse(text, **options):
    return parse_schedule(text, BERLIN, NOW, **options)


def each(table):
    return [(text, result) for result, texts in table.items() for text in texts]


RECURRING = {
    "manual": ["manual", " Manual\n", "manually"],
    "every 1s": ["1s", "every second", "1000ms"],
    "every 30m": ["30 minutes", "every half hour", "each 30 mins", "'every 30m'", "0.5h"],
    "every 1h30m": ["every 1 hour and 30 minutes", "every 1h 30m", "every\u00a090m."],
    "every 2h": ["every two hours", "every other hour", "２ｈ"],
    "every 1d": ["every day", "once a day", "24h"],
    "every 14d": ["every 2 weeks", "2w"],
    "0 * * * *": ["hourly", "@hourly", "every hour on the hour"],
    "15 * * * *": ["hourly at :15", "every hour at 15 past"],
    "0 0 * * *": ["daily", "@midnight", "every midnight", "every day at 12am"],
    "0 0 * * 0": ["@weekly", "weekly"],
    "0 0 1 * *": ["@monthly", "monthly", "every month"],
    "0 0 1 1 *": ["@yearly", "@annually", "yearly"],
    "0 9 * * *": ["9am daily", "everyday at 9", "every morning at 9", "once a day at 9 a.m."],
    "0 23 * * *": ["every night at 11", "nightly at 23:00", "every 1 day at 11pm"],
    "30 9 * * *": ["daily at 9.30", "daily at 9.30am", "daily 09:30:00", "daily at 9h30"],
    "0 9,17 * * *": ["every day at 9am and 5pm", "daily at 09:00, 17:00", "daily at 9 and 17"],
    "15 21 * * 1,5": ["every monday and friday at 9:15pm", "mon/fri 21:15", "Fri & Mon 9:15 PM"],
    "0 8 * * 1-5": ["mon-fri 8am", "Monday to Friday at 8", "mon – fri 8:00", "business days 8am"],
    "0 9 * * 2": ["tuesdays at 9am", "weekly on tues at 9am", "every week on tuesday 9am"],
    "0 12 * * 0,1,5,6": ["fri-mon at noon", "fri through mon at 12 noon"],
    "0 9 1 * *": ["every month on the 1st at 9am", "monthly at 9am", "first of every month 9am"],
    "0 9 1,15 * *": ["1st and 15th of each month at 9am", "monthly on day 1 and 15 at 9am"],
    "0 18 L * *": ["last day of the month at 6pm"],
    "0 18 LW * *": ["last weekday of every month at 6pm"],
    "0 9 * * 1#1": ["first monday of the month at 9am", "every first monday 9am"],
    "0 9 * * 1#1,1#3": ["first and third monday of the month at 9am"],
    "0 9 * * 5L": ["every last friday of the month at 9am"],
    "0 9 3 3 *": ["every year on march 3 at 9am", "every 3rd of March at 9am"],
    "*/15 * * * 1-5": ["every 15 minutes on weekdays"],
    "*/30 9-16 * * 1-5": ["every 30m from 9am to 5pm on weekdays", "mon-fri every 30m 9:00-17:00"],
    "0 0,2,4,22 * * *": ["every 2 hours between 22:00 and 06:00"],
    "0 9 * * MON-FRI": ["0 9 ? * monday-friday", "0\t9  * * Mon-Fri"],
    "0 9 * * SAT-7": ["0 9 * * sat-sun"],
    "0 9,17 1 JAN *": ["0 9, 17 1 january *"],
    "CRON_TZ=America/New_York 0 9 * * *": [
        "TZ=america/new_york 0 9 * * *",
        'CRON_TZ="America/New York" every day at 9am',
    ],
}
ONE_SHOTS = {
    "2027-01-08T11:00:00+01:00": ["in an hour", "+ 60m", "1h from now", "once in 1h"],
    "2027-01-08T17:00:00+01:00": ["today 5pm", "5pm today", "once at 17:00", "this evening at 5"],
    "2027-01-09T00:00:00+01:00": ["tomorrow", "tonight at midnight"],
    "2027-01-09T09:00:00+01:00": ["once at 9am", "tomorrow morning at 9", "at 9 tomorrow"],
    "2027-01-11T09:00:00+01:00": ["this monday 9am", "once on monday at 9am", "in 3 days at 9am"],
    "2027-01-15T09:00:00+01:00": ["next friday 9am", "9am next Fri", "once friday 9am"],
    "2027-03-23T09:00:00+01:00": [
        "March 23rd, 2027 at 9am",
        "Tue, 23 Mar 2027 09:00:00 +0100",
        "tuesday march 23 9am",
        "23-Mar-2027 09:00",
        "the 23rd of march at 9",
        "23.03.2027 09:00",
        "3/23/2027 9:00 AM",
        "2027/3/23 9:00",
        "20270323T0900",
        "2027-03-23T09:00:00.750",
        "2027-03-23 09:00 GMT+1",
        "2027-03-23T09:00+01:00[Europe/Berlin]",
    ],
    "2027-03-23T09:00:00+00:00": [
        "2027-03-23T09:00:00.000Z",
        "20270323T090000Z",
        "2027-03-23 09:00 UTC",
        "Tue Mar 23 09:00:00 UTC 2027",
    ],
    "2027-03-23T09:00:00+09:00": ["2027-03-23 9am Asia/Tokyo", "TZ=Asia/Tokyo 2027-03-23 9am"],
    "2028-01-02T09:00:00+01:00": ["jan 2 9am"],
    "2028-02-29T09:00:00+01:00": ["feb 29 9am"],
    "2027-03-28T03:00:00+02:00": ["2027-03-28 02:30"],
    "2027-10-31T02:30:00+02:00": ["2027-10-31 02:30"],
    "2027-10-31T02:30:00+01:00": ["2027-10-31 02:30+01:00"],
}
REFUSED = {
    "is empty": ["", " \n", "TZ=UTC"],
    "too long": ["1" * 100_000],
    "accepted forms": ["every", "at", "every 5 bananas", "9am 5pm tomorrow", "every -5m"],
    "has no unit": ["30", "every 5"],
    "shortest interval": ["0s", "every 500ms"],
    "whole number of seconds": ["1.5s"],
    "@reboot is not supported": ["@reboot"],
    "Did you mean '@daily'": ["@dayly"],
    "Did you mean 'tuesday'": ["every tuseday 9am"],
    "has 4.*quotes": ["0 9 * *"],
    "Dialects disagree": ["0 0 9 * * ? 2027", "0 0 9 * * MON,WED", "0 0 9 * * monday"],
    "Leave out the command": ["0 9 * * * /usr/bin/backup"],
    "minute field": ["60 * * * *", "*/0 * * * *", "1,,2 * * * *"],
    "hour field": ["0 24 * * *", "0 22-6 * * *"],
    "day-of-month field": ["0 0 0 * *", "0 0 15W * *", "monthly on the 32nd"],
    "day-of-week field": ["0 0 * * 8", "0 0 * * 1#6", "0 0 * * funday"],
    "every 36h": ["0 */36 * * *"],
    "never happens": ["0 0 31 4,6 *", "0 0 */31 * 1#3", "every february 30 at 9am"],
    "no such time": ["daily at 25:00", "daily at 9:60", "tomorrow 0am"],
    "no such date": ["2027-02-29 09:00", "31 april 9am", "2027-13-01"],
    "not a Monday": ["monday 23 march 2027 9am"],
    "day and month is ambiguous": ["3.4.2027", "03/04/27 9am", "3/4 9am"],
    "once or daily": ["9am", "at noon", "at 9"],
    "in the past": ["today 9am", "yesterday", "5m ago"],
    "out of range": ["9999-12-31 23:59", "0001-01-01"],
    "not a UTC offset": ["2027-03-23T09:00+25:00", "tomorrow 9:00-17:00"],
    "do not fit one cron": ["daily at 9:00 and 17:30"],
    "does not fit evenly": ["every 7m on weekdays"],
    "cannot skip days": ["every 2d at 9am", "every other monday 9am", "every second monday 9am"],
    "vary in length": ["every 3 months", "in 2 months"],
    "--tz": ["every day at 9am EST", "tomorrow 9am CET", "daily at 9am UTC"],
    "not a time zone": ["CRON_TZ=Mars/Olympus 0 9 * * *"],
}
WARNED = {
    "runs at 00:00": ["every monday", "2027-03-23"],
    "repeats every week": ["monday 9am"],
    "every minute of each": ["* 9 * * *", "* */2 * * *"],
    "uneven": ["*/45 * * * *", "0 */5 * * *", "0 0 */2 * *"],
    "no day 31": ["0 0 31 * *"],
    "clocks skip": ["2027-03-28 02:30"],
    "comes twice": ["2027-10-31 02:30"],
    "no effect": ["TZ=UTC every 5m"],
}


@pytest.mark.parametrize(("text", "shown"), each(RECURRING))
def test_recurring(text, shown):
    assert display(parse(text).schedule) == shown


@pytest.mark.parametrize(("text", "when"), each(ONE_SHOTS))
def test_one_shot(text, when):
    assert display(parse(text).schedule) == f"once at {when}"


@pytest.mark.parametrize(("text", "cause"), each(REFUSED), ids=lambda value: value[:40])
def test_refused(text, cause):
    with pytest.raises(Refusal, match=cause):
        parse(text)


@pytest.mark.parametrize(("text", "warning"), each(WARNED))
def test_warned(text, warning):
    [given] = parse(text).warnings
    assert warning in given


def test_a_refusal_quotes_no_control_characters():
    with pytest.raises(Refusal, match=r"^'\?\[2jsoon' is not"):
        parse("\x1b[2Jsoon")


def test_a_one_shot_may_be_just_past():
    assert parse(f"{PAST_GRACE}s ago").schedule.at == NOW - PAST_GRACE
    with pytest.raises(Refusal, match="in the past"):
        parse(f"{PAST_GRACE + 1}s ago")
    assert parse("1d ago", allow_past=True).schedule.at == NOW - 86400


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("90m", "Every 1 hour 30 minutes"),
        ("60m", "Every hour"),
        ("every tuesday 9am", "At 09:00 on Tuesday (Europe/Berlin)"),
        ("TZ=UTC @daily", "At 00:00 every day (UTC)"),
        ("tomorrow 11pm", "Once, on Saturday 9 January 2027 at 23:00 (Europe/Berlin)"),
        ("2027-08-28T16:00-05:00", "Once, on Saturday 28 August 2027 at 16:00 (UTC-05:00)"),
        ("manual", "Only when triggered, never on a timer"),
    ],
)
def test_explained_and_stored(text, meaning):
    schedule = parse(text).schedule
    assert explain(schedule, BERLIN) == meaning
    assert msgspec.json.decode(msgspec.json.encode(schedule), type=Schedule) == schedule


def test_a_one_shot_without_an_offset_is_shown_in_the_jobs_zone():
    assert zone_of(parse("2027-07-01 9am").schedule, BERLIN) is BERLIN


def test_one_reading_of_a_text_does_not_affect_the_next():
    first, again = (parse("TZ=UTC every 5m") for _ in range(2))
    first.warnings.clear()
    assert (
        again.warnings
        == parse("TZ=UTC every 5m").warnings
        == ["A time zone has no effect on 'every 5m'."]
    )
    later = parse_schedule("in 2h", BERLIN, NOW + 60)
    assert later.schedule.at == parse("in 2h").schedule.at + 60
