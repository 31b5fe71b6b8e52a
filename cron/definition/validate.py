"""Untyped input to typed records, with errors that name the key and suggest a fix."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from cron.support.errors import Refusal, did_you_mean
from cron.support.notice import led
from cron.support.text import one_line
from cron.support.units import Duration

Record = TypeVar("Record")

_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(
    ("false", "no", "off"), False
)
_TYPE_WORDS = {
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
    "`null`": "nothing",
}
# Values that need no tidying, each with its field's type. A job file has thousands.
_AS_TYPED = {(str, inspect.StrType), (str, inspect.UnionType), (bool, inspect.BoolType)}

type_of: Callable[[Any], inspect.Type] = functools.cache(inspect.type_info)


def convert(data: object, record_type: type[Record], label: Callable[[str], str] = str) -> Record:
    """Forgives letter case in keys and choices, and `-` for `_`. `label` words a key's path."""
    tidy = _tidied(data, type_of(record_type), "", label)
    try:
        return msgspec.convert(tidy, record_type, strict=False)
    except msgspec.ValidationError as error:
        raise Refusal(_plain(error)) from None


def bare(kind: inspect.Type) -> inspect.Type:
    """The type without its description and its `| None`."""
    if isinstance(kind, inspect.Metadata):
        return bare(kind.type)
    if isinstance(kind, inspect.UnionType):
        kinds = [each for each in kind.types if not isinstance(each, inspect.NoneType)]
        return bare(kinds[0]) if len(kinds) == 1 else kind
    return kind


def _tidied(value: Any, kind: inspect.Type, path: str, label: Callable[[str], str]) -> Any:
    kind, dot = bare(kind), f"{path}." if path else ""
    if isinstance(kind, inspect.UnionType) and isinstance(value, list | tuple):  # One, or several.
        kind = next((each for each in kind.types if isinstance(each, inspect.VarTupleType)), kind)
    if isinstance(kind, inspect.StructType) and isinstance(value, Mapping):
        return _record(value, kind, dot, label)
    if isinstance(kind, inspect.DictType) and isinstance(value, Mapping):
        return {k: _tidied(v, kind.value_type, f"{dot}{k}", label) for k, v in value.items()}
    if isinstance(kind, inspect.VarTupleType | inspect.ListType) and value is not None:
        items = value if isinstance(value, list | tuple) else [value]
        if isinstance(value, str) and isinstance(kind.item_type, inspect.CustomType):
            items = [item for item in value.split(",") if item.strip().lower() not in ("", "none")]
        if kind.max_length and len(items) > kind.max_length:
            raise Refusal(label(path) + f" takes at most {kind.max_length} values.", field=path)
        return [_tidied(item, kind.item_type, path, label) for item in items]
    try:
        return None if value is None else _scalar(value, kind)
    except Refusal as refusal:
        raise Refusal(led(label(path), refusal), field=path) from None


@functools.cache
def _fields(record_type: type) -> tuple[dict[str, inspect.Type], list[str]]:
    """Each field's bare type, and the names of those that are required."""
    kind = type_of(record_type)
    assert isinstance(kind, inspect.StructType)
    types = {field.name: bare(field.type) for field in kind.fields}
    return types, [field.name for field in kind.fields if field.required]


def _record(
    given: Mapping[Any, Any], kind: inspect.StructType, dot: str, label: Callable[[str], str]
) -> object:
    (fields, required), values = _fields(kind.cls), {}
    for key, value in given.items():
        name = key if key in fields else str(key).strip().lower().replace("-", "_")
        if name not in fields:
            hint = did_you_mean(name, fields) or f" The keys are: {', '.join(fields) or 'none'}."
            raise Refusal(f"Unknown key '{one_line(dot + str(key), 100)}'.{hint}", field=dot + name)
        if name in values:
            raise Refusal(
                label(dot + name) + " is given twice, in two spellings. Keep one.", field=dot + name
            )
        if (type(value), type(fields[name])) in _AS_TYPED and str(value).isprintable():
            values[name] = value
        else:
            values[name] = _tidied(value, fields[name], dot + name, label)
    if missing := [name for name in required if name not in values]:
        raise Refusal(label(dot + missing[0]) + " is required.", field=dot + missing[0])
    try:
        return msgspec.convert(values, kind.cls, strict=False, dec_hook=lambda _, value: value)
    except msgspec.ValidationError as error:
        where = re.search(r" - at `\$\.(\w+)", str(error))
        path = dot + where[1] if where else dot.rstrip(".")
        raise Refusal(led(label(path), _plain(error)), field=path or None) from None


def _scalar(value: Any, kind: inspect.Type) -> Any:
    if isinstance(kind, inspect.CustomType) and kind.cls is Duration:
        if (duration := Duration.parse(value)) <= 0:
            raise Refusal("it must be longer than 0s.")
        return duration
    if not isinstance(value, str):
        is_number = type(value) is int and isinstance(kind, inspect.StrType)
        return str(value) if is_number else value
    if "\0" in value or (not value.isascii() and re.search("[\ud800-\udfff]", value)):
        raise Refusal("it holds a NUL, or bytes that are not UTF-8. Remove them.")
    word = value.strip().lower()
    if isinstance(kind, inspect.LiteralType):
        choices = [str(choice) for choice in kind.values]
        if word not in choices:
            hint = did_you_mean(word, choices)
            raise Refusal(f"'{one_line(value, 60)}' is not one of {', '.join(choices)}.{hint}")
        return word
    if isinstance(kind, inspect.BoolType):
        return _BOOLEANS.get(word, word)
    if isinstance(kind, inspect.IntType | inspect.FloatType):
        number = re.sub(r"^\$|_|(?<=[1-9]),(?=\d{3}\b)|(?<=\d0),(?=\d{3}\b)|^0+(?=\d)", "", word)
        is_whole, number = isinstance(kind, inspect.IntType), re.sub(r"^\.", "0.", number)
        if not re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", number) or (is_whole and float(number) % 1):
            what = "a whole number" if is_whole else "a number"
            raise Refusal(f"'{one_line(value, 60)}' is not {what}.")
        return number
    return value


def _plain(error: msgspec.ValidationError) -> str:
    text = str(error).split(" - at `")[0].replace(" | null`", "`")
    for jargon, words in _TYPE_WORDS.items():
        text = text.replace(jargon, words)
    return f"{text[0].lower()}{text[1:].replace(', got ', ', but got ')}."
