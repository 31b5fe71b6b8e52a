"""Text as items: each line, or each record of JSON Lines."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from cron.formats.json import storable
from cron.records.item import Item
from cron.support.text import split_lines


def line_items(text: str) -> list[Item]:
    return [_item(line) for line in map(str.strip, split_lines(text)) if line]


def _item(line: str) -> Item:
    if line[0] == "{" and line[-1] == "}":
        with suppress(ValueError, RecursionError):
            return Item(_record(line))
    return Item({"text": line})


def _record(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except ValueError:  # Loggers write what strict JSON forbids, such as NaN.
        return storable(json.loads(line, strict=False))
