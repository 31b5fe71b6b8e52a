"""Finding the fields that tell a list's items apart, and that stay the same as an item changes."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any

from cron.monitor.fields import flattened, folded
from cron.monitor.keys import KEY_NAMES, default_key
from cron.propose.lists.meaning import noise_kind, numbers_a_map, words
from cron.records.item import Item

Key = tuple[str, ...]
Row = dict[str, Any]

# From the likeliest to the least.
_NAMES = [
    re.compile(rf"(?:^| )(?:{names})$")
    for names in (
        r"\w*id|key|sku|slug|ref|reference",
        r"code|number|no|symbol|ticker",
        r"url|link|href|permalink|loc",
        r"name|title|headline|subject|label",
        r"address|location|place|county|city|region|area|lat|latitude|lng|lon|longitude",
        r"date|day|time|start|started|created(?: at)?",
    )
]
_ID, _CODE, _LINK = range(3)
_ROWS_A_SLIP = {_ID: 15, _CODE: 200}
_CHANGING = re.compile(r"\b(?:status|state|price|count|total|eta|etr|stock|availability)\b")
_FIELDS_TRIED, _PAIRED, _ROWS_JUDGED = 12, 6, 2000
# So many words, or so many numbers, are hardly all different by chance.
_MANY_WORDS, _MANY_NUMBERS = 20, 1000


def find_key(looks: Sequence[Sequence[Item]]) -> Key:
    """For one list, as it was at one or more looks. Empty if only the whole content will do."""
    if not (looks := [items for items in looks if items]):
        return ()
    tables = [[dict(flattened(item.fields)) for item in items] for items in looks]
    usual = default_key(looks[-1])
    unique = (key for key in _candidates(tables[-1], usual) if all(_tells(key, t) for t in tables))
    if all(table == tables[0] for table in tables):
        return next((key for key in unique if key == usual or _looks_lasting(key, tables[0])), ())
    keys = [*(key for key, _ in zip(unique, range(_FIELDS_TRIED), strict=False)), ()]
    costs = [_cost(key, tables) for key in keys]
    # A likelier key gives way only to one that explains the changes much better.
    return next(key for key, cost in zip(keys, costs, strict=True) if cost <= 1.25 * min(costs))


def may_be_chance(key: Sequence[str], rows: int) -> bool:
    """Whether another item could well come with this key, as a second post by one author does."""
    names = (*KEY_NAMES, "name", "title")
    is_named = any(_rank(name) in (_ID, _LINK) or folded(name) in names for name in key)
    return not is_named and rows < _MANY_WORDS


def _candidates(rows: list[Row], usual: Key) -> Iterator[Key]:
    def is_fit(name: str) -> bool:
        values = [row.get(name) for row in rows]
        is_whole = all(type(value) in (str, int, float) and value != "" for value in values)
        is_own = name != "text" and "," not in name and not _CHANGING.search(_label(name))
        is_noise = noise_kind(name, values[:50], has_links=True) and not numbers_a_map(name, values)
        return is_whole and is_own and not is_noise

    names = sorted(filter(is_fit, rows[0]), key=lambda name: (_rank(name), name.count(".")))
    names = [n for n in names if _rank(n) < len(_NAMES) or isinstance(rows[0][n], str)]
    singles = list(dict.fromkeys(filter(None, [usual, *((n,) for n in names[:_FIELDS_TRIED])])))
    # An id that merely counts the rows gives way to any other id.
    yield from sorted(
        singles, key=lambda key: _counts_rows(key[0], rows) / 2 + _rank(key[0]) * (key != usual)
    )
    varied = [name for name in names if len({row[name] for row in rows}) > 1]
    yield from combinations(varied[:_PAIRED], 2)


def _counts_rows(name: str, rows: list[Row]) -> bool:
    numbers: list[Any] = [row.get(name) for row in rows]
    starts = numbers[:1] if numbers_a_map(name, numbers) else [0, 1]
    return len(rows) > 2 and any(numbers == [*range(n, n + len(rows))] for n in starts)


def _label(name: str) -> str:
    return " ".join(words(name))


def _rank(name: str) -> int:
    return next((n for n, usual in enumerate(_NAMES) if usual.search(_label(name))), len(_NAMES))


def _tells(key: Key, rows: list[Row]) -> bool:
    """An id or a code still counts if a slip of the source's gives it to two rows of many."""
    rows_a_slip = _ROWS_A_SLIP.get(_rank(key[0])) if len(key) == 1 else None
    slips = len(rows) // rows_a_slip if rows_a_slip else 0
    return len({_value(key, row) for row in rows}) >= len(rows) - slips


def _looks_lasting(key: Key, rows: list[Row]) -> bool:
    """With one look to go by: it has a key's name, or stands first and is words or an id."""
    first = next(iter(rows[0]))
    values = [str(row.get(first)) for row in rows]
    is_worded = all(re.search(r"[^\W\d]{2}", value) for value in values[:50])
    leads = is_worded or _are_ids(values)
    return all(_rank(name) < len(_NAMES) or (name == first and leads) for name in key)


def _are_ids(values: list[str]) -> bool:
    """Many whole numbers, which are not the places or the falling scores of a ranking."""
    if len(values) < _MANY_NUMBERS or not all(re.fullmatch(r"\d{1,18}", v) for v in values):
        return False
    numbers = list(map(int, values))
    return numbers not in (sorted(numbers, reverse=True), [*range(1, len(numbers) + 1)])


def _value(key: Key, row: Row) -> str:
    return repr([row.get(name) for name in key] if key else row)


def _cost(key: Key, tables: list[list[Row]]) -> int:
    """How many values it takes to tell the history by this key. A row's number is a dear key."""
    total = 0
    keyed = ({_value(key, row): row for row in rows[:_ROWS_JUDGED]} for rows in tables)
    for old, new in pairwise(keyed):
        total += sum(len(new[name]) for name in new.keys() - old.keys())
        total += len(old.keys() - new.keys())
        for name in old.keys() & new.keys():
            total += 2 * sum(value != old[name].get(field) for field, value in new[name].items())
    return total
