"""The tables of job options and config keys."""

import ast
import json
from inspect import getsource
from itertools import pairwise

from msgspec import inspect

from cron.definition.options import option_table, options
from cron.definition.validate import bare, type_of
from gateway.config.settings import Config
from tests.manual.markdown import code, either, prose, sentence, table

# A bound above this only guards against nonsense.
_LARGEST_USEFUL = 100_000_000


def option_group(group):
    rows = []
    for option in option_table():
        if option["group"] == group:
            value = option["metavar"] or "|".join(option["choices"] or ())
            repeats = " …" * (option["shape"] == "list" or option["repeats"])
            default = option["default"]
            rows.append(
                (
                    code(f"{option['flag']} {value}".strip()) + repeats,
                    "on" if default is True else code(default) if default else "",
                    sentence(option["help"]) + _bound(options()[option["name"]].type),
                )
            )
    return table(("Flag", "Default", "Meaning"), rows)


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
            meaning = prose(meanings[field.name]) + _choices(field.type) + _bound(field.type)
            rows.append((code(field.name), _default(field), meaning))
    return table(("Key", "Default", "Meaning"), rows)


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


def _choices(kind):
    kind = bare(kind)
    return f" One of {either(kind.values)}." if isinstance(kind, inspect.LiteralType) else ""


def _bound(kind):
    most = getattr(bare(kind), "le", None)
    return f" At most {most:,.0f}." if most and most <= _LARGEST_USEFUL else ""
