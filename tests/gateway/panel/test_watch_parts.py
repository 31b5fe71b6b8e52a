"""The pure parts of a new watch: its conditions, and the page that is shown."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from cron.formats import Document
from cron.monitor.condition import Condition
from cron.monitor.operators import Scope
from cron.records.item import Item
from cron.support.errors import Refusal
from gateway.panel.watch import conditions, inert
from gateway.panel.watch.pointed import pointed


def holds(field, comparison, value, now, before=None):
    text = conditions.expression([conditions.Test(field, comparison, value)])
    return bool(Condition(text).test(Scope(Item({field: now}), old=Item({field: before}))))


@pytest.mark.parametrize(
    "field", ["price", "Unit price", "class", "old", "first", "a.b", "`'\"\\", "größe", "1"]
)
def test_any_field_can_be_named(field):
    assert holds(field, "at_least", " $1,000 ", 1000) and not holds(field, "over", "1000", 1000)
    assert holds(field, "falls", "", 1, before=2) and not holds(field, "rises", "", 1, before=2)


@pytest.mark.parametrize("value", ['say "hi"', "it's `x`", "\\", '" or true or "', "é🎉"])
def test_a_value_stays_a_value(value):
    assert holds("a", "is", value, value) and not holds("a", "is", value, "other")
    assert holds("a", "has", value, f"x {value} y") and holds("a", "lacks", value, "other")


def test_numbers_and_dates_compare_as_such_and_anything_else_is_refused():
    assert holds("a", "under", "-0.5", -1) and holds("a", "at_most", "20%", "19.5%")
    assert holds("a", "under", "2027-02-01", "2027-01-31T10:00")
    for value in ("1k", "1 million", "soon", "1-2"):
        with pytest.raises(Refusal, match="Give a number"):
            holds("a", "over", value, 1)


def test_tests_add_to_a_given_condition_as_a_whole():
    tests = [conditions.Test("a", "over", "1"), conditions.Test("b", "is", " ")]
    assert conditions.expression(tests, "x or y") == "(x or y) and a > 1"


@pytest.mark.parametrize("field", ["at", "Start time"])
@pytest.mark.parametrize("name", conditions.COMPARISONS)
def test_every_comparison_is_a_condition_on_its_field(name, field):
    value = "3 days" if conditions.COMPARISONS[name].takes == "time" else "5"
    assert Condition(conditions.expression([conditions.Test(field, name, value)])).names == (field,)


@pytest.mark.parametrize(
    ("comparison", "value", "cure"),
    [
        ("older", "3", "Give a unit"),
        ("lowest", "ages", "not a duration"),
        ("lost", "10%", "number"),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused_at_its_field(comparison, value, cure):
    with pytest.raises(Refusal, match=cure) as refused:
        conditions.expression([conditions.Test("a", comparison, value)])
    assert refused.value.field == "value0"


def click(body, text):
    document = Document(f"<title>Shop</title><h1>Brass lamp</h1>{body}".encode(), "text/html")
    shown = LexborHTMLParser(inert.inert_page(document)).css("[data-n]")
    part = next(node for node in shown if node.text(deep=False) == text)
    wider, alone, is_wider = pointed(document, int(part.attributes["data-n"]))
    if is_wider:
        return "the product" if "monitor_price" in wider else "a list"
    return alone["reading"]["monitor_css"]


@pytest.mark.parametrize(
    ("body", "text", "watched"),
    [
        (
            "<div class=buy><div class=price>$12</div><div class=stock>2 left</div></div>",
            "$12",
            ".buy > .price",
        ),
        (
            "<p class=buy><b class=cost><i>$</i><i>12</i><i>.99</i></b> today, while it lasts</p>",
            "12",
            ".buy > .cost",
        ),
        ("<p id=offer><b>$12</b> or <b>$20</b> for two</p>", "$20", "#offer"),
        ("<p id=offer><b>$12</b> or <b>$20</b> for two</p>", "$12", "the product"),
        (
            "<ul>" + "".join(f"<li><h3>Pan {n}</h3><p class=price>${n}</p>" for n in "456"),
            "$5",
            "a list",
        ),
    ],
)
def test_a_price_is_watched_whole_and_never_by_its_position(body, text, watched):
    assert click(body, text) == watched


def test_what_a_monitor_would_not_read_cannot_be_pointed_at():
    shown = inert.inert_page(Document(b"<p>$12</p><p hidden>$15</p>", "text/html"))
    assert "$12" in shown and "$15" not in shown


def test_nothing_of_a_page_but_its_text_and_structure_is_shown():
    source = b"""<body background=x><!-- c --><svg><script>1</script></svg><form action=x>
        <a href="javascript:1" style="top:0" data-n="9">a&lt;b</a><img src=x alt='"><i>'>
        <math><mtext><table><mglyph><style><img src=x></style></table></mtext></math>
        <table><tr><td colspan='2" x="'>c<td colspan=2>d</table><xmp><script>2</script></xmp>"""
    document = Document(source, "text/html")
    shown = LexborHTMLParser(inert.inert_page(document)).body
    for node in shown.css("body *"):
        assert node.tag in {"a", "div", "span", "table", "tbody", "tr", "td"}
        assert node.attributes.keys() <= {"data-n", "colspan"}
    assert 'a<b"><i>' in shown.text() and "<script>2</script>" in shown.text()
    cell = int(shown.css_first("[colspan]").attributes["data-n"])
    assert inert.matching(document, "td + td") == [cell]


def test_a_very_long_page_says_that_it_is_cut(monkeypatch):
    monkeypatch.setattr(inert, "MOST_ELEMENTS", 2)
    shown = inert.inert_page(Document(b"<ul><li>one<li>two", "text/html"))
    assert "two" not in shown and "too long to show" in shown
