import pytest

from cron.formats import Document
from cron.formats.html import html_to_text
from cron.values import numbers
from tests.support.formats import items_of, reading


@pytest.mark.parametrize(
    ("markup", "text", "number"),
    [
        ("$1,299<sup>99</sup>", "$1,299.99", 1299.99),
        ("<sup>$</sup><b>299</b><sup><i>99</i></sup>", "$299.99", 299.99),
        ("<span>£</span><span>12</span><span>50</span>", "£12.50", 12.5),
        ("1.299<sup>99</sup> €", "1.299,99 €", 1299.99),
        ("49<small>90 €</small>", "49.90 €", 49.9),
        ("<b>49</b><b class=price-fraction>90</b>", "49.90", 49.9),
        ("$1,299<b>.</b><b class=fraction>99</b>", "$1,299.99", 1299.99),
        ("$12.50<sup>12</sup>", "$12.50^12", 12.5),
        ("$1,299<sup><a>1</a></sup>", "$1,299^1", 1299),
        ("10<sup>12</sup> cells", "10^12 cells", 10),
        ("$<i>2</i><i>9</i><i>9</i>", "$299", 299),
        ("<span>$1<!-- -->29</span>", "$129", 129),
        ("<span>$19</span><span>20% off</span>", "$19 20% off", 19),
        ("19 <sup>95</sup>", "19.95", 19.95),
        ("19<sup>95</sup>", "19.95", 19.95),
        ("<b>€ 19</b>\n <sup>95</sup> each", "€ 19.95 each", 19.95),
        ("$19 <b>20</b> left", "$19 20 left", 19),
        ("10<sup>12</sup>", "10^12", 10),
        ("In 2019<sup><a>12</a></sup>", "In 2019^12", 2019),
        ("<s>$19<sup>99</sup></s> $9", "~~$19.99~~ $9", 9),
        ("<b>20</b>26", "2026", 2026),
        ("<p>$12</p><p>50</p>", "$12\n50", 12),
    ],
)
def test_digits_that_only_style_sets_apart_stay_apart(markup, text, number):
    assert html_to_text(markup.encode(), None) == text
    assert numbers(text)[0] == number


def test_raised_cents_in_microdata():
    page = b"<div itemscope><b itemprop=price>$1,299<sup>99</sup></b></div>"
    assert items_of(Document(page), reading(price=True))[0].fields["price"] == 1299.99
