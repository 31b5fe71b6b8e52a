"""The lists of job options and config keys."""

import ast
import json
from inspect import getsource
from itertools import pairwise
from typing import Literal, get_args, get_origin, get_type_hints

from msgspec import inspect

from cron.definition.options import option_table, options
from cron.definition.settings import CronSettings
from cron.definition.spec import JobSpec
from cron.definition.validate import bare, type_of
from cron.support.units import MIB
from gateway.config.settings import Config
from tests.manual.markdown import code, definition, either, prose, sentence

# So large a bound only guards against nonsense.
_NO_REAL_LIMIT = 1_000_000_000


def option_group(group):
    return "\n".join(_option(option) for option in option_table() if option["group"] == group)


def _option(option):
    name, default = option["name"], option["default"]
    value = option["metavar"] or "|".join(
        _choices(get_type_hints(JobSpec, include_extras=True)[name])
    )
    flag = code(f"{option['flag']} {value}".strip())
    if option["shape"] == "list" or option["repeats"]:
        flag += "…"
    # An option that shares its name with a key of [cron] follows that key.
    if name in CronSettings.__struct_fields__:
        default = f"[cron] {name}"
    meaning = sentence(prose(option["help"]))
    if most := _most(options()[name].type):
        meaning += f" At most {most // MIB} MiB." if value == "SIZE" else f" At most {most:,}."
    return definition(flag, "on" if default is True else default and code(default), meaning)


def config_tables(name="", record=None):
    """Each table's dotted name and type. The top of the file has no name."""
    record = record or type_of(Config)
    yield name, record
    for field in record.fields:
        if inner := _table_of(field):
            yield from config_tables(f"{name}.{field.name}".lstrip("."), inner)


def config_table(name=""):
    record = dict(config_tables())[name]
    meanings, rows = _docstrings(record.cls), []
    for field in record.fields:
        if name or not _table_of(field):
            assert field.name in meanings, f"Put a docstring under {record.cls}'s {field.name}."
            meaning = prose(meanings[field.name])
            if isinstance(bare(field.type), inspect.LiteralType):
                meaning += f" Takes {either(_choices(record.cls.__annotations__[field.name]))}."
            if most := _most(field.type):
                meaning += f" At most {most:,}."
            rows.append(definition(code(field.name), _default(field), meaning))
    return "\n".join(rows)


def _table_of(field):
    kind = bare(field.type)
    kind = bare(kind.value_type) if isinstance(kind, inspect.DictType) else kind
    return kind if isinstance(kind, inspect.StructType) else None


def _docstrings(cls):
    """Python keeps no field's docstring, so they are read from the source."""
    return {
        field.target.id: below.value.value
        for field, below in pairwise(ast.parse(getsource(cls)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _default(field):
    if field.required:
        return "required"
    if field.default in (None, "", (), inspect.NODEFAULT):
        return ""
    return code(_toml(field.default))


def _toml(value):
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if type(value) is float:
        return f"{value:g}"
    return json.dumps(value if isinstance(value, int) else str(value))


def _choices(annotation):
    """In the order of the declaration, which msgspec does not keep."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _most(kind):
    kind = bare(kind)
    is_bounded = isinstance(kind, inspect.IntType) and kind.le and kind.le < _NO_REAL_LIMIT
    return kind.le if is_bounded else None
