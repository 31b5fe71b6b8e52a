"""Finding an old JSON body's values in a new one, and a JMESPath that gives them their old keys."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from cron.formats import Document
from cron.formats.json import select
from cron.monitor.fields import folded
from cron.records.repair import Selectors
from cron.repair.candidate import Candidate
from cron.repair.values import TELLING, bare, paired

Path = tuple[str, ...]
# Old values, each with the part of the new body in which to look for it.
Pairs = list[tuple[Any, Any]]

_KEY = r'[A-Za-z_]\w*|"(?:[^"\\]|\\.)*"'
_LEADING_KEYS = re.compile(rf"\s*(?:@|(?:{_KEY})(?:\.(?:{_KEY}))*)(?=\s*$|\s*[\[.|])", re.A)
_DEEPEST, _MOST_KEYS, _SAMPLE = 6, 300, 200
# Counters move between two looks, so a field need only keep this share of its values.
_AGREEMENT = 0.3
_ABSENT: Any = object()


def json_candidates(path: str, old: Document, new: Document) -> Iterator[Candidate]:
    """Raises FilterError for a body that is not JSON."""
    before, after = (select(each.raw, each.content_type, "@") for each in (old, new))
    keys, rest = _leading_keys(path)
    named = {token["value"] for token in _tokens(rest) if token["type"].endswith("identifier")}
    for wanted in (named, set()) if named else (named,):
        mapper = _Mapper(before, wanted)
        if not (found := mapper.expression([(_at(before, keys), after)], keys, (), "")):
            continue
        tail = _without_untested(rest, _keys_in(before)) if mapper.has_renamed else rest
        if tail[:1] in ("[", ".") and _LEADING_KEYS.fullmatch(found):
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
    keys = _leading_keys(found.monitor_json or "@")[0]
    if keys and keys != _leading_keys(given.monitor_json or "@")[0]:
        held = _at(before, keys)
        if isinstance(held, list) and isinstance(_at(after, keys), list):
            return "they are now in a list that was there before"
    # A lone value proves little, so the rest of the body must have come back too.
    olds, news = (_marks(each) | _keys_in(each) for each in (before, after))
    is_same = is_list or len(olds) < 3 or len(olds & news) >= max(2, len(olds) / 4)
    return "" if is_same else "the rest of the body is not the one that was watched"


def _leading_keys(path: str) -> tuple[Path, str]:
    """The plain keys that it starts with, and the rest of it."""
    if not (leading := _LEADING_KEYS.match(path)):
        return (), f"| {path}"
    keys = tuple(json.loads(k) if k[0] == '"' else k for k in re.findall(_KEY, leading[0]))
    return keys, path[leading.end() :].strip()


class _Mapper:
    """`wanted` are the keys that the job's path goes on to name. With none, all are wanted."""

    def __init__(self, before: Any, wanted: set[str]) -> None:
        self._wanted, self._existed = wanted, set(_all_paths(before, ()))
        self.labelled: set[str] = set()
        self.has_renamed = self.has_guessed = False

    def expression(self, pairs: Pairs, old: Path, new: Path, name: str) -> str | None:
        """What gives each old value from its scope. `old` and `new` are where those two stand."""
        found = self._find(pairs, old, new, name or (old[-1] if old else ""), set())
        return found[1] if found else None

    def _find(
        self, pairs: Pairs, old: Path, new: Path, name: str, taken: set[Path]
    ) -> tuple[Path | None, str] | None:
        """The path within the scopes, if there is a single one, and the expression."""
        pairs = [pair for pair in pairs if pair[0] is not _ABSENT]
        if not pairs or len(old) > 2 * _DEEPEST:
            return None
        columns = self._columns(pairs, old, new, taken)
        values = [value for value, _ in pairs if bare(value)]
        are_lists = values and all(map(_records, values))
        if are_lists and (found := self._list(pairs, old, new, columns)):
            return found
        if values and all(isinstance(value, dict) for value in values):
            return self._object(pairs, old, new, taken)
        return self._value(pairs, name, columns)

    def _columns(self, pairs: Pairs, old: Path, new: Path, taken: set[Path]) -> dict[Path, Any]:
        """A place that the old body had too is what it was then: `resolved` is never `active`."""
        paths = dict.fromkeys(path for _, scope in pairs for path in _key_paths(scope, ()))
        return {
            path: [_at(scope, path) for _, scope in pairs]
            for path in list(paths)[: 10 * _MOST_KEYS]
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
        if not best:
            return None
        path = max(best, key=lambda each: each[:2])[2]
        is_named = bool(path) and folded(path[-1]) == folded(name)
        if is_named or len(set(olds)) > 2:
            self.labelled.add(name)
        elif len(pairs) == 1:
            self.has_guessed = True
        return path, _written(path)

    def _object(
        self, pairs: Pairs, old: Path, new: Path, taken: set[Path]
    ) -> tuple[Path | None, str] | None:
        names = [*dict.fromkeys(k for v, _ in pairs if isinstance(v, dict) for k in v)][:_MOST_KEYS]
        found: dict[str, tuple[Path | None, str]] = {}
        inner = {name: [(_at(value, (name,)), scope) for value, scope in pairs] for name in names}
        # Fields with the most telling values choose first.
        for name in sorted(names, key=lambda n: -len({bare(_given(v)) for v, _ in inner[n]})):
            if place := self._find(inner[name], (*old, name), new, name, taken):
                found[name] = place
                taken.update([place[0]] if place[0] else [])
        parents = [path[:-1] for path, _ in found.values() if path]
        if not found:
            return None
        home = max(parents, key=parents.count, default=())
        scopes = [each for _, scope in pairs if isinstance(each := _at(scope, home), dict)]
        keys = [*dict.fromkeys(key for scope in scopes for key in scope)]
        spare = [k for k in keys if not any(p[: len(home) + 1] == (*home, k) for p in taken)]
        if len(names) == len(keys):  # Keys that were only renamed are in their old order.
            for name, key in zip(names, keys, strict=True):
                if name not in found and key in spare and (*new, *home, key) not in self._existed:
                    found[name] = (*home, key), _written((*home, key))
                    spare.remove(key)
                    taken.add((*home, key))
        wanted = [name for name in names if name in self._wanted] or names
        fields = {name: found[name][1] for name in wanted if name in found}
        moved = {n: text for n, text in fields.items() if text != _written((*home, n))}
        if not moved:
            return (home, _written(home)) if fields else None
        self.has_renamed = True
        if wanted is names and 2 * len(moved) < len(fields) and not home:
            # The others stay as they are, and so will any that are added later.
            gone = (p[0] for n in moved if (p := found[n][0]) and len(p) == 1 and p[0] not in names)
            return home, f"merge(@, {_hash(moved | dict.fromkeys(gone, '`null`'))})"
        if wanted is names:
            fields |= {key: _written((*home, key)) for key in spare if key not in fields}
        start = f"{_written(home)}."
        if home and all(text.startswith(start) for text in fields.values()):
            return home, start + _hash({n: text.removeprefix(start) for n, text in fields.items()})
        return home, _hash(fields)

    def _list(
        self, pairs: Pairs, old: Path, new: Path, columns: dict[Path, Any]
    ) -> tuple[Path, str] | None:
        best: tuple[float, Path, str, Pairs] = (0, (), "", [])
        for path, cells in columns.items():
            ways = [dict(_ways_to_records(cell)) for cell in cells]
            for steps in dict.fromkeys(steps for each in ways for steps in each):
                lists = zip((_records(value) for value, _ in pairs), ways, strict=True)
                both = [pair for olds, way in lists for pair in _alike(olds, way.get(steps, ()))]
                weight = sum(len(_marks(one) & _marks(other)) for one, other in both)
                best = max(best, (weight, path, steps, both), key=lambda each: each[0])
        _, path, steps, both = best
        step = max(len(both) // _SAMPLE, 1)
        old_steps = next(_steps(value) for value, _ in pairs if _steps(value))
        places = (*old, old_steps), (*new, *path, steps)
        if not (inner := both and self.expression(both[::step], *places, "value")):
            return None
        if inner == "@" and steps == old_steps:
            return path, _written(path)
        start = _written(path) if path else ""
        start += "." * bool(start and steps[0] == "*") + steps
        return path, start if inner == "@" else f"{start}.{inner}"


def _steps(value: Any) -> str:
    """What leads to its records, if it is a list of objects or a table of them by name."""
    if isinstance(value, list):
        return "[]" if any(isinstance(each, dict) for each in value[:_SAMPLE]) else ""
    if not isinstance(value, dict) or len(value) < 3:
        return ""
    inside = list(value.values())[:_SAMPLE]
    are_lists = all(isinstance(each, list) for each in inside)
    records = [each[0] for each in inside if each] if are_lists else inside
    kinds = {frozenset(each) if isinstance(each, dict) else None for each in records}
    is_table = len(kinds) == 1 and None not in kinds and len(records) > 2
    return "" if not is_table else "*[]" if are_lists else "*"


def _records(value: Any) -> list[Any]:
    if (steps := _steps(value)) == "*[]":
        return [each for inner in value.values() if isinstance(inner, list) for each in inner]
    return list(value.values()) if steps == "*" else value if steps else []


def _ways_to_records(value: Any) -> Iterator[tuple[str, list[Any]]]:
    """Its own records, and those of the lists inside them, as when rows come in groups."""
    if steps := _steps(value):
        yield steps, (groups := _records(value))
        for key in dict.fromkeys(k for g in groups[:_SAMPLE] if isinstance(g, dict) for k in g):
            inner = [held for g in groups if _steps(held := _at(g, (key,))) == "[]"]
            if inner and steps == "[]":
                yield f"[].{_written((key,))}[]", [record for each in inner for record in each]


def _is_same(old: Any, text: str, new: Any) -> bool:
    """`text` is the old value, bare. A list of names may have gained or lost some."""
    if isinstance(old, list) and isinstance(new, list):
        return 2 * len({*map(bare, old)} & {*map(bare, new)}) >= len({*map(bare, old)})
    return not isinstance(new, dict) and new is not _ABSENT and bare(new) == text


def _alike(olds: Sequence[Any], news: Sequence[Any]) -> Pairs:
    marks = [[_marks(each) for each in side] for side in (olds, news)] if news else [[], []]
    return [
        (olds[old], news[new])
        for old, new in paired(*marks)
        if 3 * len(both := marks[0][old] & marks[1][new]) >= len(marks[0][old])
        and sum(map(len, both)) >= TELLING
    ]


def _marks(value: Any) -> set[str]:
    """Its values at any depth. A row of numbers is one."""
    if isinstance(value, dict):
        return {mark for inner in value.values() for mark in _marks(inner)}
    if isinstance(value, list) and _steps(value):
        return {mark for inner in value for mark in _marks(inner)}
    return {bare(value)} - {""}


def _given(value: Any) -> Any:
    return None if value is _ABSENT else value


def _at(value: Any, path: Path) -> Any:
    for key in path:
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value


def _key_paths(value: Any, path: Path) -> Iterator[Path]:
    yield path
    if isinstance(value, dict) and len(path) < _DEEPEST:
        for key in list(value)[:_MOST_KEYS]:
            yield from _key_paths(value[key], (*path, key))


def _all_paths(value: Any, path: Path) -> Iterator[Path]:
    for inner in _key_paths(value, ()):
        yield (*path, *inner)
        if len(path) < 2 * _DEEPEST and (steps := _steps(held := _at(value, inner))):
            for record in _records(held)[:_SAMPLE]:
                yield from _all_paths(record, (*path, *inner, steps))


def _keys_in(value: Any) -> set[str]:
    return {key for path in _all_paths(value, ()) for key in path}


def _written(path: Path) -> str:
    keys = (
        k if k.isascii() and k.isidentifier() else json.dumps(k, ensure_ascii=False) for k in path
    )
    return ".".join(keys) or "@"


def _hash(fields: dict[str, str]) -> str:
    return "{" + ", ".join(f"{_written((name,))}: {text}" for name, text in fields.items()) + "}"


def _tokens(path: str) -> list[dict[str, Any]]:
    from jmespath.lexer import Lexer

    return [dict(token) for token in Lexer().tokenize(path)] if path else []


def _without_untested(path: str, known: set[str]) -> str:
    """Cuts each step into a list that was empty, since its key may have been renamed unseen.

    The path then gives that list's whole elements, which is more and never less.
    """
    tokens = _tokens(path)
    for place, (before, dot, key) in enumerate(zip(tokens, tokens[1:], tokens[2:], strict=False)):
        is_step = before["type"] in ("flatten", "rbracket") and dot["type"] == "dot"
        if is_step and key["type"].endswith("identifier") and key["value"] not in known:
            depth = 0
            for token in tokens[place + 2 :]:
                depth += token["type"] in ("lbracket", "lbrace", "lparen", "filter")
                depth -= token["type"] in ("rbracket", "rbrace", "rparen")
                if depth < 0 or (not depth and token["type"] in ("comma", "pipe", "eof")):
                    return _without_untested(path[: dot["start"]] + path[token["start"] :], known)
    return path
