"""A part of a JSON body, written one way only: sorted keys, and one value per line."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from cron.definition.declare import Declared, Text, named, option
from cron.formats import SIGNED, Clues, Document, FilterError, Format, Table, View
from cron.formats.charset import KEEP_BYTES, declared_charset, decode_body
from cron.formats.renames import json_options
from cron.records.item import Item
from cron.support.errors import Refusal
from cron.support.text import one_line

MAX_DEPTH = 100

# Perhaps half of a surrogate pair. The NULs are there in UTF-16.
_SURROGATE = re.compile(rb"\\\0*u\0*[dD]")
_scalar = json.JSONEncoder(ensure_ascii=False).encode


class Json(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_json: Annotated[
            Text | None, option("filter", "keep this JMESPath of a JSON body; '@' is all", "EXPR")
        ] = None

    options: Options
    KIND, WHOLE, MAY_BE_EMPTY = "json", {"monitor_json": "@"}, True
    FOR_LESS = "Select less with {--monitor-json}, or ask the source for less"

    @classmethod
    def fit(cls, clues: Clues) -> float:
        """Just under SIGNED, as some formats are written in JSON."""
        if clues.text.startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                json.loads(clues.text)
                return SIGNED - 0.5
        return 0

    def check(self) -> None:
        check_path(self.options.monitor_json or "@")

    def text(self, document: Document) -> View:
        value = select(document.raw, document.content_type, self.options.monitor_json or "@")
        blank = self.filters.blank
        # Items are ordered as they read once blanked, or the noise would shuffle them.
        return View(blank(canonical(value, blank if self.filters.sort else None)))

    def table(self, document: Document) -> Table:
        items = _items(self._selected(document))
        return Table(items, is_lone_value=len(items) == 1 and items[0].key == "value")

    def whole(self, document: Document) -> Table:
        return Table([Item({"value": self._selected(document)})])

    def _selected(self, document: Document) -> Any:
        value = select(document.raw, document.content_type, self.options.monitor_json or "@")
        if _SURROGATE.search(document.raw) or b"NaN" in document.raw or b"Infinity" in document.raw:
            value = storable(value)
        return self.filters.blank_values(value)


def _items(value: Any) -> list[Item]:
    """An array's elements. An object gives a list for each of its arrays, and one other item."""
    if value is None or isinstance(value, list):  # Many APIs give null for an empty list.
        return _elements(value or [], "")
    if not isinstance(value, dict):
        return [Item({"value": value}, key="value")]
    objects = {name: inner for name, inner in value.items() if isinstance(inner, dict)}
    # Among several objects, a null is one that is missing.
    nulls = sum(inner is None for inner in value.values()) if len(objects) > 1 else 0
    if len(objects) + nulls == len(value):
        return [Item(inner, key=name) for name, inner in objects.items()]
    lists = {name: inner for name, inner in value.items() if isinstance(inner, list)}
    found = [item for name, inner in lists.items() for item in _elements(inner, name)]
    # Beside lists, a null is one that is missing.
    rest = {n: v for n, v in value.items() if n not in lists and not (lists and v is None)}
    return [*found, Item(rest, key="value")] if rest else found


def _elements(values: list[Any], name: str) -> list[Item]:
    return [Item(value if type(value) is dict else {"value": value}, name) for value in values]


def storable(value: Any) -> Any:
    """NaN and the infinities become words, and half of a surrogate pair a question mark."""
    text = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    return json.loads(text, parse_constant=str)


def check_path(path: str, option: str = "monitor_json") -> None:
    import jmespath

    try:
        nodes: list[Any] = [jmespath.compile(path).parsed]
    except (ValueError, RecursionError) as error:
        if quoted := _with_keys_quoted(path):
            raise Refusal(
                named(option)
                + f" {path!r} has a key that JMESPath needs in double quotes. Write '{quoted}'."
            ) from None
        raise Refusal(
            named(option) + f" {path!r} is not JMESPath ({one_line(str(error).splitlines()[0])}). "
            "Write it like 'items[].name', with no leading '.' or '$'; '@' is the whole body."
        ) from None
    functions = json_options().custom_functions.FUNCTION_TABLE
    while nodes:  # the library would notice an unknown function only on a tick
        node = nodes.pop()
        if node["type"] == "function_expression" and node["value"] not in functions:
            raise Refusal(named(option) + f" {path!r}: JMESPath has no function {node['value']}().")
        nodes += [child for child in node["children"] if isinstance(child, dict)]


def _with_keys_quoted(path: str) -> str | None:
    """The path with quotes around keys such as `door-state` or `@id`, if that makes it valid."""
    import jmespath

    def quote(word: re.Match[str]) -> str:
        key = word["key"] or ""
        is_plain = key in ("", "@", "$") or (key.isascii() and key.isidentifier())
        return word[0] if is_plain else f'"{key}"'

    # Literals, indexes and slices are passed over.
    words = r"""'[^']*'|"[^"]*"|`[^`]*`|\[[-\d:]+\]|(?P<key>[\w@$#/-]+)"""
    try:
        jmespath.compile(quoted := re.sub(words, quote, path))
    except (ValueError, RecursionError):
        return None
    return quoted


def json_source(raw: bytes, content_type: str | None) -> str:
    if declared_charset(content_type):
        return decode_body(raw, content_type)
    return raw.decode(json.detect_encoding(raw), KEEP_BYTES)


def select(raw: bytes, content_type: str | None, path: str) -> Any:
    import jmespath

    search = partial(jmespath.search, path, options=json_options())
    try:
        data = json.loads(json_source(raw, content_type))
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        start = one_line(decode_body(raw[:200], content_type), 60)
        raise FilterError.of(
            "{--monitor-json} needs JSON, but the body starts {!r} ({}).", start, error
        ) from None
    try:
        value = search(data)
        # A null that is really in the body is a value; it survives the swap.
        missing = _all_null(value) and _all_null(search(_without_nulls(data)))
    except RecursionError:
        raise _too_deep() from None
    except (ValueError, TypeError, ArithmeticError) as error:
        raise FilterError.of(
            "{--monitor-json} {!r} does not fit the body: {}", path, one_line(str(error))
        ) from None
    if missing:
        raise FilterError.of(
            "The path {!r} matches nothing. The JSON may have changed its shape; check it, and "
            "edit {--monitor-json}.",
            path,
        )
    return value


def canonical(value: Any, order: Callable[[str], str] | None = None) -> str:
    """With `order`, arrays are sorted by what it makes of each item's text."""
    # JSON may escape half of a surrogate pair, which no encoding can hold.
    return _write(value, "", order).encode(errors="backslashreplace").decode()


def _write(value: Any, indent: str, order: Callable[[str], str] | None) -> str:
    if type(value) is int:  # the commonest value, and the encoder's slowest
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if not value or not isinstance(value, dict | list):
        return _scalar(value)
    if len(indent) >= 2 * MAX_DEPTH:
        raise _too_deep()
    inner = indent + "  "
    if isinstance(value, dict):
        rows = [f"{inner}{_scalar(k)}: {_write(value[k], inner, order)}" for k in sorted(value)]
        return "{\n" + ",\n".join(rows) + f"\n{indent}}}"
    rows = [inner + _write(item, inner, order) for item in value]
    if order:
        rows.sort(key=order)
    return "[\n" + ",\n".join(rows) + f"\n{indent}]"


def _all_null(value: Any) -> bool:
    """Null, or a selection such as `{a: a, b: b}` that holds nothing else."""
    if value and isinstance(value, dict | list):
        return all(item is None for item in (value.values() if isinstance(value, dict) else value))
    return value is None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    return False if value is None else value


def _too_deep() -> FilterError:
    return FilterError.of(
        "The JSON nests more than {} levels deep. Watch it without {--monitor-json}.", MAX_DEPTH
    )
