"""What a condition makes of values as sources write them, and what it cannot tell."""

import pytest

from cron.monitor.condition import Condition
from cron.support.errors import Refusal
from tests.support.watcher import Watcher


def matching(cells, when, **options):
    rows = [{"id": number, "value": cell} for number, cell in enumerate(cells)]
    watcher = Watcher(rows, when=when, **options)
    return [cells[int(change.key)] for change in watcher.news], watcher.doubts


@pytest.mark.parametrize(
    ("cells", "when", "expected"),
    [
        (["1.299 €", "99 €"], "value < 100", ["99 €"]),
        (["2.349,- €", "449,- €"], "value < 500", ["449,- €"]),
        (["3.100", "1.250.000", "950"], "value >= 1000", ["3.100", "1.250.000"]),
        (["1,085", "1,09", "2,5"], "value < 2", ["1,085", "1,09"]),
        (["2 Mio.", "950.000", "1,2 Mrd."], "value > 1000000", ["2 Mio.", "1,2 Mrd."]),
        (["Ko\u0308ln"], "value == 'köln' and matches(value, 'ö')", ...),
        (["(12)", "30", 4], "value < 0", ["(12)"]),
        (["Was £80 now £45", "£120"], "value < 100", ["Was £80 now £45"]),
        (["–12", "３，４００．５"], "value == -12 or value == 3400.5", ...),
        (["28/04/2027", "02/09/2027", "02/01/2027"], "value < '2027-03-01'", ["02/01/2027"]),
        (["12.03.27", "15. März 2027", "46400"], "value < '2027-06-01'", ...),
        (["1799000000", "1899000000"], "value < '2027-06-01'", ["1799000000"]),
        (["2027-05-03 10:00"], "value > '2027-05-03T08:00'", ...),
        (["3 May 2027", "2027-05-03T08:00"], "value == '2027-05-03'", ...),
        (["2027-01-01T08:00", "3 May 2027"], "value in ['2027-01-01', '2027-05-03']", ...),
        (["2027-01-01T08:00"], "value <= '2027-01-01'", ...),
        (["2027-01-01T23:30-05:00"], "value >= '2027-01-02'", ...),
        (["5.1.0-beta.2", "5.1.0", "5.0.9"], "value >= '5.1.0'", ["5.1.0"]),
        (["ja", "nein", "N/A", ""], "value", ["ja"]),
        (["ja", "nein", "N/A"], "not value", ["nein"]),
        (["Timeout", None], "value", ["Timeout"]),
        ([40, None, "Sold out"], "value < 50", [40]),
        ([None, None], "value != null and value < 50", []),
    ],
)
def test_a_column_says_how_its_cells_are_read(cells, when, expected):
    assert matching(cells, when) == (cells if expected is ... else expected, [])


@pytest.mark.parametrize(
    ("cells", "when", "doubt"),
    [
        ([None, None], "value", "field_lost"),
        (["soon", "later"], "value < '2027-06-01'", "no_date"),
        (["Ask us"], "value < 5", "no_number"),
        (["Out of stock"], "not value", "no_switch"),
        (["1.299"], "value > 100", "ambiguous"),
        (["Was £80 now £45"], "value < 50", "ambiguous"),
        (["RRP £90, was £80, now £45"], "value < 50", "ambiguous"),
        (["(12)"], "value < 0", "ambiguous"),
    ],
)
def test_what_cannot_be_told_is_a_doubt_and_no_match(cells, when, doubt):
    assert matching(cells, when) == ([], [f"{doubt} value"])


def test_an_unclear_value_matches_by_its_likelier_reading_and_is_a_doubt_as_well():
    assert matching(["2,400"], "value >= 1000") == (["2,400"], ["ambiguous value"])
    assert matching(["03/04/2027"], "value < '2027-04-01'")[1] == ["ambiguous value"]


def test_two_readings_that_agree_are_no_doubt():
    assert matching(["1.299"], "value < 2000") == (["1.299"], [])


def test_an_unclear_value_is_told_once_a_later_cell_settles_it():
    watcher = Watcher([{"id": 1, "n": "3.100"}], when="n >= 1000")
    assert watcher.sees([{"id": 1, "n": "3.100"}, {"id": 2, "n": "0,5"}]) == ["added 1"]
    assert (watcher.sees([{"id": 3, "n": "4.100"}])[0], watcher.doubts) == ("added 3", [])


def test_a_pages_language_and_struck_prices_count():
    page = "<html lang=de><p>{}</p>".format
    watcher = Watcher(page("1.299"), monitor_css="p", monitor_items=False, when="number < 50")
    assert (watcher.first, watcher.doubts) == ([], [])
    assert len(watcher.sees(page("<s>80</s> 45"))) == 1


def test_a_release_that_is_later_only_as_a_version_is_reported():
    watcher = Watcher('"1.9"', monitor_json="@", monitor_items=False, when="value > old.value")
    assert len(watcher.sees('"1.12"')) == 1


def test_a_lone_price_that_sells_out_and_returns_is_reported_again():
    watcher = Watcher([{"id": 1, "price": "$40"}], when="price < 50")
    assert watcher.sees([{"id": 1, "price": "Sold out"}]) == []
    assert watcher.sees([{"id": 1, "price": "$40"}]) == ["added 1"]
    watcher.sees([{"id": 1, "price": None}])
    assert watcher.sees([{"id": 1, "price": "$60"}]) == ["removed 1"]


@pytest.mark.parametrize("limit", ["3 days ago", "2027-13-45", "yesterday", "03/04/2027", "3d"])
def test_a_limit_that_is_no_date_is_refused(limit):
    with pytest.raises(Refusal, match="no number, version or clear date"):
        Condition(f"created_at < '{limit}'")


@pytest.mark.parametrize("when", ["size > 950", "size > '0.95 GB'"])
def test_a_measure_that_outgrows_its_unit_is_larger(when):
    watcher = Watcher([{"name": "a", "size": "900 MB"}], when=when)
    assert watcher.first == []
    assert watcher.sees([{"name": "a", "size": "1.1 GB"}]) == ["added a"]
    assert watcher.doubts == []


@pytest.mark.parametrize(
    ("when", "no", "yes"),
    [
        ("old.v - v >= 5", 19.99, 14.99),
        ("v < 700", 900, [600, 650]),
        ("v", "0", "3"),
        ("v", "No", "Yes, 3 left"),
        ("v > old.v", "9.6p1", "9.6p2"),
        ("v > old.v", "1.1.1w", "1.1.1x"),
        ("v > old.v", "8u91", "8u401"),
        ("v > old.v", "2027a", "2027b"),
        ("v < -3", "▲3.5%", "▼3.2%"),
        ("v < -3", "↓ 0,5 %", "↓ 3,2 %"),
        ("v > 100", "▼ $90", "▼ $120"),
        ("v > old.v", "1.2.3-r9", "1.2.3-r10"),
        ("v > old.v", "2.9.0-1", "1:1.0.0-1"),
        ("v > old.v", "1!2027.1.5", "2!1.0.0"),
        ("v >= '2.4.0'", "1:2.3.19-2", "1:2.4.1-1"),
        ("v > old.v", "1.2.30", "1.3.10"),
        ("v > old.v", "2027.05.03", "2027.05.03.1"),
        ("v >= '1.3.10'", "1.2.30", "1.3.10"),
        ("v >= 3.10", "3.9.1", "3.10.1"),
        ("'cancelled' in v", "on", "Can\u00adcelled"),
        ('"women\'s wi-fi" in v', "none", "Women’s Wi\u2011Fi"),
        ("'error: db' in v", "fine", "\x1b[31mERROR\x1b[0m: db"),
        ("v >= 500", "\x1b[32m200\x1b[0m", "\x1b[31m503\x1b[0m"),
        ("'at&t' in v", "none", "AT&amp;T"),
        ("v == 'istanbul'", "Ankara", "İSTANBUL"),
        ("v < '2027-05-04'", "4–6 May 2027", "3–5 May 2027"),
        ("v < '2027-05-04'", "May 4-6, 2027", "Apr 28 - May 5, 2027"),
        ("v < '2027-01-01'", "2.–4. Januar 2027", "28 Dec – 3 Jan 2027"),
        ("v < '2027-05-03T14:00'", "2:30 PM on May 3, 2027", "13:30, 3 May 2027"),
        ("v < '2027-05-04'", "20270504100000", "20270503100000"),
        ("v > '2027-01-04'", "1799000000000000", "1799900000000000"),
        ("v > '2027-05-04'", "2027-01-01", "9999-12-31"),
    ],
)
def test_a_value_is_read_as_a_person_reads_it(when, no, yes):
    watcher = Watcher([{"id": 1, "name": "a", "v": no}], when=when)
    assert (watcher.first, watcher.doubts) == ([], [])
    assert len(watcher.sees([{"id": 1, "name": "a", "v": yes}])) == 1


@pytest.mark.parametrize(
    ("others", "cell", "matches", "is_doubted"),
    [
        (["120", "40"], "2,437", True, False),
        (["120", "40"], "2.400", True, False),
        (["120", "40"], "2.125", False, True),
        (["1", "4"], "2,437", True, True),
        (["120", "40,5"], "2,437", False, False),
    ],
)
def test_whole_numbers_show_a_mark_to_be_for_thousands(others, cell, matches, is_doubted):
    watcher = Watcher(
        [{"id": n, "v": each} for n, each in enumerate([*others, cell])], when="v >= 1000"
    )
    assert (bool(watcher.first), bool(watcher.doubts)) == (matches, is_doubted)
