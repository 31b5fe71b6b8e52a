import pytest

from cron.gates.items.condition import Condition
from cron.gates.items.fields import as_number
from cron.records.item import Item
from cron.support.errors import Refusal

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
    assert Condition(text).holds(LOAF, Item({"price": 1500}))


@pytest.mark.parametrize(
    "text",
    [
        "eta > 3",
        "not eta > 3",
        "eta != 'x'",
        "'x' not in eta",
        "eta + 1 < 5",
        "name > 3",
        "name != 3 and name > 0",
        "price / 0 > 1",
        "price < old.price",
        "size.kilos > 0",
        "'sal' in tags",
    ],
)
def test_a_null_or_a_misfit_does_not_match(text):
    assert not Condition(text).holds(LOAF)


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
    ("text", "number"),
    [
        ("$1,299.00", 1299),
        ("1.299,50 €", 1299.5),
        ("1 299,50 kr", 1299.5),
        ("CHF 1'299.50", 1299.5),
        ("1,234,567", 1234567),
        ("1.234.567", 1234567),
        ("12,99", 12.99),
        ("0.125", 0.125),
        ("0,125", 0.125),
        ("-$5", -5),
        ("−3.5 °C", -3.5),
        ("A-5", 5),
        (".5", 0.5),
        ("1e3", 1000),
        ("Only 3 left, of 12.", 3),
        ("none", None),
    ],
)
def test_numbers_are_read_out_of_text(text, number):
    assert as_number(text) == number
