import json

import pytest

from cron.formats import Document, FilterError
from tests.support.formats import items_of, reading

OFFER = {"price": "1299.00", "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}
OVEN = {"@type": "Product", "name": "Oven &amp; tray", "offers": OFFER}
TERMS = [{"price": 1500, "priceType": "https://schema.org/StrikethroughPrice"}, {"price": 1299}]
MICRODATA = """<div itemscope itemtype="https://schema.org/Product">
<p itemprop=brand itemscope><b itemprop=name>Acme</b></p><a itemprop=name href=/>Oven &amp; tray</a>
<p itemprop=offers itemscope><b itemprop=price>1.299,00 €</b>
<meta itemprop=priceCurrency content=eur>
<link itemprop=availability href="http://schema.org/InStock"></p></div>"""
OPEN_GRAPH = """<meta property=og:title content="Oven &amp; tray">
<meta property=product:price:amount content="1,299.00"><meta property=og:price:currency content=EUR>
<meta property=product:availability content="in stock">"""


def ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


def offers(page):
    return [item.fields for item in items_of(Document(page.encode()), reading(price=True))]


@pytest.mark.parametrize(
    "page",
    [
        ld(OVEN),
        ld(
            {
                "@graph": [
                    {"@type": "WebSite"},
                    OVEN | {"offers": {"@id": "#o"}},
                    OFFER | {"@id": "#o"},
                ]
            }
        ),
        "<script type='application/ld+json'>{broken</script>" + ld([OVEN]).replace("]<", "];<"),
        ld(OVEN | {"offers": OFFER | {"price": "", "priceSpecification": TERMS}}),
        ld(OVEN | {"offers": [OFFER | {"price": 9, "availability": "SoldOut"}, OFFER]}),
        ld(OVEN | {"offers": {"@type": "AggregateOffer", "lowPrice": 1, "offers": [OFFER]}}),
        "<h1>Oven & tray</h1>" + ld([OVEN, {"name": "Glove", "offers": {"price": 5}}]),
        ld(OVEN | {"isRelatedTo": {"name": "Glove", "offers": {"price": 5}}}),
        MICRODATA,
        MICRODATA.replace("<div", "<div itemprop=mainEntityOfPage"),
        "<body itemscope>" + MICRODATA.replace("<div", "<div itemprop=mainEntityOfPage"),
        OPEN_GRAPH,
        ld({"@type": "Product", "name": "Oven"}) + OPEN_GRAPH,
    ],
)
def test_each_way_to_describe_a_product(page):
    fields = {"name": "Oven & tray", "price": 1299, "currency": "EUR", "availability": "InStock"}
    assert offers(page) == [fields | {"in_stock": True}]


def test_each_variant_is_an_item_and_a_sold_out_zero_is_no_price():
    gone = {"price": 0, "availability": "OutOfStock"}
    variants = [{"name": "Large", "offers": OFFER}, {"name": "Small", "offers": gone}]
    found = offers(ld({"@type": "ProductGroup", "name": "Oven", "hasVariant": variants}))
    assert [(o["name"], o["price"], o["in_stock"]) for o in found] == [
        ("Large", 1299, True),
        ("Small", None, False),
    ]


@pytest.mark.parametrize(
    ("word", "in_stock"), [("MadeToOrder", True), ("Reserved", False), ("NOT SOLD", None)]
)
def test_only_a_known_word_says_whether_it_is_in_stock(word, in_stock):
    [offer] = offers(ld(OVEN | {"offers": OFFER | {"availability": word}}))
    assert (offer["availability"], offer["in_stock"]) == (word, in_stock)


def test_unavailable_is_out_of_stock():
    assert (
        offers(ld(OVEN | {"offers": OFFER | {"availability": "Unavailable"}}))[0]["in_stock"]
        is False
    )


def test_a_page_with_no_product_names_the_cure():
    with pytest.raises(FilterError, match="--monitor-css"):
        offers("<p>Oven: $5</p>")
