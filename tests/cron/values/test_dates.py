from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from cron.values import Notation, Span, dates, learn

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=BERLIN)).timestamp()


MARCH_15 = Span(at("2027-03-15"), at("2027-03-16"))


@pytest.mark.parametrize(
    "value",
    [
        *("2027-03-15", "2027/3/15", "20270315", "15.03.27", "15. 3. 2027", "15/03/2027"),
        *("3/15/27", "15 March 2027", "Mar. 15th, 2027", "15-Mar-27", "15. März 2027"),
        *("15 de marzo de 2027", "15 марта 2027 г.", "2027年3月15日", "2027. március 15."),
        *("46461", 46461, "Closes on Monday, 15 March 2027, 20 places", "~~1 May 2027~~ 15.3.2027"),
    ],
)
def test_a_date_is_its_whole_day(value):
    assert dates(value, Notation(), BERLIN) == (MARCH_15,)


@pytest.mark.parametrize(
    ("value", "moment"),
    [
        ("2027-05-03 10:00", "2027-05-03T10:00"),
        ("2027-05-03T10:00:00.5Z", "2027-05-03T10:00:00.5Z"),
        ("at 2027-05-03T10:00:00-05:00.", "2027-05-03T15:00Z"),
        ("2027-05-03 10:00 -05:00", "2027-05-03T15:00Z"),
        ("2027-05-03 10:00:00 UTC", "2027-05-03T10:00Z"),
        ("Mon, 03 May 2027 10:00:00 -0400", "2027-05-03T14:00Z"),
        ("Mon, 03 May 27 10:00 EST", "2027-05-03T15:00Z"),
        ("Mon May  3 10:00:00 UTC 2027", "2027-05-03T10:00Z"),
        ("03/May/2027:10:00:00 +0000", "2027-05-03T10:00Z"),
        ("May 3, 2027 at 7pm", "2027-05-03T19:00"),
        ("May 3, 2027 12:30 a.m. GMT+2", "2027-05-02T22:30Z"),
        ("3.5.2027, 10:00-12:00 Uhr", "2027-05-03T10:00"),
        ("3 mai 2027 à 10h30", "2027-05-03T10:30"),
        ("1799000000", "2027-01-03T18:13:20Z"),
        (1799000000000, "2027-01-03T18:13:20Z"),
        (46461.5, "2027-03-15T12:00"),
    ],
)
def test_a_time_is_a_moment_in_its_zone(value, moment):
    assert dates(value, Notation(), BERLIN) == (Span(at(moment), at(moment)),)


@pytest.mark.parametrize("value", ["2027-12", "12/2027", "December 2027", "Dez. 2027"])
def test_a_month_is_all_of_it(value):
    assert dates(value, Notation(), BERLIN) == (Span(at("2027-12-01"), at("2028-01-01")),)


def test_a_day_on_which_clocks_change_is_short():
    [day] = dates("2027-03-28", Notation(), BERLIN)
    assert day.end - day.start == 23 * 3600


@pytest.mark.parametrize(
    "value",
    [
        "2027-13-45",
        "31/31/2027",
        "30 Feb 2027",
        "in 3 days",
        "15 Mar 10 places",
        "1.2.3",
        "10.0.12.27",
        12,
        True,
        None,
    ],
)
def test_other_values_are_no_date(value):
    assert dates(value, Notation(), BERLIN) == ()


@pytest.mark.parametrize(
    ("others", "around", "days"),
    [
        ([], {}, ["02-09", "09-02"]),
        ([], {"language": "en"}, ["02-09", "09-02"]),
        (["28/04/2027"], {"language": "en-US"}, ["09-02"]),
        (["04/28/2027"], {}, ["02-09"]),
        (["04/28/2027"], {"locale": "en-GB"}, ["09-02"]),
        ([], {"before": Notation(day_first=True)}, ["09-02"]),
        ([], {"language": "fr"}, ["09-02"]),
    ],
)
def test_a_column_settles_the_order_of_day_and_month(others, around, days):
    notation = learn(["02/09/2027", *others], **around)
    starts = [span.start for span in dates("02/09/2027", notation, BERLIN)]
    assert starts == [at(f"2027-{day}") for day in days]
