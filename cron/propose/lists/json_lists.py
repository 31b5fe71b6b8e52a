"""The lists in a JSON body, at any depth, each as a JMESPath."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from cron.propose.lists.candidate import MAX_LISTS, Candidate

_DEPTH, _KEYS, _ELEMENTS = 6, 200, 500
# GeoJSON, ArcGIS, JSON:API, GraphQL, Reddit and Elasticsearch keep a record one level down.
_WRAPPERS = ("properties", "attributes", "node", "data", "fields", "_source")
_FULL_RECORD = 12  # fields, past which a record with more is no likelier


def json_lists(value: Any, prefix: str = "@") -> list[Candidate]:
    """The likeliest first. `prefix` is the expression that gave the value."""
    found = list(_lists([value], "", "", 0))
    # An API puts what it is about first, and its archives and extras later.
    scores = [score * (1.5 if place == 0 else 1) for place, (*_, score) in enumerate(found)]
    ranked = sorted(zip(scores, found, strict=True), key=lambda pair: -pair[0])[:MAX_LISTS]
    return [
        Candidate(name or "The whole list", _options(prefix, path), score)
        for score, (name, path, _) in ranked
    ]


def all_json(value: Any, prefix: str = "@") -> Candidate:
    """Every list and every other value, so also those that the body gains later."""
    nested = dict(_nested_arrays(value, (), 0)) if isinstance(value, dict) else {}
    path = "@"
    if nested:
        lifted = [f"{_quoted('.'.join(keys))}: {_path(keys)}" for keys in nested]
        emptied = [f"{_quoted(key)}: {_emptied((key,), nested)}" for key in _heads((), nested)]
        path = f"merge(@, {{{', '.join(lifted + emptied)}}})"
    return Candidate("Everything in it", _options(prefix, path), 0)


def _options(prefix: str, path: str) -> dict[str, Any]:
    path = path or "@"
    whole = path if prefix == "@" else prefix if path == "@" else f"{prefix} | {path}"
    return {"monitor_json": whole, "monitor_items": True}


def _lists(values: list[Any], path: str, name: str, depth: int) -> Iterator[tuple[str, str, float]]:
    """`values` are all that `path` reaches: one, or one for each element of the arrays above."""
    arrays = [value for value in values if isinstance(value, list)]
    objects = [value for value in values if isinstance(value, dict)]
    is_inside = "[]" in path or "*" in path
    if depth > _DEPTH:
        return
    if arrays:
        elements = [each for array in arrays for each in array]
        records = [each for each in elements[:_ELEMENTS] if isinstance(each, dict)]
        if records or not is_inside:
            own = _unwrapped(path, records) or (f"{path}[]" if is_inside else path)
            yield name, own, _score(elements, records) / (4 if is_inside else 1)
        yield from _lists(records, f"{path}[]", name, depth + 1)
    elif len(objects) == 1 and not is_inside and _is_table(objects[0]):
        records = list(objects[0].values())
        yield name, path, _score(records, records[:_ELEMENTS])
    else:
        for key in list(dict.fromkeys(key for each in objects for key in each))[:_KEYS]:
            inner = [each[key] for each in objects if isinstance(each.get(key), dict | list)]
            below = f"{path}.{_quoted(key)}" if path else _quoted(key)
            yield from _lists(inner, below, f"{name}.{key}" if name else key, depth + 1)


def _is_table(value: dict[str, Any]) -> bool:
    """An object that holds like records under their ids."""
    records = list(value.values())
    if len(records) < 2 or not all(each and isinstance(each, dict) for each in records):
        return False
    first = records[0].keys()
    return all(2 * len(first & each.keys()) > len(first) for each in records[:_ELEMENTS])


def _unwrapped(path: str, records: list[dict[str, Any]]) -> str | None:
    for name in _WRAPPERS if records else ():
        if all(isinstance(record.get(name), dict) for record in records):
            inner, outer = records[0][name], records[0]
            if len(inner) > len(outer):
                has_id = "id" in outer and "id" not in inner
                return f"{path}[].merge({name}, {{id: id}})" if has_id else f"{path}[].{name}"
    return None


def _score(elements: list[Any], records: list[dict[str, Any]]) -> float:
    if not records:
        return 0.1 * math.log(2 + sum(isinstance(each, str | list) for each in elements))
    size = len({key for record in records for key in record})
    size += sum(len(inner) for inner in records[0].values() if isinstance(inner, dict))
    return math.log(3 + len(elements)) * (1 + min(size, _FULL_RECORD))


Keys = tuple[str, ...]


def _nested_arrays(value: dict[str, Any], keys: Keys, depth: int) -> Iterator[tuple[Keys, None]]:
    """The arrays of records that lie inside objects, where they would count as one field."""
    if depth > _DEPTH or _is_table(value):
        return
    for key, inner in list(value.items())[:_KEYS]:
        if isinstance(inner, dict) and _is_table(inner):
            continue
        if isinstance(inner, dict):
            yield from _nested_arrays(inner, (*keys, key), depth + 1)
        elif keys and isinstance(inner, list) and all(type(each) is dict for each in inner[:9]):
            yield (*keys, key), None


def _emptied(keys: Keys, nested: dict[Keys, None]) -> str:
    if keys in nested:
        return "`null`"
    parts = (f"{_quoted(key)}: {_emptied((*keys, key), nested)}" for key in _heads(keys, nested))
    return f"merge({_path(keys)} || `{{}}`, {{{', '.join(parts)}}})"


def _heads(keys: Keys, nested: dict[Keys, None]) -> list[str]:
    return list(dict.fromkeys(each[len(keys)] for each in nested if each[: len(keys)] == keys))


def _path(keys: Keys) -> str:
    return ".".join(map(_quoted, keys))


def _quoted(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key)
