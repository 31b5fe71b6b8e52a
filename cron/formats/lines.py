"""Text as items: each line, or each record of JSON Lines."""

import msgspec

from cron.records.item import Item
from cron.support.text import split_lines


def line_items(text: str) -> list[Item]:
    return [_item(line) for line in map(str.strip, split_lines(text)) if line]


def _item(line: str) -> Item:
    if line[0] == "{" and line[-1] == "}":
        try:
            return Item(msgspec.json.decode(line))
        except (ValueError, RecursionError):
            pass
    return Item({"text": line})
