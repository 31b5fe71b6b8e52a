"""Reading a table's column or a JSON key under another name, as after its source renamed it."""

import re
from collections.abc import Sequence
from functools import cache, reduce
from itertools import takewhile
from typing import Any

from cron.records.item import Fields

_RULE = re.compile(r"\s*([^=]*[^=\s])\s*=\s*column:\s*(.*\S)\s*", re.S)
_STEPS = ("key_val_pair", "subexpression", "projection", "value_projection", "flatten")


def column_rule(name: str, column: str) -> str:
    return f"{name}=column:{column}"


def split_rules(fields: Sequence[str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """Of --monitor-field: the name for each column that is given one, and the other rules."""
    rules = {each: _RULE.fullmatch(each) for each in fields}
    names = {rule[2]: rule[1] for rule in rules.values() if rule}
    return names, tuple(each for each, rule in rules.items() if not rule)


def renamed(row: Fields, names: dict[str, str]) -> Fields:
    """A column that has the name by itself keeps it, as when the source takes its renaming back."""
    if not names:
        return row
    free = {column: name for column, name in names.items() if name not in row or name in names}
    found = {free.get(column, column): cell for column, cell in row.items()}
    return found if len(found) == len(row) else row


@cache
def json_options() -> Any:
    """They add `rename(@, &{id: ref})` to JMESPath, which cannot take a key out of an object."""
    from jmespath import Options
    from jmespath.functions import Functions, signature

    class WithRename(Functions):
        @signature({"types": []}, {"types": ["expref"]})
        def _func_rename(self, value: Any, mapping: Any) -> Any:
            node = mapping.expression
            if node["type"] != "multi_select_dict":
                raise ValueError("rename() needs new names like rename(@, &{id: ref})")
            if not isinstance(value, dict):
                return value
            rest, found = value, mapping.visit(node, value)
            for pair in node["children"]:
                rest = reduce(_without, paths := _paths_read(pair), rest)
                if paths and not any(path[0] in value for path in paths):
                    del found[pair["value"]]
            return found | {key: inner for key, inner in rest.items() if key not in found}

    return Options(custom_functions=WithRename())


def _paths_read(node: dict[str, Any]) -> list[list[str]]:
    """The keys that an expression starts with. An object has such a path for each of its values."""
    kind, inner = node["type"], node["children"]
    if kind == "field":
        return [[node["value"]]]
    if kind == "multi_select_dict":
        return [path for pair in inner for path in _paths_read(pair)]
    if kind == "subexpression" and inner[0]["type"] == "field":
        return [[step["value"] for step in takewhile(lambda step: step["type"] == "field", inner)]]
    return _paths_read(inner[0]) if kind in _STEPS else []


def _without(value: dict[str, Any], path: list[str]) -> dict[str, Any]:
    if path[0] not in value:
        return value
    rest = dict(value)
    inner = rest.pop(path[0])
    if path[1:] and isinstance(inner, dict) and (left := _without(inner, path[1:])):
        rest[path[0]] = left
    return rest
