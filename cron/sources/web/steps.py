"""--monitor-step: the words of one step in the browser."""

import re
from typing import Literal, cast, get_args

from msgspec import Struct

from cron.support.errors import Refusal, did_you_mean
from cron.support.text import VARIABLE, one_line
from cron.support.units import Duration
from cron.support.urls import is_web_url

Verb = Literal["fill", "click", "select", "press", "wait", "scroll", "goto"]

LONGEST_WAIT = 60
_EXAMPLES = {
    "fill": "fill #user ${NAME}",
    "select": "select #term Spring",
    "click": "click text=Sign in",
    "press": "press Enter",
    "wait": "wait .marks",
    "goto": "goto /marks",
}
_QUOTED = r""""[^"]*"|'[^']*'"""
# A selector ends at the first space outside its quotes and brackets.
_TARGET = re.compile(rf"(?:{_QUOTED}|\[[^\]]*\]|\([^)]*\)|\\.|\S)+")
_PASSWORD = re.compile(r"passw|(?<![a-z])(?:pass|pwd?|pin)(?![a-z])", re.I)


class Step(Struct, frozen=True):
    """`text` is as the owner wrote it, and is safe to show. `value` may hold a secret."""

    text: str
    verb: Verb
    target: str = ""
    value: str = ""
    seconds: float = 0
    is_optional: bool = False

    @property
    def has_variable(self) -> bool:
        return bool(VARIABLE.search(self.text))


def names_a_password(selector: str) -> bool:
    return bool(_PASSWORD.search(selector))


def parse_step(text: str) -> Step:
    """Raises Refusal, which does not quote a value."""
    word, rest = [*text.split(maxsplit=1), "", ""][:2]
    verb, rest, value = word.lower().removesuffix("?"), rest.strip(), ""
    if verb not in (verbs := get_args(Verb)):
        hint = did_you_mean(verb, verbs) or f" The steps are {', '.join(verbs)}."
        raise Refusal(f"'{one_line(word, 30)}' is not a step.{hint}")
    if is_typed := verb in ("fill", "select"):
        target = found[0] if (found := _TARGET.match(rest)) else ""
        rest, value = target, rest[len(target) :].strip()
    if (not rest and verb != "scroll") or (is_typed and not value):
        raise Refusal(f"The step '{verb}' is not whole. Write it like '{_EXAMPLES[verb]}'.")
    step = Step(
        text.strip(),
        cast(Verb, verb),
        _unquoted(rest),
        _unquoted(value),
        _seconds(rest) if verb == "wait" else 0,
        word.endswith("?"),
    )
    _check(step)
    return step


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _seconds(text: str) -> float:
    if not text[0].isdecimal():  # No selector starts with a digit.
        return 0
    seconds = Duration.parse(text)
    if not 0 < seconds <= LONGEST_WAIT:
        raise Refusal(f"A step waits from 1ms to {LONGEST_WAIT}s. Wait for an element instead.")
    return float(seconds)


def _check(step: Step) -> None:
    if VARIABLE.search(step.target):
        raise Refusal("In a step, only the value of fill or select can hold a ${VAR}.")
    if step.verb == "fill" and names_a_password(step.target) and not step.has_variable:
        raise Refusal(
            f"A password in a step would be shown with the job. Put it in .env, and write "
            f"'fill {one_line(step.target, 60)} ${{PASSWORD}}'."
        )
    has_scheme = re.match(r"[a-z][\w+.-]*:", step.target, re.I)
    if step.verb == "goto" and has_scheme and not is_web_url(step.target):
        raise Refusal("goto takes an http:// or https:// URL, or a path such as /marks.")
