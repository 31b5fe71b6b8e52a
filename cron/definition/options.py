"""The job options as data, from which the doors make their flags, forms and schemas."""

import functools
from typing import Any

import msgspec
from msgspec import inspect

from cron.definition.spec import JobSpec
from cron.definition.validate import bare, type_of

_ALIASES = {
    "args": "arg",
    "skill": "skills",
    "monitor_headers": "monitor_header",
    "if": "screen_if",
}
_FLAGS = {"skills": "--skill", "screen_if": "--if"}


_SHAPES = {
    inspect.BoolType: "switch",
    inspect.LiteralType: "choice",
    inspect.VarTupleType: "list",
    inspect.IntType: "number",
    inspect.FloatType: "number",
}


@functools.cache
def options() -> dict[str, inspect.Field]:
    spec = type_of(JobSpec)
    assert isinstance(spec, inspect.StructType)
    return {field.name: field for field in spec.fields}


def field_name(key: str) -> str:
    name = key.strip().lower().replace("-", "_")
    return _ALIASES.get(name, name)


def flag(name: str) -> str:
    return _FLAGS.get(name) or "--" + name.replace("_", "-")


@functools.cache
def option_table() -> list[dict[str, Any]]:
    """The options as plain data, from which the CLI makes its flags and the panel its form."""
    table = []
    for name, field in options().items():
        kind = bare(field.type)
        extra = getattr(field.type, "extra_json_schema", {})
        table.append(
            {
                "name": name,
                "flag": flag(name),
                "group": extra["group"],
                "help": extra["description"],
                "metavar": extra["metavar"],
                "repeats": bool(extra.get("repeats")),
                "shape": _SHAPES.get(type(kind), "text"),
                "choices": getattr(kind, "values", None),
                "default": msgspec.json.decode(msgspec.json.encode(field.default, enc_hook=str)),
            }
        )
    return table
