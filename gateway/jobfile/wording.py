"""Refusals reworded for a jobs file: they name its keys, where the checks name flags."""

import re

from cron.definition.options import field_name, options
from cron.support.errors import Refusal
from cron.support.text import one_line

_FLAG = re.compile(r"(?<![\w'-])--([a-z][a-z-]*)")


def job_refusal(name: str | None, key: str | None, problem: object) -> Refusal:
    table = "[defaults]" if name is None else f"Job '{one_line(name, 80)}'"
    return Refusal(f"{table}{f', {key}' if key else ''}: {problem}", field=key)


def in_file_words(text: str) -> str:
    """`--monitor-url` becomes `monitor_url`, except in a quoted command."""

    def key(match: re.Match[str]) -> str:
        name, is_quoted = field_name(match[1]), text.count("`", 0, match.start()) % 2
        return name if name in options() and not is_quoted else match[0]

    return _FLAG.sub(key, text)


def reworded(name: str, refusal: Refusal) -> Refusal:
    """A refusal from the usual checks, under its job and key, with the key said only once."""
    text = in_file_words(str(refusal))
    return job_refusal(name, refusal.field, text.removeprefix(f"{refusal.field}: "))
