"""The lists in a JSON body, at any depth, each as a JMESPath."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from cron.propose.candidate import MAX_LISTS, Candidate
from cron.propose.views import Role

_DEPTH, _KEYS, _ELEMENTS = 6, 200, 500
# GeoJSON, ArcGIS, JSON:API, GraphQL, Reddit and Elasticsearch keep a record one level down.
_WRAPPERS = ("properties", "attributes", "node", "data", "fields", "_source")
_FULL_RECORD = 12  # fields, past which a record with more is no likelier


Keys = tuple[str, ...]


class _List(NamedTuple):
    name: str
    path: str
    score: float
    is_inner: bool = False


def json_candidates(value: Any, prefix: str = "@") -> list[Candidate]:
    """The largest list first, and the whole last. `prefix` is the expression that gave `value`."""

    def candidate(name: str, role: Role, path: str) -> Candidate:
        path = path or "@"
        whole = path if prefix == "@" else prefix if path == "@" else f"{prefix} | {path}"
        return Candidate(name, role, {"monitor_json": whole, "monitor_items": True})

    found = sorted(_lists([value], "", "", 0), key=lambda each: -each.score)
    outer = [each for each in found if not each.is_inner]
    lists = [
        candidate(each.name or "The whole list", "inner" if each.is_inner else "list", each.path)
        for each in found[:MAX_LISTS]
    ]
    whole = candidate("Everything in it", "all", _everything(value))
    if len(outer) > 1 and any("." in each.path for each in outer):
        named = ", ".join(f"{_quoted(each.name)}: {each.path}" for each in outer[:_KEYS])
        lists.append(candidate("All its lists", "lists", f"{{{named}}}"))
    if same := next((each for each in lists if each.options == whole.options), None):
        return [replace(each, is_all=each is same) for each in lists]
    return [*lists, whole]


def _lists(values: list[Any], path: str, name: str, depth: int) -> Iterator[_List]:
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
            yield _List(name, own, _score(elements, records) / (4 if is_inside else 1), is_inside)
        yield from _lists(records, f"{path}[]", name, depth + 1)
    elif len(objects) == 1 and not is_inside and _is_table(objects[0]):
        records = list(objects[0].values())
        yield _List(name, path, _score(records, records[:_ELEMENTS]))
    elif len(objects) == 1 and not is_inside and _is_grouped(objects[0]):
        elements = [each for array in objects[0].values() for each in array]
        yield _List(name, path, _score(elements, [e for e in elements if isinstance(e, dict)]))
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


def _is_grouped(value: dict[str, Any]) -> bool:
    """An object that holds arrays under names that come and go, such as days."""
    is_data = all(sum(map(str.isdecimal, name)) > 1 for name in value)
    return len(value) > 1 and is_data and all(isinstance(each, list) for each in value.values())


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


def _everything(value: Any) -> str:
    """An array inside an object would count as one field, so such objects are merged into the top.

    What the body gains later is then seen too.
    """
    holders = [*_holders(value, ())] if isinstance(value, dict) else []
    names = [name for _, each in holders for name in each]
    if len(holders) < 2 or len(holders) > _DEPTH or len(names) > len(set(names)):
        return "@"
    paths = [".".join(map(_quoted, keys)) for keys, _ in holders[1:]]
    emptied = ", ".join(f"{_quoted(keys[-1])}: `null`" for keys, _ in holders[1:])
    return f"merge(@, {', '.join(paths)}, {{{emptied}}})"


def _holders(value: dict[str, Any], keys: Keys) -> Iterator[tuple[Keys, dict[str, Any]]]:
    """The objects on the way to an array of records, the outermost first."""
    if len(keys) > _DEPTH or _is_table(value):
        return
    inside = list(value.items())[:_KEYS]
    below = [held for k, v in inside if isinstance(v, dict) for held in _holders(v, (*keys, k))]
    arrays = (each for _, each in inside if isinstance(each, list))
    if below or any(all(type(each) is dict for each in array[:9]) for array in arrays):
        yield from ((keys, value), *below)


def _quoted(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key)
