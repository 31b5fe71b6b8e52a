"""Finding a better key for a list than the monitor would choose by itself."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, pairwise
from typing import Any

from cron.monitor.fields import flattened, folded
from cron.monitor.keys import KEY_NAMES, default_key, is_name
from cron.records.item import Item

Key = tuple[str, ...]
Row = dict[str, Any]

_IDENTIFIES = re.compile(
    r"(?i:(?:^|[\W_])(?:id|number|no|code|ref|key))$|[a-z](?:I[dD]|Number|Code)$"
)
_DATED = re.compile(r"\b(?:19|20)\d\d\b")
_TRIED, _PAIRED, _ROWS = 12, 6, 2000
# A source may give one number to two rows of so many by a slip.
_ROWS_A_SLIP = 100


def find_key(looks: Sequence[Sequence[Item]]) -> Key:
    """For one list, as it was at one or more looks. Empty if only the whole content will do."""
    if not (looks := [items[:_ROWS] for items in looks if items]):
        return ()
    tables = [[dict(flattened(item.fields)) for item in items] for items in looks]
    keys = _candidates(tables[-1], default_key(looks[-1]))
    unique = [*islice((key for key in keys if all(_tells(key, t) for t in tables)), _TRIED), ()]
    if len(tables) == 1:
        return unique[0]
    costs = [_cost(key, tables) for key in unique]
    # A likelier key gives way only to one that explains the changes much better.
    return next(key for key, cost in zip(unique, costs, strict=True) if cost <= 1.25 * min(costs))


def _candidates(rows: list[Row], usual: Key) -> Iterator[Key]:
    names = [n for n in rows[0] if n != "text" and "," not in n and _is_whole(n, rows)]
    ids = [(name,) for name in names if _IDENTIFIES.search(name)]
    is_sure = bool(usual) and folded(usual[0]) in KEY_NAMES
    first = [usual, *ids] if is_sure else [*ids, usual]
    # A number that merely counts the rows is given out anew when one goes.
    yield from sorted(filter(None, first), key=lambda key: _counts_rows(key[0], rows))
    worded = [name for name in names if all(is_name(row[name]) for row in rows[:50])]
    yield from ((name,) for name in worded if len(rows) > 2)
    dated = [name for name in names if _DATED.search(str(rows[0][name])) and name not in worded]
    varied = [name for name in worded + dated if len({row[name] for row in rows}) > 1]
    yield from (pair for pair in combinations(varied[:_PAIRED], 2) if pair[0] in worded)


def _is_whole(name: str, rows: list[Row]) -> bool:
    return all(type(row.get(name)) in (str, int) and row[name] != "" for row in rows)


def _counts_rows(name: str, rows: list[Row]) -> bool:
    texts = [str(row.get(name)).rstrip(".") for row in rows]
    start = int(texts[0]) if re.fullmatch(r"\d{1,18}", texts[0], re.ASCII) else 0
    return len(rows) > 2 and texts == [str(n) for n in range(start, start + len(rows))]


def _tells(key: Key, rows: list[Row]) -> bool:
    slips = len(rows) // _ROWS_A_SLIP if _IDENTIFIES.search(key[0]) else 0
    return len({_value(key, row) for row in rows}) >= len(rows) - slips


def _value(key: Key, row: Row) -> str:
    return repr([row.get(name) for name in key] if key else row)


def _cost(key: Key, tables: list[list[Row]]) -> int:
    """How many values it takes to tell the history by this key."""
    total = 0
    for old, new in pairwise({_value(key, row): row for row in rows} for rows in tables):
        total += sum(len(new[name]) for name in new.keys() - old.keys())
        total += len(old.keys() - new.keys())
        for name in old.keys() & new.keys():
            total += 2 * sum(value != old[name].get(field) for field, value in new[name].items())
    return total
