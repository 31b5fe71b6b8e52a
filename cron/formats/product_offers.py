"""The offers in a page's product data, each under a key that lasts."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from html import unescape
from typing import Any
from urllib.parse import unquote

from cron.formats.product_data import Thing, each_of
from cron.records.item import Fields
from cron.support.text import one_line
from cron.values import Notation, currency_in, number

_TO_BE_HAD = ("InStock", "LimitedAvailability", "OnlineOnly", "InStoreOnly", "MadeToOrder")
_NOT_YET = ("OutOfStock", "SoldOut", "Discontinued", "PreOrder", "PreSale", "BackOrder", "Reserved")
_AVAILABILITY = {word.lower(): word for word in (*_TO_BE_HAD, *_NOT_YET)} | {
    "oos": "OutOfStock",  # OpenGraph's own word
    "available": "InStock",
    **dict.fromkeys(("unavailable", "notavailable", "notinstock", "nostock"), "OutOfStock"),
}
_FORMER_PRICE = re.compile("Strikethrough|ListPrice|MSRP|SRP|Invoice|MinimumAdvertised", re.I)
_CHARGE = re.compile("(?:Delivery|Payment)Charge")
_WORN = re.compile("refurbished|used|damaged", re.I)
_CODES = ("gtin", "gtin13", "gtin14", "gtin12", "gtin8", "isbn")
_PLAIN_NUMBER = re.compile(r"\d{1,15}(?:\.\d+)?")


def offers_of(products: list[Thing], language: str) -> dict[str, Fields]:
    """Of several sellers, the cheapest that has it in stock. A used one is another offer."""
    named: dict[str, list[tuple[Thing, Fields]]] = defaultdict(list)
    for product, name in _variants(products):
        for offer in _listed(product):
            own = plain_text(offer.get("name"))
            fields = _fields(offer, own if name in own else _joined(name, own), language)
            key = plain_text(offer.get("sku") or (not own and product.get("sku"))) or fields["name"]
            if fields["price"] is not None or fields["availability"]:
                inherited = {each: product.get(each) for each in ("itemCondition", *_CODES)}
                named[key or "product"].append((inherited | offer, fields))
    found: dict[str, list[Fields]] = defaultdict(list)
    for key in sorted(named):
        for own_key, fields in _told_apart(key, named[key]):
            found[own_key].append(fields)
    return {key: min(sellers, key=_rank) for key, sellers in found.items()}


def _told_apart(key: str, offers: list[tuple[Thing, Fields]]) -> Iterator[tuple[str, Fields]]:
    """The usual offer keeps the plain key, so that a second one beside it does not make it new."""
    offers = sorted(offers, key=lambda each: bool(_condition(each[0])))
    usual_condition, usual_currency = _condition(offers[0][0]), offers[0][1]["currency"]
    usual = [
        o for o, f in offers if (_condition(o), f["currency"]) == (usual_condition, usual_currency)
    ]
    has_sellers = len({str(offer.get("seller")) for offer in usual}) > 1
    ways = (_code,) if has_sellers else (_code, _address, _own_id)
    variant_of = next((way for way in ways if len(set(map(way, usual)) - {""}) > 1), None)
    for offer, fields in offers:
        variant, condition = variant_of(offer) if variant_of else "", _condition(offer)
        currency = fields["currency"] if fields["currency"] != usual_currency else ""
        own_key = _joined(key, variant, condition if condition != usual_condition else "", currency)
        name = fields["name"] or ""
        unsaid = "" if re.search(rf"\b{condition}\b", name, re.I) else condition
        yield own_key, fields | {"name": _joined(name, variant, unsaid) or None}


def _condition(offer: Thing) -> str:
    worn = _WORN.search(plain_text(offer.get("itemCondition")))
    return worn[0].lower() if worn else ""


def _code(offer: Thing) -> str:
    item = next(iter(each_of(offer.get("itemOffered"))), {})
    codes = (*map(offer.get, _CODES), *map(item.get, ("sku", *_CODES, "name")))
    return next(filter(None, map(plain_text, codes)), "")


def _address(offer: Thing, name: str = "url") -> str:
    """The end of its URL, such as `colour=blue`."""
    path, _, query = unquote(plain_text(offer.get(name))).partition("?")
    return query or path.rstrip("/").rpartition("/")[2]


def _own_id(offer: Thing) -> str:
    return _address(offer, "@id")


def _joined(*parts: str | None) -> str:
    return ", ".join(filter(None, parts))


def _variants(products: list[Thing]) -> Iterator[tuple[Thing, str]]:
    for product in products:
        variants = [each for each in each_of(product.get("hasVariant")) if each.get("offers")]
        for variant in variants or [product]:
            yield variant, plain_text(variant.get("name") or product.get("name"))


def _listed(product: Thing) -> list[Thing]:
    """An aggregate offer stands for the ones inside it, if it has any."""
    offers = each_of(product.get("offers"))
    return [outer | own for outer in offers for own in each_of(outer.get("offers")) or [{}]]


def _fields(offer: Thing, name: str, language: str) -> Fields:
    offer = _terms(offer) | {k: v for k, v in offer.items() if v not in ("", None)}
    written, currency = offer.get("price", offer.get("lowPrice")), offer.get("priceCurrency")
    currency = plain_text(currency).upper()
    price, stock = _amount(written, currency, language), stock_fields(offer.get("availability"))
    return {
        "name": name or None,
        # Shops write 0 for what they cannot sell.
        "price": price if price or stock["in_stock"] else None,
        "currency": currency or currency_in(plain_text(written)) or None,
        **stock,
    }


def _terms(offer: Thing) -> Thing:
    """The price that anyone pays now. The list also has charges, and members' and former prices."""

    def rank(terms: Thing) -> tuple[bool, bool, bool]:
        kind = plain_text(terms.get("priceType"))
        return "referenceQuantity" in terms, "SalePrice" not in kind, bool(kind)

    prices = (
        terms
        for terms in each_of(offer.get("priceSpecification"))
        if terms.get("price") not in ("", None)
        and not (terms.get("validForMemberTier") or terms.get("priceComponentType"))
        and not _CHARGE.search(str(terms.get("@type")))
        and not _FORMER_PRICE.search(str(terms.get("priceType")))
    )
    return min(prices, key=rank, default={})


def stock_fields(value: Any) -> Fields:
    said = plain_text(value).rpartition("/")[2].rpartition(":")[2]
    availability = _AVAILABILITY.get(re.sub(r"[\W_]", "", said).lower(), said or None)
    in_stock = availability in _TO_BE_HAD if availability in _AVAILABILITY.values() else None
    return {"availability": availability, "in_stock": in_stock}


def _amount(value: Any, currency: str, language: str) -> float | None:
    """A price is meant to be a plain number in any language, but is often written for people."""
    if isinstance(value, str):
        is_plain = _PLAIN_NUMBER.fullmatch(value)
        value = number(
            plain_text(value), Notation(language="" if is_plain else language, currency=currency)
        )
    if type(value) not in (int, float) or not abs(value) < 1e15:
        return None
    return int(value) if value == int(value) else float(value)


def _rank(fields: Fields) -> tuple[bool, float]:
    return not fields["in_stock"], math.inf if fields["price"] is None else fields["price"]


def plain_text(value: Any) -> str:
    if isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, dict):
        value = value.get("@value") or value.get("@id")
    text = unescape(str(value)) if type(value) in (str, int) else ""
    return one_line(text, 300).encode(errors="replace").decode()
