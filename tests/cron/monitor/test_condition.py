import pytest

from cron.monitor.condition import Condition
from cron.monitor.operators import Scope
from cron.records.item import Item
from cron.support.errors import Refusal
from cron.values import number as as_number


def holds(text, item, old=None):
    return Condition(text).test(Scope(item, old=old)) is True


LOAF = Item(
    {
        "name": "Dark Rye",
        "price": "$1,299.00",
        "Units Left": 3,
        "class": "A",
        "eta": None,
        "open": True,
        "baked": "2026-05-03T09:00",
        "tags": ["new", "sale"],
        "labels": [{"name": "bug"}],
        "size": {"grams": 500},
    }
)


@pytest.mark.parametrize(
    "text",
    [
        "price > 1000",
        "price == 1299",
        "1000 < price < 1300",
        "price / units_left < 500",
        "`Units Left` == 3 and `class` == 'a'",
        "NAME == 'dark rye'",
        "'RYE' in name and 'sold out' not in text",
        "'sale' in tags and 'bug' in labels",
        "name in ['Oat', 'Dark Rye']",
        "size.grams >= 500 and size['grams'] < 501",
        "open and open == true and open == 'true'",
        "eta == null and eta is None and name != null",
        "not eta",
        "eta > 3 or price > 3",
        "baked >= '2026-05-01' and baked < '2026-06-01'",
        r"matches(name, '\brye$') and name.startswith('dark') and len(tags) == 2",
        "abs(price - old.price) > 100",
    ],
)
def test_it_holds(text):
    assert holds(text, LOAF, Item({"price": 1500}))


@pytest.mark.parametrize(
    "text",
    [
        "eta > 3",
        "not eta > 3",
        "eta != 'x'",
        "'x' not in eta",
        "eta + 1 < 5",
        "name > 3",
        "name != 3",
        "name != 3 and name > 0",
        "price / 0 > 1",
        "price < old.price",
        "size.kilos > 0",
        "'sal' in tags",
    ],
)
def test_a_null_or_a_misfit_does_not_match(text):
    assert not holds(text, LOAF)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("price <", "is not an expression"),
        ("price < $5", "Leave the unit off"),
        ("a > 1 && b > 2", "Join tests with and"),
        ("Units Left > 3", "write _ for a space"),
        ("1 < 2", "names no field"),
        ("sqrt(price) > 2", "The functions are"),
        ("len() > 2", "argument"),
        ("matches(name, '(')", "regular expression"),
        ("price ** 9999 > 1", "cannot use"),
        ("[x for x in tags]", "cannot use"),
        ("-" * 3000 + "price", "condition"),
    ],
)
def test_a_bad_condition_is_refused_in_words(text, words):
    with pytest.raises(Refusal, match=words):
        Condition(text)


@pytest.mark.parametrize(
    "day",
    [
        "Sat, 26 Dec 2026 10:00:00 GMT",
        "Due December 26th, 2026",
        "26-Dec-2026",
        "26.12.2026",
        "12/26/2026 9:30 PM",
        "26/12/2026",
        "2026/12/26",
        1798279200,
        1798279200000,
    ],
)
def test_a_date_is_ordered_however_it_is_spelled(day):
    item = Item({"day": day})
    assert holds("'2026-12-26' <= day < '2026-12-27'", item)
    assert not holds("day < '2026-12-26' or day >= '2026-12-27'", item)


def test_an_unclear_date_is_named_if_its_readings_differ_and_other_text_is_no_date():
    scope = Scope(Item({"day": "03/04/2027"}))
    assert Condition("day < '2027-04-01'").answer(scope)[1] == ("day", "03/04/2027")
    assert Condition("day < '2027-05-01'").answer(scope) == (True, None)
    for text in ("in 3 days", "31/31/2027"):
        assert not holds("day < '2027-01-01'", Item({"day": text}))


@pytest.mark.parametrize(("cell", "is_on"), [("FALSE", False), ("no", False), ("Yes", True)])
def test_a_switch_may_be_a_word(cell, is_on):
    item = Item({"in_stock": cell, "price": "3"})
    assert holds("in_stock", item) is is_on
    assert holds("price < 5 and in_stock", item) is is_on
    assert holds("not in_stock", item) is not is_on


@pytest.mark.parametrize(
    ("text", "number"),
    [("1.1k stars", 1100), ("$3M", 3e6), ("2.5 Million", 2.5e6), ("5km", 5), ("5m ago", 5)],
)
def test_a_number_may_be_shortened(text, number):
    assert as_number(text) == number


@pytest.mark.parametrize(
    ("tag", "is_later"),
    [("1.9.0", False), ("v1.10", True), ("2.0.1-rc1", True), ("2.1", True), ("1.2.300", False)],
)
def test_versions_are_ordered_part_by_part(tag, is_later):
    assert holds("tag >= '1.10.0'", Item({"tag": tag})) is is_later


def test_a_number_with_points_between_its_thousands_is_no_version():
    assert holds("a > b", Item({"a": "1.299.000 €", "b": "999 €"}))
