"""A product's name, price, currency and availability, with no selector."""

import math
import re
from collections.abc import Iterator
from html import unescape
from typing import TYPE_CHECKING, Annotated, Any

from cron.definition.declare import Declared, option
from cron.formats import Document, FilterError, Format, Table
from cron.formats.html import parse_page
from cron.formats.options import Filters
from cron.formats.product_data import Thing, each_of, json_ld, microdata, open_graph
from cron.records.item import Fields, Item
from cron.support.credentials import credentials
from cron.support.text import one_line

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser


_TO_BE_HAD = ("InStock", "LimitedAvailability", "OnlineOnly", "InStoreOnly", "MadeToOrder")
_NOT_YET = ("OutOfStock", "SoldOut", "Discontinued", "PreOrder", "PreSale", "BackOrder", "Reserved")
_AVAILABILITY = {word.lower(): word for word in (*_TO_BE_HAD, *_NOT_YET)} | {
    "oos": "OutOfStock",  # OpenGraph's own word
    "available": "InStock",
    **dict.fromkeys(("unavailable", "notavailable", "notinstock", "nostock"), "OutOfStock"),
}
_FORMER_PRICE = re.compile("Strikethrough|ListPrice|MSRP|SRP", re.I)


class Price(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_price: Annotated[
            bool, option("filter", "read a product's name, price, currency and availability")
        ] = False

    KIND, TITLE, WHOLE = "html", "Price and availability", {"monitor_price": True}
    HAS_ITEMS = True

    def table(self, document: Document) -> Table:
        return Table(items(document, self.filters))


def items(document: Document, filters: Filters) -> list[Item]:
    """One for each product or variant. Of several sellers, the cheapest that has it in stock."""
    page = parse_page(document.raw, document.content_type)
    kinds = [_offers(_main(find(page), page)) for find in (json_ld, microdata, open_graph)]
    priced = (kind for kind in kinds if any(offer["price"] is not None for offer in kind.values()))
    if not (offers := next(priced, None) or next(filter(None, kinds), None)):
        raise FilterError(
            "--monitor-price found no product in the page's JSON-LD, microdata or OpenGraph. Add "
            "--monitor-render if it needs JavaScript, or select the price with --monitor-css."
        )
    link = document.url if document.url and not credentials(document.url) else ""
    return [
        Item(filters.blank_values(fields), key=filters.blank(key), link=link)
        for key, fields in offers.items()
    ]


def _main(products: list[Thing], page: "LexborHTMLParser") -> list[Thing]:
    """The one that the page is headed with, if any, and not those that it recommends."""
    headings = {_words(node.text()).casefold() for node in page.css("h1")} - {""}
    headed = [each for each in products if _words(each.get("name")).casefold() in headings]
    return headed or products


def _offers(products: list[Thing]) -> dict[str, Fields]:
    found: dict[str, list[Fields]] = {}
    for product, name in _variants(products):
        for offer in _listed(product):
            own = _words(offer.get("name"))
            fields = _fields(offer, own if name in own else f"{name}, {own}" if own else name)
            key = _words(offer.get("sku") or (not own and product.get("sku"))) or fields["name"]
            if fields["price"] is not None or fields["availability"]:
                found.setdefault(key or "product", []).append(fields)
    return {key: min(found[key], key=_rank) for key in sorted(found)}


def _variants(products: list[Thing]) -> Iterator[tuple[Thing, str]]:
    for product in products:
        for variant in [v for v in each_of(product.get("hasVariant")) if v.get("offers")] or [
            product
        ]:
            yield variant, _words(variant.get("name") or product.get("name"))


def _listed(product: Thing) -> list[Thing]:
    """An aggregate offer stands for the ones inside it, if it has any."""
    offers = each_of(product.get("offers"))
    return [outer | own for outer in offers for own in each_of(outer.get("offers")) or [{}]]


def _fields(offer: Thing, name: str) -> Fields:
    terms = each_of(offer.get("priceSpecification"))
    current = [each for each in terms if not _FORMER_PRICE.search(str(each.get("priceType")))]
    offer = {**(current[0] if current else {}), **{k: v for k, v in offer.items() if v != ""}}
    price, symbol = _amount(offer.get("price", offer.get("lowPrice")))
    said = _words(offer.get("availability")).rpartition("/")[2].rpartition(":")[2]
    availability = _AVAILABILITY.get(re.sub(r"[\W_]", "", said).lower(), said or None)
    in_stock = availability in _TO_BE_HAD if availability in _AVAILABILITY.values() else None
    return {
        "name": name or None,
        # Shops write 0 for what they cannot sell.
        "price": price if price or in_stock else None,
        "currency": _words(offer.get("priceCurrency")).upper() or symbol,
        "availability": availability,
        "in_stock": in_stock,
    }


def _amount(value: Any) -> tuple[float | None, str | None]:
    """A price is meant to be a plain number, but is often written as people read it."""
    if isinstance(value, str) and not re.fullmatch(r"\d{1,15}(\.\d+)?", value):
        from price_parser import Price

        price = Price.fromstring(unescape(value[:200]))
        value, symbol = price.amount_float, price.currency
    else:
        symbol = None
    if type(value) not in (str, int, float) or not abs(float(str(value))) < 1e15:
        return None, None
    return int(number) if (number := float(value)).is_integer() else number, symbol


def _rank(fields: Fields) -> tuple[bool, float]:
    return not fields["in_stock"], math.inf if fields["price"] is None else fields["price"]


def _words(value: Any) -> str:
    if isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, dict):
        value = value.get("@value") or value.get("@id")
    text = unescape(str(value)) if type(value) in (str, int) else ""
    return one_line(text, 300).encode(errors="replace").decode()
