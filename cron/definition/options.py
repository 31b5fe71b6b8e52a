"""The job options as data, from which the doors make their flags, forms and schemas."""

import functools
from collections.abc import Iterable
from itertools import compress
from operator import ne
from typing import Any

import msgspec
from msgspec import inspect
from msgspec.structs import astuple

from cron.definition.declare import flag
from cron.definition.spec import SOURCE_OPTIONS, CoreOptions, JobSpec
from cron.definition.validate import bare, type_of
from cron.support.notice import worded

_ALIASES = {"if": "screen_if", "for": "when_for"}
_DEFAULTS = astuple(JobSpec())
_LABELS = {
    "tz": "Time zone",
    "arg": "Arguments",
    "env": "Environment",
    "script": "Gate script",
    "deliver": "Deliver to",
    "when": "Condition",
    "clear_when": "All-clear condition",
    "when_for": "Must hold for",
    "once": "Only once",
    "monitor_id": "Item key",
    "screen_if": "Ask a judge",
}
_ACRONYMS = ("url", "css", "csv", "pdf", "json", "usd")
_SHAPES = {
    inspect.BoolType: "switch",
    inspect.LiteralType: "choice",
    inspect.VarTupleType: "list",
    inspect.IntType: "number",
    inspect.FloatType: "number",
}


@functools.cache
def options() -> dict[str, inspect.Field]:
    """By group. Where sources or formats lead a group, their options come first."""
    spec = type_of(JobSpec)
    assert isinstance(spec, inspect.StructType)
    group_of = {f.name: getattr(f.type, "extra_json_schema", {})["group"] for f in spec.fields}
    groups = list(dict.fromkeys(group_of.values()))

    def place(field: inspect.Field) -> tuple[int, bool]:
        group = group_of[field.name]
        return groups.index(group), (field.name in CoreOptions.__struct_fields__) != (
            group == "items"
        )

    return {field.name: field for field in sorted(spec.fields, key=place)}


def options_set(spec: JobSpec, before: JobSpec | None = None) -> list[str]:
    """The names of those that differ from their defaults, or from `before`."""
    usual = astuple(before) if before else _DEFAULTS
    return list(compress(JobSpec.__struct_fields__, map(ne, astuple(spec), usual)))


def in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=_PLACES.__getitem__)


_PLACES = {name: place for place, name in enumerate(options())}


@functools.lru_cache(1024)
def field_name(key: str) -> str:
    name = key.strip().lower().replace("-", "_")
    return _ALIASES.get(name, name)


def label(name: str) -> str:
    """What a form calls an option."""
    words = name.capitalize().split("_")
    return _LABELS.get(name) or " ".join(w.upper() if w.lower() in _ACRONYMS else w for w in words)


def as_key(its_flag: str) -> str:
    return next((name for name in options() if flag(name) == its_flag), its_flag)


def as_label(its_flag: str) -> str:
    return f"“{label(as_key(its_flag))}”"


def options_in(*said: object) -> list[str]:
    """Those that these notices or errors name."""
    flags: list[str] = []

    def noted(its_flag: str) -> str:
        flags.append(its_flag)
        return its_flag

    for each in said:
        worded(each, noted)
    return [*dict.fromkeys(map(as_key, flags))]


@functools.cache
def is_list(name: str) -> bool:
    return isinstance(bare(options()[name].type), inspect.VarTupleType)


@functools.cache
def extras(name: str) -> dict[str, Any]:
    """What `option` was given."""
    return getattr(options()[name].type, "extra_json_schema", {})


@functools.cache
def option_table() -> list[dict[str, Any]]:
    """The options as plain data, from which the CLI makes its flags and the panel its form."""
    table = []
    for name, field in options().items():
        kind, extra = bare(field.type), extras(name)
        table.append(
            {
                "name": name,
                "flag": flag(name),
                "label": label(name),
                "group": extra["group"],
                "help": extra["description"],
                "metavar": extra["metavar"],
                "repeats": bool(extra.get("repeats")),
                "bare": extra.get("bare"),
                "is_path": bool(extra.get("path")),
                "is_source": name in SOURCE_OPTIONS,
                "shape": _SHAPES.get(type(kind), "text"),
                "choices": getattr(kind, "values", None),
                "default": msgspec.json.decode(msgspec.json.encode(field.default, enc_hook=str)),
            }
        )
    return table
