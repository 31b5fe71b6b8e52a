"""The NAME=value lines of a .env file."""

import io
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from dotenv.parser import parse_stream
from msgspec import Struct

from cron.support.errors import Refusal


class Assignment(Struct, frozen=True):
    name: str
    value: str


class BadLine(Struct, frozen=True):
    """Only its number, since its text may hold a key."""

    number: int


def env_lines(text: str) -> Iterator[Assignment | BadLine]:
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or (binding.key and binding.value is None):
            # The parser counts from the blank lines above it.
            raw = binding.original.string
            yield BadLine(binding.original.line + raw[: -len(raw.lstrip())].count("\n"))
        elif binding.key:
            yield Assignment(binding.key, binding.value or "")


def parse_dotenv(text: str, path: Path) -> dict[str, str]:
    values = {}
    for line in env_lines(text):
        if isinstance(line, BadLine):
            fix = "write it as NAME=value, and close any quotes"
            raise Refusal(f"{path}, line {line.number}: {fix}.")
        values[line.name] = line.value
    return values


def without_variables(text: str, names: Collection[str]) -> str:
    """The other lines stay as they were typed, as do the empty ones above a removed one."""
    kept = []
    for binding in parse_stream(io.StringIO(text)):
        raw = binding.original.string
        kept.append(raw[: -len(raw.lstrip())].rstrip(" \t") if binding.key in names else raw)
    return "".join(kept)


def format_dotenv(values: Mapping[str, str]) -> str:
    return "".join(f"{name}={_quoted(value)}\n" for name, value in values.items())


def _quoted(value: str) -> str:
    if re.fullmatch(r"[^\s#'\"]+", value):
        return value
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
    return f'"{value.translate(str.maketrans(escapes))}"'
