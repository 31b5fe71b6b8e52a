#!/usr/bin/env python3
"""Report when the price that the job's monitor sees is under LIMIT.

Usage: price_below.py LIMIT [--pattern REGEX] [--decimal .|,]

The text must hold one price: narrow it with the monitor's filters, or with a REGEX whose first
group is the price. 1,299.00 and 1.299,00 are both understood; for 1,299 say which is --decimal.
"""

import argparse
import json
import os
import re
import sys
from decimal import Decimal
from pathlib import Path

GAPS = " \u00a0\u202f\u2009'’"  # these only ever separate thousands
NUMBER = rf"(?<![\d.,])(?:\d{{1,3}}(?:[{GAPS}]\d{{3}})+(?!\d)|\d+)(?:[.,]\d+)*"
CURRENCY = r"[$€£¥₹₩₽₺]|(?<![A-Za-z])(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr|zł|Rs)(?![A-Za-z])"
WITH_POINT = r"(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d+)?"


def amount(text: str, decimal: str | None) -> Decimal:
    """Tries the text with each of the two decimal signs."""
    digits = re.sub(f"[{GAPS}]", "", text)
    spellings = {".": digits, ",": digits.translate(str.maketrans(".,", ",."))}
    readings = {
        sign: Decimal(spelling.replace(",", ""))
        for sign, spelling in spellings.items()
        if re.fullmatch(WITH_POINT, spelling)
    }
    if not readings:
        sys.exit(f"{text[:50]!r} is not a price.")
    if decimal in readings:
        return readings[decimal]
    if len(set(readings.values())) > 1:
        sys.exit(
            f"{text!r} could be {readings['.']} or {readings[',']}. "
            "Name the decimal sign with --arg=--decimal=. or --arg=--decimal=,"
        )
    return next(iter(readings.values()))


def prices(text: str) -> list[str]:
    """The numbers beside a currency, or failing that, all of them."""
    text = re.sub(r"~~[^~\n]+~~", " ", text)  # struck out
    text = re.sub(r"\b(Rs|kr)\.", r"\1 ", text)
    numbers = list(re.finditer(NUMBER, text))
    priced = [
        number
        for number in numbers
        if re.search(rf"({CURRENCY})\s*$", text[max(number.start() - 8, 0) : number.start()])
        or re.match(rf"(,-)?\s*({CURRENCY})", text[number.end() : number.end() + 10])
    ]
    return list(dict.fromkeys(number[0] for number in priced or numbers))


def seen_text() -> str:
    path = os.environ.get("WAKEGATE_INPUT")
    seen = json.loads(Path(path).read_bytes()) if path else {}
    text = seen.get("context") if seen.get("current") is None else seen["current"]
    if text is None:
        sys.exit("There is nothing to judge. Give the job a --monitor-url or --monitor-script.")
    return text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("limit", metavar="LIMIT")
    parser.add_argument("--pattern", metavar="REGEX")
    parser.add_argument("--decimal", choices=[".", ","])
    args = parser.parse_args()
    limit = amount(re.sub(CURRENCY, "", args.limit).strip(), args.decimal)

    text = seen_text()
    if args.pattern:
        try:
            match = re.search(args.pattern, text)
        except re.error as error:
            parser.error(f"--pattern is not a regular expression: {error}")
        text = (match[1 if match.re.groups else 0] or "") if match else ""
    found = prices(text)
    if not found:
        sys.exit("There is no price in the text. Has the page changed, or the item sold out?")
    if len({amount(each, args.decimal) for each in found[:100]}) > 1:
        sys.exit(
            f"There are several prices ({'; '.join(found[:5])}). "
            "Pick one with the monitor's filters or with --arg=--pattern=REGEX."
        )

    price = amount(found[0], args.decimal)
    if price < limit:
        print(f"The price is {price}, under {limit}.")
        print(json.dumps({"wakeAgent": True, "key": f"under {limit}"}))
    else:
        print(json.dumps({"wakeAgent": False}))


if __name__ == "__main__":
    main()
