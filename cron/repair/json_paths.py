"""Finding an old JSON body's values in a new one, and a JMESPath that gives them their old keys."""

from collections.abc import Iterator, Sequence
from typing import Any

from cron.formats import Document
from cron.formats.json import select
from cron.monitor.fields import folded
from cron.records.repair import Selectors
from cron.repair.candidate import Candidate
from cron.repair.json_values import (
    ABSENT,
    DEEPEST,
    LEADING_KEYS,
    MOST_KEYS,
    SAMPLE,
    Path,
    all_paths,
    at,
    key_paths,
    keys_in,
    leading_keys,
    marks_of,
    records_of,
    steps_of,
    written,
)
from cron.repair.values import NEAR, TELLING, bare, drift, is_reworded, paired

# Old values, each with the part of the new body in which to look for it.
Pairs = list[tuple[Any, Any]]

# Counters move between two looks, so a field need only keep this share of its values.
_AGREEMENT = 0.3
# What stands before a whole body, or a record of a list.
_RECORDS = ((), ("[]",), ("*",), ("*[]",))


def json_candidates(path: str, old: Document, new: Document) -> Iterator[Candidate]:
    """Raises FilterError for a body that is not JSON."""
    before, after = (select(each.raw, each.content_type, "@") for each in (old, new))
    keys, rest = leading_keys(path)
    named = {token["value"] for token in _tokens(rest) if token["type"].endswith("identifier")}
    for wanted in (named, set()) if named and "rename(" not in rest else (set[str](),):
        mapper = _Mapper(before, wanted)
        if not (found := mapper.expression([(at(before, keys), after)], keys, (), "")):
            continue
        tail = _without_untested(rest, keys_in(before)) if mapper.has_renamed else rest
        if tail[:1] in ("[", ".") and LEADING_KEYS.fullmatch(found):
            found = found + tail if found != "@" or tail[0] != "." else tail[1:]
        elif tail:
            found = f"{found} | {tail.lstrip('.| ')}"
        is_labelled = not mapper.has_guessed and (named or keys[-1:]) and mapper.labelled
        labelled = mapper.labelled | ({""} if is_labelled else set())
        yield Candidate(Selectors(monitor_json=found), frozenset(labelled))


def json_flaw(
    given: Selectors, found: Selectors, old: Document, new: Document, *, is_list: bool
) -> str:
    """Why these may be the known values in another place, and not their own place made anew."""
    before, after = (select(each.raw, each.content_type, "@") for each in (old, new))
    keys = leading_keys(found.monitor_json or "@")[0]
    if keys and keys != leading_keys(given.monitor_json or "@")[0]:
        held = at(before, keys)
        if isinstance(held, list) and isinstance(at(after, keys), list):
            return "they are now in a list that was there before"
    # A lone value proves little, so the rest of the body must have come back too.
    olds, news = (marks_of(each) | keys_in(each) for each in (before, after))
    is_same = is_list or len(olds) < 3 or len(olds & news) >= max(2, len(olds) / 4)
    return "" if is_same else "the rest of the body is not the one that was watched"


class _Mapper:
    """`wanted` are the keys that the job's path goes on to name. With none, all are wanted."""

    def __init__(self, before: Any, wanted: set[str]) -> None:
        self._wanted, self._existed = wanted, set(all_paths(before))
        self.labelled: set[str] = set()
        self.has_renamed = self.has_guessed = False

    def expression(self, pairs: Pairs, old: Path, new: Path, name: str) -> str | None:
        """What gives each old value from its scope. `old` and `new` are where those two stand."""
        found = self._find(pairs, old, new, name or (old[-1] if old else ""), set())
        return found[1] if found else None

    def _find(
        self,
        pairs: Pairs,
        old: Path,
        new: Path,
        name: str,
        taken: set[Path],
        *,
        is_part: bool = False,
    ) -> tuple[Path | None, str] | None:
        """The path within the scopes, if there is a single one, and the expression."""
        pairs = [pair for pair in pairs if pair[0] is not ABSENT]
        if not pairs or len(old) > 2 * DEEPEST:
            return None
        columns = self._columns(pairs, old, new, taken)
        values = [value for value, _ in pairs if bare(value)]
        are_lists = values and all(map(records_of, values))
        if are_lists and (found := self._list(pairs, old, new, columns)):
            return found
        if values and all(isinstance(value, dict) for value in values):
            return self._object(pairs, old, new, taken, is_part=is_part)
        return self._value(pairs, name, columns)

    def _columns(self, pairs: Pairs, old: Path, new: Path, taken: set[Path]) -> dict[Path, Any]:
        """A place that the old body had too is what it was then: `resolved` is never `active`."""
        paths = dict.fromkeys(path for _, scope in pairs for path in key_paths(scope))
        return {
            path: [at(scope, path) for _, scope in pairs]
            for path in list(paths)[: 10 * MOST_KEYS]
            if path not in taken
            and (not path or (*new, *path) == old or (*new, *path) not in self._existed)
        }

    def _value(self, pairs: Pairs, name: str, columns: dict[Path, Any]) -> tuple[Path, str] | None:
        olds, best = [bare(value) for value, _ in pairs], list[tuple[bool, float, Path]]()
        for path, cells in columns.items():
            is_named = bool(path) and folded(path[-1]) == folded(name)
            told = [(v, o, c) for (v, _), o, c in zip(pairs, olds, cells, strict=True) if o]
            same = sum(_is_same(value, text, cell) for value, text, cell in told)
            share = same / len(told) if told else 0
            # A key that kept its name has kept its meaning, unless another has all its values.
            if is_named or share >= _AGREEMENT:
                best.append((is_named and share > 0.5, share + 0.6 * is_named, path))
            elif path and len(told) > 2 and is_reworded(name, path[-1]):
                moved = drift([(value, _given(cell)) for value, _, cell in told])
                best += [(False, NEAR - moved, path)] if moved is not None and moved <= NEAR else []
        if not best:
            return None
        path = max(best, key=lambda each: each[:2])[2]
        is_named = bool(path) and folded(path[-1]) == folded(name)
        if is_named or len(set(olds)) > 2:
            self.labelled.add(name)
        elif len(pairs) == 1:
            self.has_guessed = True
        return path, written(path)

    def _object(
        self, pairs: Pairs, old: Path, new: Path, taken: set[Path], *, is_part: bool
    ) -> tuple[Path | None, str] | None:
        names = [*dict.fromkeys(k for v, _ in pairs if isinstance(v, dict) for k in v)][:MOST_KEYS]
        found: dict[str, tuple[Path | None, str]] = {}
        inner = {name: [(at(value, (name,)), scope) for value, scope in pairs] for name in names}
        # Fields with the most telling values choose first.
        for name in sorted(names, key=lambda n: -len({bare(_given(v)) for v, _ in inner[n]})):
            if place := self._find(inner[name], (*old, name), new, name, taken, is_part=True):
                found[name] = place
                taken.update([place[0]] if place[0] else [])
        parents = [path[:-1] for path, _ in found.values() if path]
        if not found:
            return None
        home = max(parents, key=parents.count, default=())
        scopes = [each for _, scope in pairs if isinstance(each := at(scope, home), dict)]
        keys = [*dict.fromkeys(key for scope in scopes for key in scope)]
        spare = [k for k in keys if not any(p[: len(home) + 1] == (*home, k) for p in taken)]
        if len(names) == len(keys):  # Keys that were only renamed are in their old order.
            for name, key in zip(names, keys, strict=True):
                if name not in found and key in spare and (*new, *home, key) not in self._existed:
                    found[name] = (*home, key), written((*home, key))
                    spare.remove(key)
                    taken.add((*home, key))
        wanted = [name for name in names if name in self._wanted] or names
        fields = {name: found[name][1] for name in wanted if name in found}
        moved = {n: text for n, text in fields.items() if text != written((*home, n))}
        if not moved and (home or not is_part or not fields):
            return (home, written(home)) if fields else None
        self.has_renamed = True
        start = f"{written(home)}." if home else ""
        if not all(text.startswith(start) for text in fields.values()):
            start = ""
        fields = {name: text.removeprefix(start) for name, text in fields.items()}
        # An object that is found whole keeps its other keys, and so any that are added later.
        is_whole = start or (not is_part and (not home or old[-1:] in _RECORDS))
        if wanted is not names or not is_whole:
            return home, start + _hash(fields)
        moved = {name: text for name, text in fields.items() if text != written((name,))}
        return home, f"{start}rename(@, &{_hash(moved)})"

    def _list(
        self, pairs: Pairs, old: Path, new: Path, columns: dict[Path, Any]
    ) -> tuple[Path, str] | None:
        best: tuple[float, Path, str, Pairs] = (0, (), "", [])
        for path, cells in columns.items():
            ways = [dict(_ways_to_records(cell)) for cell in cells]
            for steps in dict.fromkeys(steps for each in ways for steps in each):
                lists = zip((records_of(value) for value, _ in pairs), ways, strict=True)
                both = [pair for olds, way in lists for pair in _alike(olds, way.get(steps, ()))]
                weight = sum(len(marks_of(one) & marks_of(other)) for one, other in both)
                best = max(best, (weight, path, steps, both), key=lambda each: each[0])
        _, path, steps, both = best
        step = max(len(both) // SAMPLE, 1)
        old_steps = next(steps_of(value) for value, _ in pairs if steps_of(value))
        places = (*old, old_steps), (*new, *path, steps)
        if not (inner := both and self.expression(both[::step], *places, "value")):
            return None
        if inner == "@" and steps == old_steps:
            return path, written(path)
        start = written(path) if path else ""
        start += "." * bool(start and steps[0] == "*") + steps
        return path, start if inner == "@" else f"{start}.{inner}"


def _ways_to_records(value: Any) -> Iterator[tuple[str, list[Any]]]:
    """Its own records, and those of the lists inside them, as when rows come in groups."""
    if steps := steps_of(value):
        yield steps, (groups := records_of(value))
        for key in dict.fromkeys(k for g in groups[:SAMPLE] if isinstance(g, dict) for k in g):
            inner = [held for g in groups if steps_of(held := at(g, (key,))) == "[]"]
            if inner and steps == "[]":
                yield f"[].{written((key,))}[]", [record for each in inner for record in each]


def _is_same(old: Any, text: str, new: Any) -> bool:
    """`text` is the old value, bare. A list of names may have gained or lost some."""
    if isinstance(old, list) and isinstance(new, list):
        return 2 * len({*map(bare, old)} & {*map(bare, new)}) >= len({*map(bare, old)})
    return not isinstance(new, dict) and new is not ABSENT and bare(new) == text


def _alike(olds: Sequence[Any], news: Sequence[Any]) -> Pairs:
    marks = [[marks_of(each) for each in side] for side in (olds, news)] if news else [[], []]
    return [
        (olds[old], news[new])
        for old, new in paired(*marks)
        if 3 * len(both := marks[0][old] & marks[1][new]) >= len(marks[0][old])
        and sum(map(len, both)) >= TELLING
    ]


def _given(value: Any) -> Any:
    return None if value is ABSENT else value


def _hash(fields: dict[str, str]) -> str:
    return "{" + ", ".join(f"{written((name,))}: {text}" for name, text in fields.items()) + "}"


def _tokens(path: str) -> list[dict[str, Any]]:
    from jmespath.lexer import Lexer

    return [dict(token) for token in Lexer().tokenize(path)] if path else []


def _without_untested(path: str, known: set[str]) -> str:
    """Cuts each step into a list that was empty, since its key may have been renamed unseen.

    The path then gives that list's whole elements, which is more and never less.
    """
    tokens = _tokens(path)
    fours = zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False)
    for place, (before, dot, key, after) in enumerate(fours):
        is_step = before["type"] in ("flatten", "rbracket") and dot["type"] == "dot"
        is_step = is_step and after["type"] != "lparen"
        if is_step and key["type"].endswith("identifier") and key["value"] not in known:
            depth = 0
            for token in tokens[place + 2 :]:
                depth += token["type"] in ("lbracket", "lbrace", "lparen", "filter")
                depth -= token["type"] in ("rbracket", "rbrace", "rparen")
                if depth < 0 or (not depth and token["type"] in ("comma", "pipe", "eof")):
                    return _without_untested(path[: dot["start"]] + path[token["start"] :], known)
    return path
