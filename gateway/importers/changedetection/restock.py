"""A restock and price watch, as --monitor-price with a condition."""

from msgspec import Struct, convert

from gateway.importers.changedetection.datastore import Table
from gateway.importers.changedetection.records import Entry
from gateway.importers.watch import Watch

_STOCK = {
    "in_stock_only": "in_stock and not old.in_stock",
    "all_changes": "in_stock != old.in_stock",
}


class _Restock(Struct):
    in_stock_processing: str = "in_stock_only"
    follow_price_changes: bool = True
    price_change_min: float = 0
    price_change_max: float = 0
    price_change_threshold_percent: float = 0


def carry_restock(watch: Watch, entry: Entry, table: Table) -> None:
    """Raises msgspec.ValidationError."""
    settings = convert(
        {k: v for k, v in table.items() if v not in (None, "")}, _Restock, strict=False
    )
    tests = [
        _STOCK.get(settings.in_stock_processing),
        settings.follow_price_changes and _price(settings),
    ]
    watch.fields["monitor_price"] = True
    if when := " or ".join(f"({test})" for test in tests if test):
        watch.fields["when"] = when
    else:
        watch.needs("Following neither stock nor price", "It would wake for both.")
    if filters := [*entry.include_filters, *entry.extract_text, *entry.extract_lines_containing]:
        watch.needs(
            f"Reading the price from `{'`, `'.join(filters)}`",
            "--monitor-price reads the page's product data. If that has another price, use "
            "--monitor-css with --when on number(text).",
        )
    watch.notes.differs(
        "Stock is read from the page's product data alone, and not from words such as 'sold out'."
    )


def _price(settings: _Restock) -> str:
    low, high = settings.price_change_min, settings.price_change_max
    outside = " or ".join(
        [f"price < {low:.12g}"] * bool(low) + [f"price > {high:.12g}"] * bool(high)
    )
    change = "price != old.price"
    if percent := settings.price_change_threshold_percent:
        change = f"abs(price - old.price) > old.price * {percent / 100:.12g}"
    return f"{change} and ({outside})" if outside else change
