"""The two filters that every format applies: --monitor-ignore and --monitor-sort."""

import re
from typing import Any

from msgspec import Struct

from cron.support.errors import Refusal
from cron.support.text import split_lines, with_lf

_EMPTY_LINE = re.compile(r"\n[^\S\n]*(?=\n)")


class Filters(Struct, frozen=True):
    ignore: tuple[str, ...] = ()
    sort: bool = False

    def blank(self, text: str) -> str:
        """The text less what --monitor-ignore matches."""
        return blank(self.ignore, text)

    def blank_values(self, value: Any) -> Any:
        """The same for each text inside an item's fields."""
        if not self.ignore:
            return value
        if isinstance(value, dict):
            return {name: self.blank_values(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.blank_values(inner) for inner in value]
        return self.blank(value).strip() if isinstance(value, str) else value

    def tidy(self, text: str) -> str:
        """For a format whose result is lines: blanked, and sorted if --monitor-sort asks."""
        text = self.blank(text)
        return "\n".join(sorted(split_lines(text))) if self.sort else text


def blank(patterns: tuple[str, ...], text: str) -> str:
    """Remove each pattern's matches in turn. Empty lines go too, so whole lines can be ignored."""
    if not patterns:
        return text
    text = with_lf(text)
    for pattern in patterns:
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    if "\n" not in text:
        return text if text.strip() else ""
    return _EMPTY_LINE.sub("", f"\n{text}\n")[1:-1]  # A list of its lines would take far more.


def check_pattern(pattern: str) -> None:
    try:
        re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise Refusal.of(
            "{--monitor-ignore} '{}' is not a regular expression: {}. To match a sign such as ( "
            "or * itself, put a backslash before it.",
            pattern,
            error,
        ) from None
    if re.fullmatch(r"(\(\?s\))?\^?\.[*+]\$?", pattern):
        raise Refusal.of(
            "{--monitor-ignore} '{}' hides everything, so the job would never wake. Match only "
            "the noise, as in 'Updated .*'.",
            pattern,
        )
