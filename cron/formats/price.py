"""A product's name, price, currency and availability, with no selector."""

from typing import TYPE_CHECKING, Annotated

from cron.definition.declare import Declared, option
from cron.formats import Document, FilterError, Format, Table
from cron.formats.html import language_of, parse_page
from cron.formats.html_text import node_text
from cron.formats.product_data import Thing, json_ld, microdata, open_graph
from cron.formats.product_offers import offers_of, plain_text, stock_fields
from cron.formats.product_page import Shown, shown_product, words_of
from cron.records.item import Fields, Item
from cron.support.credentials import credentials
from cron.values import Notation

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

Offers = dict[str, Fields]


class Price(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_price: Annotated[
            bool, option("filter", "read a product's name, price, currency and availability")
        ] = False

    KIND, TITLE, WHOLE = "html", "Price and availability", {"monitor_price": True}
    HAS_ITEMS = True

    def table(self, document: Document) -> Table:
        """An item for each product or variant, the main offer first."""
        page, language = parse_page(document.raw, document.content_type), language_of(document)
        offers = _described(page, language)
        currency = next((each["currency"] for each in offers.values()), None) or ""
        shown = shown_product(page, Notation(language=language, currency=currency))
        if not (offers := _with_shown(offers, shown)):
            raise FilterError.of(
                "{--monitor-price} found no product data, and no price by the page's heading. Add "
                "{--monitor-render} if it needs JavaScript, or select the price with "
                "{--monitor-css}."
            )
        link = document.url if document.url and not credentials(document.url) else ""
        blank, keys = self.filters, sorted(offers, key=lambda key: _rank(offers[key], shown))
        items = [Item(blank.blank_values(offers[k]), key=blank.blank(k), link=link) for k in keys]
        return Table(items, language)


def has_product_data(document: Document) -> bool:
    return bool(_described(parse_page(document.raw, document.content_type), ""))


def _described(page: "LexborHTMLParser", language: str) -> Offers:
    """From the first kind of product data that has a price. The others fill its gaps."""
    headings = [words for node in page.css("h1")[:50] if (words := words_of(node_text(node)))]
    found = (_main(find(page), headings) for find in (json_ld, microdata, open_graph))
    kinds = [offers for products in found if (offers := offers_of(products, language))]
    priced = (kind for kind in kinds if any(each["price"] is not None for each in kind.values()))
    offers = next(priced, kinds[0] if kinds else {})
    for other in kinds:
        if len(offers) == len(other) == 1:
            _fill(*offers.values(), *other.values())
    return offers


def _main(products: list[Thing], headings: list[set[str]]) -> list[Thing]:
    """Those that the page is headed with, if any, and not those that it recommends."""

    def likeness(product: Thing) -> float:
        name = words_of(plain_text(product.get("name")))
        fits = (len(name) / len(h) if name <= h else 0.01 * (h <= name) for h in headings)
        return max(fits, default=0)

    scores = list(map(likeness, products))
    most = max(scores, default=0)
    return [product for product, score in zip(products, scores, strict=True) if score == most]


def _with_shown(offers: Offers, shown: Shown) -> Offers:
    stock = {True: "InStock", False: "OutOfStock", None: ""}[shown.in_stock]
    seen = {
        "name": plain_text(shown.name),
        "price": shown.price,
        "currency": shown.currency or None,
    }
    own: Fields = seen | stock_fields(stock)
    if not offers:
        return (
            {own["name"] or "product": own}
            if shown.price is not None or shown.in_stock is False
            else {}
        )
    if len(offers) == 1:
        [offer] = offers.values()
        if shown.price and offer["price"] and _is_misstated(offer["price"], shown.price, shown):
            offer["price"] = shown.price
        # A price beside "sold out" is none that the shop asks.
        _fill(offer, own if offer["in_stock"] is not False else own | {"price": None})
    return offers


def _is_misstated(stated: float, price: float, shown: Shown) -> bool:
    """Data may keep the price from before a sale, count in cents, or misplace a separator."""
    if stated in shown.former and price < stated:
        return stated not in shown.amounts
    return stated not in shown.amounts and round(max(stated / price, price / stated), 6) in (
        100,
        1000,
    )


def _fill(offer: Fields, other: Fields) -> None:
    if offer["in_stock"] is None and (other["in_stock"] is not None or not offer["availability"]):
        offer["availability"], offer["in_stock"] = other["availability"], other["in_stock"]
    for name in ("name", "price", "currency"):
        if offer[name] is None:
            offer[name] = other[name] or None


def _rank(offer: Fields, shown: Shown) -> tuple[bool, ...]:
    price = offer["price"]
    return price is None, price != shown.price, price not in shown.amounts, not offer["in_stock"]
