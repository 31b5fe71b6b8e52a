"""A table whose columns have new names. Its rows are known by their values, such as a label."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from cron.formats.renames import column_rule, split_rules
from cron.monitor.fields import folded
from cron.records.item import Item
from cron.records.repair import Selectors
from cron.repair.candidate import Candidate
from cron.repair.values import NEAR, bare, cell_marks, drift, is_reworded, paired

UNNAMED = re.compile(r"text|column ?\d+")
_SAMPLE = 200
# With fewer values than this, one column looks like another.
_VARIED = 3


class _Match(NamedTuple):
    """The higher `rank` is the likelier. With no `flaw`, it is sure."""

    rank: float
    name: str
    column: str
    flaw: str = ""


def column_candidates(
    given: Selectors,
    known: Sequence[Item],
    found: Sequence[Item],
    headings: Mapping[str, str],
) -> Iterator[Candidate]:
    """`found` are the rows with no column renamed. `headings` are those of the nameless columns."""
    places = paired([*map(cell_marks, known)], [*map(cell_marks, found)])
    pairs = [(known[old].fields, found[new].fields) for old, new in places]
    pairs = pairs[:: max(len(pairs) // _SAMPLE, 1)]
    names, others = split_rules(given.monitor_field)
    lately = {name: column for column, name in names.items()}
    lost = dict.fromkeys(name for old, new in pairs for name in old if name not in new)
    spare = dict.fromkeys(column for old, new in pairs for column in new if column not in old)
    matches = [
        match
        for name in lost
        for column in spare
        if "=" not in name
        and (match := _match(name, lately.get(name, name), column, headings.get(column), pairs))
    ]
    chosen: list[_Match] = []
    for match in sorted(matches, key=lambda each: -each.rank):
        if not any(match.name == each.name or match.column == each.column for each in chosen):
            chosen.append(match)
    chosen.sort(key=lambda match: [*lost].index(match.name))
    for taken in ([match for match in chosen if not match.flaw], chosen):
        rules = (*others, *(column_rule(match.name, match.column) for match in taken))
        yield Candidate(
            replace(given, monitor_field=rules),
            frozenset(match.name for match in taken),
            flaw=next((match.flaw for match in taken if match.flaw), ""),
        )


def _match(
    name: str,
    lately: str,
    column: str,
    heading: str | None,
    pairs: list[tuple[dict[str, Any], dict[str, Any]]],
) -> _Match | None:
    """`lately` is what the source has called the field, which the job calls `name`."""
    title, rows = heading or column, [(o, n) for o, n in pairs if name in o and column in n]
    if folded(title) in (folded(name), folded(lately)):
        return _Match(3, name, column)
    cells = [(old[name], new[column]) for old, new in rows if bare(old[name])]
    if not cells:
        return None
    is_in_place = all(len(o) == len(n) and [*o].index(name) == [*n].index(column) for o, n in rows)
    is_named = is_reworded(name, title) or is_reworded(lately, title)
    guess = f"'{title}' may be another column than '{name}'"
    same = [bare(was) for was, now in cells if bare(was) == bare(now)]
    if 2 * len(same) >= len(cells):
        # In a garbled export, cells slip from column to column and the header goes.
        is_telling = len(set(same)) >= _VARIED and not any(map(UNNAMED.fullmatch, (name, title)))
        is_sure = is_telling or is_named or is_in_place
        return _Match(1 + len(same) / len(cells), name, column, "" if is_sure else guess)
    if (moved := drift(cells)) is None:
        return None
    # A table that has lost its header says nothing against the old names.
    is_named = is_named or (heading == "" and is_in_place)
    is_sure = is_named and moved <= NEAR and len(cells) >= _VARIED
    return _Match(1 - moved, name, column, "" if is_sure else guess)
