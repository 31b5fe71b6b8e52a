"""Finding an item's fields by the names that people type, and writing their values."""

import functools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cron.definition.declare import named
from cron.formats import FilterError
from cron.records.item import PAGE, Fields, Item
from cron.support.errors import did_you_mean
from cron.support.notice import Notice
from cron.support.text import one_line

MISSING: Any = object()
_LISTED_NAMES = 40


@functools.lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """`Module Name`, `module_name` and `moduleName` are one name."""
    return re.sub(r"[^\w.]|_", "", name).casefold() or name


def value_at(fields: Any, name: str) -> Any:
    """MISSING if there is no such field. A dot reaches into an object."""
    if not isinstance(fields, dict):
        return MISSING
    if name in fields:
        return fields[name]
    wanted = folded(name)
    for own, value in fields.items():
        if folded(own) == wanted:
            return value
    head, dot, rest = name.partition(".")
    return value_at(value_at(fields, head), rest) if dot else MISSING


def field_of(item: Item, name: str) -> Any:
    """A field, or else one of the names that every item answers to, or else MISSING."""
    if (value := value_at(item.fields, name)) is not MISSING:
        return value
    match name.lower():
        case "text":
            return " ".join(as_text(v) for _, v in flattened(item.fields) if v is not None)
        case "value" | "number" if len(item.fields) == 1:
            return next(iter(item.fields.values()))
        case "guid":
            return item.key or MISSING
        case "key" | "title" | "link" | "list" | "origin" as own:
            return getattr(item, own) or MISSING
    return MISSING


def is_derived_number(item: Item, name: str) -> bool:
    """`number` is the first number in an item's only field."""
    return name.lower() == "number" and value_at(item.fields, name) is MISSING


def is_empty(value: Any) -> bool:
    return value is None or value is MISSING or value in ("", [], {})


def flattened(fields: Fields, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if value and isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def is_among(name: str, names: Iterable[str]) -> bool:
    """Whether a dotted field is one of `names`, or lies inside one."""
    own = folded(name) + "."
    return any(own.startswith(folded(other) + ".") for other in names)


def require_fields(items: Sequence[Item], names: Iterable[str], option: str) -> None:
    """Raises FilterError for a name that no item has. An empty list proves nothing."""
    for name in names if items else ():
        if not any(_has(item, name) for item in items):
            real = field_names(items)
            more = ", …" if len(real) > _LISTED_NAMES else "."
            listed = ", ".join(one_line(each, 60) for each in real[:_LISTED_NAMES])
            hint = did_you_mean(name, real[:1000])
            if folded(name) == PAGE:
                hint = Notice(" {--monitor-follow} gives it.")
            elif len(items) == 1 and type(items[0].fields.get("value")) is list:
                hint = Notice(" To take each entry of the list as an item, add {--monitor-items}.")
            elif option in ("when", "clear_when") and not hint:
                hint = " If you meant text, put it in quotes."
            raise FilterError(
                named(option)
                + f" names the field '{one_line(name, 60)}', which no item has."
                + hint
                + f" The fields are: {listed}{more}"
            )


def field_names(items: Sequence[Item]) -> list[str]:
    """Those of the first thousand items."""
    return list(dict.fromkeys(name for item in items[:1000] for name, _ in flattened(item.fields)))


def _has(item: Item, name: str) -> bool:
    """What would lie inside a null may be there another time."""
    if field_of(item, name) is not MISSING:
        return True
    parents = (name[:at] for at, character in enumerate(name) if character == ".")
    return any(value_at(item.fields, parent) is None for parent in parents)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    if isinstance(value, list):
        return ", ".join(
            f"({as_text(v)})" if isinstance(v, list | dict) else as_text(v) for v in value
        )
    if isinstance(value, dict):
        return ", ".join(f"{name}: {as_text(inner)}" for name, inner in flattened(value))
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return json.dumps(value)


def shortened(value: Any, limit: int = 200) -> Any:
    """The value itself or, if it is a long text or list, its start."""
    if not isinstance(value, str | list) or len(text := as_text(value)) <= limit:
        return value
    return one_line(text, limit)
