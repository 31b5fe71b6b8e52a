"""--monitor-calendar. The clock starts on Friday 15 January 2027, at 08:00 UTC."""

from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from cron.definition.define import with_fields
from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError, calendar_events
from cron.formats.calendar import Calendar
from cron.formats.kinds import detect
from cron.formats.reader import Reader
from cron.monitor.comparison import SAME_BYTES
from cron.monitor.offline import OfflineMonitor
from cron.support.units import DAY
from tests.support.calendar import calendar, event
from tests.support.formats import reading
from tests.support.watcher import START, Watcher

HOUR, SOON = 3600, "until(start) < '15m'"


def weekly(*more, at="1000", title="Stand-up"):
    start = f"DTSTART;TZID=Europe/Berlin:20261204T{at}00"
    return event("s", title, start, "DURATION:PT30M", "RRULE:FREQ=WEEKLY", *more)


def once(title, start="20270120T090000Z", *more):
    return event(title, title, f"DTSTART:{start}", *more)


def instead(day, *lines):
    return event("s", "Stand-up", f"RECURRENCE-ID;TZID=Europe/Berlin:{day}T100000", *lines)


def table(body, zone=UTC):
    raw = body if isinstance(body, bytes) else body.encode()
    return Reader(reading(calendar=True), zone, START).table(Document(raw))


def starts(*parts, zone=UTC):
    return [item.fields["start"] for item in table(calendar(*parts), zone).items]


def watcher(*events, **options):
    return Watcher(calendar(*events), monitor_calendar=True, **options)


def test_it_is_detected_whatever_it_is_called():
    assert detect(Document(calendar().encode(), "text/html")) is Calendar


def test_a_subscribe_link_is_fetched_over_https():
    spec = with_fields(JobSpec(), {"monitor_url": "webcal://127.0.0.1/a.ics"})
    assert spec.monitor_url == "https://127.0.0.1/a.ics"


def test_a_series_keeps_its_local_time_and_its_exceptions():
    skipped = weekly("EXDATE;TZID=Europe/Berlin:20270122T100000")
    moved = instead("20270129", "DTSTART:20270130T120000Z")
    cancelled = instead("20270205", "DTSTART:20270205T090000Z", "STATUS:CANCELLED")
    found = starts(skipped, moved, cancelled)
    days = ["2027-01-15 09:00+00:00", "2027-01-30 12:00+00:00", "2027-02-12 09:00+00:00"]
    assert found[:3] == days and "2027-04-02 08:00+00:00" in found and len(found) == 51


@pytest.mark.parametrize(
    ("start", "shown"),
    [
        ("DTSTART:20270120T090000", "2027-01-20 09:00+09:00"),
        ("DTSTART:20270120T090000Z", "2027-01-20 18:00+09:00"),
        ("DTSTART;VALUE=DATE:20270120", "2027-01-20"),
        ('DTSTART;TZID="W. Europe Standard Time":20270120T090000', "2027-01-20 17:00+09:00"),
    ],
)
def test_times_are_given_in_the_jobs_zone(start, shown):
    assert starts(event("a", "A", start), zone=ZoneInfo("Asia/Tokyo")) == [shown]


def test_a_zone_for_the_whole_file():
    zone = "X-WR-TIMEZONE:America/New_York"
    assert starts(zone, once("A", "20270120T090000")) == ["2027-01-20 14:00+00:00"]


def test_one_files_zone_does_not_reach_the_next():
    for offset, hour in (("+0100", "08"), ("+0500", "04")):
        rule = f"DTSTART:16010101T000000\nTZOFFSETFROM:{offset}\nTZOFFSETTO:{offset}"
        zone = f"BEGIN:VTIMEZONE\nTZID:Own\nBEGIN:STANDARD\n{rule}\nEND:STANDARD\nEND:VTIMEZONE"
        meeting = event("a", "A", "DTSTART;TZID=Own:20270120T090000")
        assert starts(zone, meeting) == [f"2027-01-20 {hour}:00+00:00"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\r\n", "\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\r\n", "\r\n\r\n").encode(),
        lambda text: text.replace("\r\n", "  \r\n").encode(),
        lambda text: text.encode().replace(b"\xc3\xa8", b"\xc3\r\n \xa8"),
        lambda text: f"{calendar()}{text}\x1a".encode(),
    ],
)
def test_it_reads_the_same_however_it_was_saved(save):
    body = calendar(once("Crème"), weekly())
    assert table(save(body)) == table(body)


def test_what_is_still_going_on_is_kept():
    long = once("Leave", "20261201T000000Z", "DTEND:20270201T000000Z")
    lasting = once("Works", "20261201T000000Z", "DURATION:PT2000H")
    assert len(starts(long, lasting, once("Over", "20261201T000000Z"))) == 2


def test_events_that_share_a_uid_are_all_kept_unless_one_is_newer():
    one, other = (event("x", "A", f"DTSTART:202701{day}T090000Z") for day in (20, 21))
    newer = event("x", "A", "DTSTART:20270122T090000Z", "SEQUENCE:2")
    assert len(starts(one, other)) == 2
    assert starts(one, newer) == ["2027-01-22 09:00+00:00"]


def test_past_events_do_not_count_towards_the_limit():
    past = (once(str(n), "20200120T090000Z") for n in range(10_001))
    assert len(starts(*past, once("Next"))) == 1


def test_a_long_calendar_reads_the_same_in_parts(monkeypatch):
    body = calendar(weekly(), once("Other"), instead("20270122", "STATUS:CANCELLED"))
    whole = table(body)
    monkeypatch.setattr(calendar_events, "_SERIES_AT_ONCE", 1)
    assert table(body) == whole


def test_time_alone_is_no_news():
    job = watcher(weekly(), once("Dentist"), once("Far", "20280301T090000Z"))
    assert not any(job.sees(after=9 * DAY) or job.outcome.changes for _ in range(50))
    assert job.monitor.state.items.count in (52, 53)


def test_the_same_bytes_are_read_again_only_once_stale():
    job = watcher(weekly())
    job.sees(after=HOUR)
    assert job.outcome.detail == SAME_BYTES and not job.outcome.saved
    job.sees(after=HOUR)
    assert len(job.outcome.saved) == 1


def test_a_change_is_told_apart_from_the_time_that_passed_with_it():
    job = watcher(weekly(), once("Dentist"))
    later = calendar(weekly(), once("Dentist"), once("Wedding", "20300601T090000Z"))
    assert job.sees(later, after=30 * DAY) == ["added Wedding"]


def test_a_series_is_told_once():
    job = watcher()
    assert job.sees(calendar(weekly())) == ["added Stand-up"]
    assert "repeats: weekly" in job.text and "52 more in its series: 2027-01-22" in job.text
    assert job.sees(calendar(weekly(at="1100"))) == ["changed Stand-up"]
    assert "09:00+00:00 → 2027-01-15 10:00" in job.text
    assert job.sees(calendar(once("Dentist"))) == ["added Dentist", "removed Stand-up"]


def test_each_exception_is_told():
    job = watcher(weekly())
    skipped = weekly("EXDATE;TZID=Europe/Berlin:20270122T100000,20270910T100000")
    assert job.sees(calendar(skipped)) == ["removed Stand-up"]
    assert "2027-01-22" in job.text and "2027-09-10" in job.text
    days = (("20270129", "20270130"), ("20270205", "20270208"))
    moves = (instead(day, f"DTSTART:{to}T090000Z", "DURATION:PT30M") for day, to in days)
    assert job.sees(calendar(skipped, *moves)) == ["changed Stand-up"] * 2


def test_new_stamps_and_uids_are_no_news():
    job = watcher(weekly("DTSTAMP:20270101T000000Z"), once("Dentist"))
    again = calendar(once("Dentist"), weekly("DTSTAMP:20270102T000000Z"))
    assert job.sees(again) == job.sees(again.replace("UID:", "UID:2")) == []


def test_an_event_that_is_over_and_is_set_again_is_news():
    job = watcher(once("Dentist"))
    assert job.sees(calendar(once("Dentist", "20270121T090000Z"))) == ["changed Dentist"]
    assert job.sees(after=7 * DAY) == []
    assert job.sees(calendar(once("Dentist", "20270221T090000Z"))) == ["added Dentist"]


def test_a_reminder_comes_once_each_week_and_for_nothing_past():
    job = watcher(weekly(), once("Over", "20270115T070000Z"), when=SOON)
    assert job.first == []
    for _ in range(3):
        told = [job.sees(after=600) for _ in range(12)]
        assert told == [[]] * 4 + [["added Stand-up"]] + [[]] * 7
        assert job.sees(after=7 * DAY - 2 * HOUR) == []


def test_a_reminder_outlasts_the_window_that_was_read():
    job = watcher(weekly(), when=SOON)
    assert job.sees(after=60 * 7 * DAY + 50 * 60) == ["added Stand-up"]


def test_a_meeting_that_is_cancelled_after_its_reminder_gets_an_all_clear():
    job = watcher(weekly(), once("A"), when=SOON)
    assert job.sees(after=50 * 60) == ["added Stand-up"]
    assert job.sees(calendar(weekly("STATUS:CANCELLED"), once("A"))) == ["removed Stand-up"]


def test_a_condition_on_words_is_met_once_by_a_series():
    job = watcher(weekly(), once("Dentist"), when="'stand' in title")
    assert job.first == ["added Stand-up"]
    assert not any(job.sees(after=7 * DAY) for _ in range(3))


def test_another_zone_for_the_job_is_no_news():
    job = watcher(weekly(), once("Dentist", "20270120T090000"))
    done = job.monitor.look([Document(job.raw.encode())], START + 60, ZoneInfo("Asia/Tokyo"))
    assert not done.verdict.found
    assert all("+09:00" in row.item.fields["start"] for row in job.monitor.rows.values())


def test_a_calendar_that_was_away_catches_up_in_silence():
    monitor = OfflineMonitor(reading(calendar=True))
    own = [Document(calendar(each).encode(), origin=each[:20]) for each in (weekly(), once("A"))]
    away = Document(b"", origin=own[0].origin, error="It is down.")
    for days, look in ((0, own), (10, [away, own[1]]), (20, own)):
        assert not monitor.look(look, START + days * DAY).verdict.found


@pytest.mark.parametrize(
    "lines",
    [
        ("DTSTART:soon",),
        ("LOCATION:Nowhere",),
        ("DTSTART:20270120T090000Z", "RRULE:FREQ=OFTEN"),
        ("DTSTART:20270120T090000Z", "RRULE:FREQ=DAILY;INTERVAL=0"),
        ("DTSTART:20270120T090000Z", "RRULE:FREQ=SECONDLY"),
        ("DTSTART:20270120T090000Z", "RRULE:FREQ=MINUTELY;INTERVAL=6"),
        ("DTSTART:20270120T090000Z", "RRULE:FREQ=HOURLY;BYSETPOS=2;BYMINUTE=1"),
        ("DTSTART:00010120T090000Z", "RRULE:FREQ=HOURLY"),
        ("DTSTART:20270120T090000Z", "RRULE:FREQ=DAILY", "EXDATE:never"),
    ],
)
def test_a_bad_event_is_a_doubt_and_the_others_are_watched(lines):
    job = watcher(event("b", "Bad", *lines))
    assert job.sees(calendar(event("b", "Bad", *lines), once("Dentist"))) == ["added Dentist"]
    assert job.sees() == [] and job.doubts == ["item_unread Bad"]
    assert job.sees(calendar(once("Dentist"))) == job.doubts == []


def test_an_unknown_zone_is_a_doubt():
    job = watcher(event("a", "A", "DTSTART;TZID=Shire:20270120T090000"))
    assert job.doubts == ["unknown_zone Shire"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<html>Sign in</html>", "needs an ICS file"),
        (calendar(weekly())[:-20], "cut short"),
        (calendar(*(once(str(n)) for n in range(10_001))), "10,000 events"),
        (calendar(*(once(n, "20270120T090000Z", "RRULE:FREQ=DAILY") for n in "AB")), "500 occ"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(body, cause, monkeypatch):
    monkeypatch.setattr("cron.formats.calendar_events.MAX_OCCURRENCES", 500)
    with pytest.raises(FilterError, match=cause):
        table(body)
