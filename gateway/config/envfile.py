"""The NAME=value lines of a .env file."""

import io
import logging
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from dotenv import dotenv_values
from msgspec import Struct

from cron.support.errors import Refusal

# One line, or several if a quoted value goes on. dotenv reads each, but tells no line numbers.
_STATEMENT = re.compile(
    r"""(?:[^=#\r\n]*+=[ \t]*+(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'))?[^\r\n]*+(?:\r\n?|\n)?""",
    re.DOTALL,
)
logging.getLogger("dotenv").setLevel(logging.ERROR)  # The caller words a bad line.


class Assignment(Struct, frozen=True):
    name: str
    value: str


class BadLine(Struct, frozen=True):
    """Only its number, since its text may hold a key."""

    number: int


def env_lines(text: str) -> Iterator[Assignment | BadLine]:
    number = 1
    for statement in _STATEMENT.findall(text.removeprefix("\ufeff")):
        if assignment := _assignment(statement):
            yield assignment
        elif statement.strip()[:1] not in ("", "#"):
            yield BadLine(number)
        number += len(re.findall(r"\r\n?|\n", statement))


def _assignment(statement: str) -> Assignment | None:
    found = dotenv_values(stream=io.StringIO(statement), interpolate=False).items()
    return next((Assignment(name, value) for name, value in found if value is not None), None)


def parse_dotenv(text: str, path: Path) -> dict[str, str]:
    values = {}
    for line in env_lines(text):
        if isinstance(line, BadLine):
            fix = "write it as NAME=value, and close any quotes"
            raise Refusal(f"{path}, line {line.number}: {fix}.")
        values[line.name] = line.value
    return values


def without_variables(text: str, names: Collection[str]) -> str:
    """The other lines stay as they were typed."""
    read = ((statement, _assignment(statement)) for statement in _STATEMENT.findall(text))
    return "".join(statement for statement, each in read if not each or each.name not in names)


def format_dotenv(values: Mapping[str, str]) -> str:
    return "".join(f"{name}={_quoted(value)}\n" for name, value in values.items())


def _quoted(value: str) -> str:
    if re.fullmatch(r"[^\s#'\"]+", value):
        return value
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
    return f'"{value.translate(str.maketrans(escapes))}"'
