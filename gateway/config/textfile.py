"""Reading a file that a user typed."""

import re
import tomllib
from pathlib import Path
from typing import Any, BinaryIO

from cron.support.errors import Refusal
from cron.support.units import MIB

# A pattern in the line at fault, and what it means. The line is never quoted: it may hold a key.
_LIKELY_CAUSES = (
    (r"^\s*```", "Remove the ``` lines around the text."),
    (r"\r.", "Its lines end in CR alone. Save it with LF or CRLF."),
    (r"[\xa0\u2000-\u200b\u202f\u3000\ufeff]", "That line has an invisible or non-breaking space."),
    (r"[“”‘’]", 'Use straight quotes, as in "5m".'),
    (r'"[^"]*\\[^"\\nt]', "Put text that has backslashes in single quotes, as in '\\d+'."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true or false in lower case."),
    (r"^\s*\[", 'A name with spaces or accents needs quotes, as in [jobs."my job"].'),
    (r"^\s*[\w-]+\s*:", "Write key = value, not key: value."),
    (r"", 'Text needs quotes at both ends, as in "5m".'),
)


def read_typed(file: BinaryIO, name: object, limit: int) -> str:
    raw = file.read(limit + 1)
    if len(raw) > limit:
        raise Refusal(f"{name} is larger than the limit of {limit // MIB} MiB.")
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeError:
        raise Refusal(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise Refusal(f"{name} holds NUL bytes, as UTF-16 does. Save it as UTF-8.")
    return text


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"not valid TOML: {error}. {_likely_cause(text, str(error))}") from None
    except (RecursionError, ValueError):
        raise Refusal("not valid TOML: a value is too long, or nested too deeply.") from None


def _likely_cause(text: str, error: str) -> str:
    if error.startswith(("Cannot declare", "Cannot overwrite", "Duplicate")):
        return "Each table and key may appear only once: merge the two."
    at = re.search(r"at line (\d+)", error)
    line = text.rstrip().rpartition("\n")[2] if not at else text.split("\n")[int(at[1]) - 1]
    return next(cause for sign, cause in _LIKELY_CAUSES if re.search(sign, line[:1000]))


def not_yaml(path: Path, error: Exception, fix: str) -> Refusal:
    """Without the parser's own words, which quote the line."""
    mark = getattr(error, "problem_mark", None)
    return Refusal(f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML. {fix}")


def read_text(path: Path, limit: int = MIB) -> str:
    """A file that a user typed. One that is absent is empty."""
    try:
        with path.open("rb") as file:
            return read_typed(file, path, limit)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
