import pytest
from selectolax.lexbor import LexborHTMLParser

from cron.propose.selectors import rows_selector, selector_of


def table(column, cell):
    return f"<table><tr><th>Name<th><b>{column}</b><tr><td>a<td>{cell}<tr><td>b<td>2</table>"


@pytest.mark.parametrize(
    ("page", "later"),
    [
        (
            '<b class="price">1</b><p class="buy"><b class="price" x>2</b><b>In stock</b>',
            '<b class="price">1</b><p class="buy"><s>2</s><b class="price" x>1</b>',
        ),
        (
            "<dl><dt>Cases<dd>1<dt>Total doses<dd x>2</dl>",
            "<dl><dt>Total doses<dd x>3<dt>Cases<dd>1</dl>",
        ),
        (
            "<div><p>Intro</div><div><h2>Opening hours</h2><p x>9 to 5</div>",
            "<div><h2>Opening hours</h2><p x>Shut</div><div><p>Intro</div>",
        ),
        (
            '<i class="css-1x9z8k active" data-testid="stock" x>3</i><i>4</i>',
            '<i>4</i><i class="css-77a1b2" data-testid="stock" x>0</i>',
        ),
    ],
)
def test_an_element_is_found_again_once_it_has_moved(page, later):
    page, later = LexborHTMLParser(page), LexborHTMLParser(later)
    selector = selector_of(page, page.css_first("[x]"))
    assert [node.html for node in later.css(selector)] == [later.css_first("[x]").html]


def test_what_only_its_position_tells_apart_has_no_selector():
    page = LexborHTMLParser("<ul><li>1<li x>2<li>3</ul>")
    assert selector_of(page, page.css_first("[x]")) is None


def test_a_table_among_others_goes_by_a_columns_name():
    page = LexborHTMLParser(table("Cases", 1) + table("Doses", 7))
    selector = rows_selector(page, page.css("table")[1].css("tr"))
    later = LexborHTMLParser(table("Doses", 8) + table("Tests", 0) + table("Cases", 1))
    assert [row.text() for row in later.css(selector)] == ["NameDoses", "a8", "b2"]


def test_a_table_is_found_again_once_it_is_pasted_in_from_a_word_processor():
    page = LexborHTMLParser(table("Cases", 1) + table("Doses", 7))
    selector = rows_selector(page, page.css("table")[1].css("tr"))
    pasted = table("<span><span>DOSES</span></span>", 8).replace("<th>", "<td><p>")
    later = LexborHTMLParser(table("Cases", "Doses") + pasted)
    assert [row.text() for row in later.css(selector)] == ["NameDOSES", "a8", "b2"]
