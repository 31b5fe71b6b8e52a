"""Walking a JSON body: its paths, its lists of records and its values."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cron.repair.values import bare

Path = tuple[str, ...]

_KEY = r'[A-Za-z_]\w*|"(?:[^"\\]|\\.)*"'
LEADING_KEYS = re.compile(rf"\s*(?:@|(?:{_KEY})(?:\.(?:{_KEY}))*)(?=\s*$|\s*[\[.|])", re.A)
DEEPEST, MOST_KEYS, SAMPLE = 6, 300, 200
ABSENT: Any = object()


def leading_keys(path: str) -> tuple[Path, str]:
    """The plain keys that it starts with, and the rest of it."""
    if not (leading := LEADING_KEYS.match(path)):
        return (), f"| {path}"
    keys = tuple(json.loads(k) if k[0] == '"' else k for k in re.findall(_KEY, leading[0]))
    return keys, path[leading.end() :].strip()


def steps_of(value: Any) -> str:
    """What leads to its records, if it is a list of objects or a table of them by name."""
    if isinstance(value, list):
        return "[]" if any(isinstance(each, dict) for each in value[:SAMPLE]) else ""
    if not isinstance(value, dict) or len(value) < 3:
        return ""
    inside = list(value.values())[:SAMPLE]
    are_lists = all(isinstance(each, list) for each in inside)
    records = [each[0] for each in inside if each] if are_lists else inside
    kinds = {frozenset(each) if isinstance(each, dict) else None for each in records}
    is_table = len(kinds) == 1 and None not in kinds and len(records) > 2
    return "" if not is_table else "*[]" if are_lists else "*"


def records_of(value: Any) -> list[Any]:
    if (steps := steps_of(value)) == "*[]":
        return [each for inner in value.values() if isinstance(inner, list) for each in inner]
    return list(value.values()) if steps == "*" else value if steps else []


def marks_of(value: Any) -> set[str]:
    """Its values at any depth. A row of numbers is one."""
    if isinstance(value, dict):
        return {mark for inner in value.values() for mark in marks_of(inner)}
    if isinstance(value, list) and steps_of(value):
        return {mark for inner in value for mark in marks_of(inner)}
    return {bare(value)} - {""}


def at(value: Any, path: Path) -> Any:
    for key in path:
        value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def key_paths(value: Any, path: Path = ()) -> Iterator[Path]:
    yield path
    if isinstance(value, dict) and len(path) < DEEPEST:
        for key in list(value)[:MOST_KEYS]:
            yield from key_paths(value[key], (*path, key))


def all_paths(value: Any, path: Path = ()) -> Iterator[Path]:
    for inner in key_paths(value):
        yield (*path, *inner)
        if len(path) < 2 * DEEPEST and (steps := steps_of(held := at(value, inner))):
            for record in records_of(held)[:SAMPLE]:
                yield from all_paths(record, (*path, *inner, steps))


def keys_in(value: Any) -> set[str]:
    return {key for path in all_paths(value) for key in path}


def written(path: Path) -> str:
    keys = (
        k if k.isascii() and k.isidentifier() else json.dumps(k, ensure_ascii=False) for k in path
    )
    return ".".join(keys) or "@"
