"""Reading a table's column or a JSON key under another name, as after its source renamed it."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from cron.records.item import Fields

_RULE = re.compile(r"\s*([^=]*[^=\s])\s*=\s*column:\s*(.*\S)\s*", re.S)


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
                path = _keys_read(pair["children"][0])
                rest = _without(rest, path)
                if path and path[0] not in value:
                    del found[pair["value"]]
            return found | {key: inner for key, inner in rest.items() if key not in found}

    return Options(custom_functions=WithRename())


def _keys_read(node: dict[str, Any]) -> list[str]:
    """The keys that an expression starts with."""
    if node["type"] == "field":
        return [node["value"]]
    if node["type"] != "subexpression":
        is_step = node["type"] in ("projection", "value_projection", "flatten", "index_expression")
        return _keys_read(node["children"][0]) if is_step else []
    keys: list[str] = []
    for step in node["children"]:
        keys += _keys_read(step)
        if step["type"] != "field":
            break
    return keys


def _without(value: dict[str, Any], path: list[str]) -> dict[str, Any]:
    if not path or path[0] not in value:
        return value
    rest = dict(value)
    inner = rest.pop(path[0])
    if path[1:] and isinstance(inner, dict) and (left := _without(inner, path[1:])):
        rest[path[0]] = left
    return rest
