"""The test that every repair must pass: the known values come back, in the same fields."""

from collections.abc import Collection, Iterator, Sequence
from statistics import fmean
from typing import Any

from msgspec import Struct

from cron.formats import Document
from cron.formats.html_items import field_rule
from cron.formats.renames import split_rules
from cron.monitor.fields import flattened, is_among
from cron.monitor.rules import Rules
from cron.monitor.text.versions import text_of
from cron.records.item import Item
from cron.repair.signs import is_table
from cron.repair.values import TELLING, bare, has_moved, overlap, paired, words
from cron.support.text import one_line
from cron.support.units import counted

# Up to this many words, a text is a figure or a state, and not a document.
FIGURE_WORDS = 12
_SAME_DOCUMENT = 0.8
# Of a list that turns over quickly, this many items are as sure as half of a slow one.
_MANY = 5
# The letters and digits that must come back, in all, for a list not to be there by chance.
_ENOUGH = 12
# A CSV or a sheet has no other list to be taken for, so its top shows what its columns are.
_TOP_ROWS = 10_000


class Proof(Struct, frozen=True):
    """`score` ranks candidates, and is 0 if nothing came back. With no `flaw`, it has passed."""

    score: float = 0
    evidence: str = ""
    flaw: str = "none of the known values came back"
    is_whole: bool = False


class Reading(Struct, frozen=True):
    """What some options make of a look: a list's items, or else a text."""

    items: list[Item] = []
    text: str = ""

    @classmethod
    def of(cls, rules: Rules, look: Sequence[Document]) -> "Reading":
        """Raises FilterError."""
        if not rules.spec.has_items:
            return cls(text=text_of(rules, look).text)
        items = [i for each in look if not each.error for i in rules.reader.table(each).items]
        return cls(items[:_TOP_ROWS] if is_table(rules.spec) else items)


def prove(rules: Rules, known: Reading, found: Reading, labelled: Collection[str] = ()) -> Proof:
    """The `labelled` fields were found under their old names, so their figures may have moved."""
    if rules.spec.has_items:
        return _prove_list(rules, known.items, found.items, labelled)
    old, new = words(known.text), words(found.text)
    if old.total() > FIGURE_WORDS:
        share = overlap(old, new)
        evidence = f"{share:.0%} of the known text came back"
        flaw = "" if share >= _SAME_DOCUMENT else "the rest of it differs"
        return Proof(share, evidence, flaw) if share >= 0.3 else Proof()
    was, now = one_line(known.text, 80), one_line(found.text, 80)
    if bare(known.text) == bare(found.text) != "":
        is_sure = labelled or len(bare(known.text)) >= TELLING
        flaw = "" if is_sure else "so short a value may be there by chance"
        return Proof(1 + bool(labelled), f"the known value '{was}' came back", flaw)
    if not (labelled and new and new.total() <= FIGURE_WORDS):
        return Proof()
    evidence = f"the label of '{was}' now has '{now}'"
    if has_moved(known.text, found.text):
        return Proof(1.5, evidence, "")
    return Proof(0.5, evidence, "that is not the known value")


def _prove_list(
    rules: Rules, known: list[Item], found: list[Item], labelled: Collection[str]
) -> Proof:
    olds, news = ([_values(item) for item in items] for items in (known, found))
    marks = ([_marks(values) for values in side] for side in (olds, news))
    pairs = [(olds[old], news[new]) for old, new in paired(*marks)]
    pairs = [(old, new) for old, new in pairs if _is_one_item(old, new, labelled)]
    if not pairs or (len(pairs) < _MANY and 10 * len(pairs) < len(known)):
        return Proof()
    names = dict.fromkeys(name for old, _ in pairs for name in old)
    lost = [name for name in names if not _has_come_back(name, pairs, labelled)]
    evidence = f"{len(pairs):,} of {counted(len(known), 'known item')} came back"
    evidence += f", without {one_line(', '.join(lost), 100)}" if lost else " with the same fields"
    flaw = next(_flaws(rules, len(known), len(found), pairs, names, lost), "")
    # Of two that give back as much, the more exact one is better, and then the one with less else.
    same = fmean(bare(v) == bare(new.get(n)) for old, new in pairs for n, v in old.items())
    score = len(pairs) / len(known) * (1 - len(lost) / len(names)) + len(pairs) / len(found) / 100
    return Proof(score + same / 10, evidence, flaw, not (flaw or lost))


Pairs = list[tuple[dict[str, Any], dict[str, Any]]]


def _flaws(
    rules: Rules, known: int, found: int, pairs: Pairs, names: Collection[str], lost: list[str]
) -> Iterator[str]:
    own = (field_rule(each)[0] for each in split_rules(rules.spec.monitor_field)[1])
    needed = [*rules.id, *rules.watch, *rules.tested, *own]
    if missing := [name for name in lost if is_among(name, needed)]:
        yield f"the job needs {one_line(', '.join(missing), 100)}"
    if 2 * len(lost) >= len(names):
        yield "most of their fields differ"
    if 2 * len(pairs) < known and not (len(pairs) >= _MANY and 4 * len(pairs) >= known):
        yield "that is too few to be sure"
    if 2 * found <= known or found > 3 * known + _MANY:
        yield f"the list would have {counted(found, 'item')}"
    same = {bare(old[n]) for old, new in pairs for n in old if _agrees(n, old, new, ())}
    if sum(len(text) for text in same if len(text) >= TELLING) < _ENOUGH:
        yield "such short values may be there by chance"


def _values(item: Item) -> dict[str, Any]:
    values = {name: value for name, value in flattened(item.fields) if bare(value)}
    return (
        values | {"link": item.link} if item.link and item.link not in values.values() else values
    )


def _marks(values: dict[str, Any]) -> set[tuple[str, str]]:
    whole = {(name, bare(value)) for name, value in values.items()}
    return whole | {("", word) for word in words(str(values.get("text", "")))}


def _is_one_item(old: dict[str, Any], new: dict[str, Any], labelled: Collection[str]) -> bool:
    """One shared value, such as a rank or a date, does not make two items the same."""
    return 2 * sum(_agrees(name, old, new, labelled) for name in old) >= len(old)


def _has_come_back(name: str, pairs: Pairs, labelled: Collection[str]) -> bool:
    agreed = [_agrees(name, old, new, labelled) for old, new in pairs if name in old]
    return 2 * sum(agreed) >= len(agreed)


def _agrees(name: str, old: dict[str, Any], new: dict[str, Any], labelled: Collection[str]) -> bool:
    was, now = old[name], new.get(name)
    if bare(was) == bare(now):
        return True
    if isinstance(was, str) and isinstance(now, str) and " " in was:
        # An item's whole text has its parts in another order, or gains a button's words.
        one, other = words(was), words(now)
        if overlap(one, other) >= (0.5 if name == "text" and one <= other else _SAME_DOCUMENT):
            return True
    is_labelled = name in labelled or name.rpartition(".")[2] in labelled
    return is_labelled and now is not None and has_moved(was, now)
