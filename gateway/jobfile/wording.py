"""Refusals reworded for a jobs file: they name its keys, where the checks name flags."""

import re

from cron.definition.declare import flag
from cron.definition.options import options
from cron.support.errors import Refusal
from cron.support.text import one_line

_QUOTE_OR_FLAG = re.compile(r"`[^`\n]*`|“[^”\n]*”|(?<!\w)'[^'\n]*'(?!\w)|(?<![\w'-])--[a-z-]+")
_KEYS = {flag(name): name for name in options()}


def job_refusal(name: str | None, key: str | None, problem: object) -> Refusal:
    table = "[defaults]" if name is None else f"Job '{one_line(name, 80)}'"
    return Refusal(f"{table}{f', {key}' if key else ''}: {problem}", field=key)


def in_file_words(text: str) -> str:
    """`--monitor-url` becomes `monitor_url`, except in a quoted command or a user's quoted text."""
    return _QUOTE_OR_FLAG.sub(lambda found: _KEYS.get(found[0], found[0]), text)


def reworded(name: str, refusal: Refusal) -> Refusal:
    """A refusal from the usual checks, under its job and key, with the key said only once."""
    text = in_file_words(str(refusal))
    return job_refusal(name, refusal.field, text.removeprefix(f"{refusal.field}: "))
