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


def keyed(page):
    return {
        item.key: item.fields for item in items_of(Document(page.encode()), reading(price=True))
    }


def oven(*offers):
    return ld({"name": "Oven", "offers": [OFFER | offer for offer in offers]})


@pytest.mark.parametrize(
    "other",
    [
        {"@type": "DeliveryChargeSpecification", "price": 4.95},
        {"@type": "PaymentChargeSpecification", "price": 1},
        {"price": 80, "validForMemberTier": {"@id": "#gold"}},
        {"membershipPointsEarned": 20},
        {"price": 150, "priceType": "https://schema.org/RegularPrice"},
        {"price": 12, "referenceQuantity": {"value": 1}},
    ],
)
def test_the_price_is_what_anyone_pays_now(other):
    [offer] = offers(oven({"price": "", "priceSpecification": [other, {"price": 120}]}))
    assert offer["price"] == 120


def test_a_sale_price_comes_before_the_usual_one():
    terms = [{"price": 120}, {"price": 80, "priceType": "SalePrice"}]
    assert offers(oven({"price": None, "priceSpecification": terms}))[0]["price"] == 80


def test_other_product_data_fills_a_missing_field():
    page = ld({"name": "Oven", "offers": {"price": 5}}) + "<meta property=og:availability content="
    assert offers(page + "oos>")[0]["in_stock"] is False
    assert offers(page + "instock>")[0]["in_stock"] is True


@pytest.mark.parametrize("name", ["url", "@id", "gtin13"])
def test_variants_are_items(name):
    found = keyed(oven({name: "/o?colour=red"}, {name: "/o?colour=blue", "availability": "oos"}))
    assert {key[-3:]: each["in_stock"] for key, each in found.items()} == {
        "red": True,
        "lue": False,
    }


def test_sellers_are_one_item():
    sellers = ({"url": f"/{n}", "seller": {"name": f"Shop {n}"}, "price": n} for n in (9, 7))
    assert {key: each["price"] for key, each in keyed(oven(*sellers)).items()} == {"Oven": 7}


def test_conditions_and_currencies_are_kept_apart_and_the_usual_offer_keeps_its_key():
    worn = {"price": 250, "itemCondition": "https://schema.org/RefurbishedCondition"}
    found = keyed(oven(worn, {"price": 400}, {"price": 350, "priceCurrency": "GBP"}))
    assert [(key, each["name"], each["price"]) for key, each in found.items()] == [
        ("Oven", "Oven", 400),
        ("Oven, GBP", "Oven", 350),
        ("Oven, refurbished", "Oven, refurbished", 250),
    ]
    assert keyed(oven(worn))["Oven"]["name"] == "Oven, refurbished"


@pytest.mark.parametrize(
    ("written", "currency", "price"),
    [("249.000", "IDR", 249000), (" 4.750 BD", "BHD", 4.75), ("3.499", "USD", 3.499)],
)
def test_the_currency_says_how_many_decimals_there_are(written, currency, price):
    assert offers(oven({"price": written, "priceCurrency": currency}))[0]["price"] == price


def test_a_heading_may_have_more_words_than_the_name():
    products = [{"name": name, "offers": OFFER} for name in ("Bulb", "Lamp", "Lamp oil")]
    assert list(keyed("<h1>Lamp, brass</h1>" + ld(products))) == ["Lamp"]


CARDS = "<ul>" + "<li><a href=/b><img src=b></a>Bulb <b class=price>€3.00</b>" * 3 + "</ul>"
BUY = "<button class=addToCart>Kaufen</button>"


def shop(main):
    return f"<title>Brass lamp | Shop</title><nav>€0.50</nav><h1>Brass lamp</h1>{main}{CARDS}"


@pytest.mark.parametrize(
    "main",
    [
        "<p>€45.50",
        "<p class=price><del>€80.00</del> €45.50",
        "<p class=oldPrice>€80.00<p class=price>€45.50<p class=shipping-price>€4.95",
        "<p><b>€60.00</b> <b>€45.50</b>",
        "<p class=price><i>€</i><b>45</b><sup>50</sup><p class=price>+ €4.95",
        "<p class=price hidden>€1.00<p class=price>45,50 €<p class=price>(9,10 € / kg)",
    ],
)
def test_a_page_with_no_product_data_is_read_itself(main):
    fields = {"name": "Brass lamp", "price": 45.5, "currency": "€", "availability": "InStock"}
    assert keyed(shop(main + f"<p>{BUY}")) == {"Brass lamp": fields | {"in_stock": True}}


def test_the_prices_of_other_products_are_never_taken():
    with pytest.raises(FilterError, match="no price by the page's heading"):
        offers(shop(""))
    [offer] = offers(shop("<p class=out-of-stock>Ausverkauft</p>"))
    assert (offer["price"], offer["in_stock"]) == (None, False)


@pytest.mark.parametrize(
    ("stated", "main", "price"),
    [
        (80, "<p class=price><s>€80</s> €45", 45),
        (4500, "<p class=price>€45", 45),
        (50, "<p class=price>€45", 50),
    ],
)
def test_the_page_corrects_data_only_where_it_shows_why(stated, main, price):
    assert offers(shop(main) + oven({"price": stated}))[0]["price"] == price


def test_the_offer_that_the_page_shows_comes_first():
    page = shop("<p class=price>€45") + oven({"sku": "a", "price": 30}, {"sku": "b", "price": 45})
    assert list(keyed(page)) == ["b", "a"]
