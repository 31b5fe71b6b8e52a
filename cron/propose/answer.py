"""A model's answer to the set-up request, and the options that it comes to.

The source's text is in the request, and may try to steer it. So the answer can only pick one of
the readings offered, and say which of its changes count. It names no URL, selector or tool.
"""

from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from cron.definition.mutes import KINDS
from cron.propose.options import Options
from cron.propose.views import Reading
from cron.support.errors import Refusal
from cron.support.text import one_line

_TEXT, _NAMES = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
_PROPERTIES: dict[str, Any] = {
    "list": {"type": "integer"},
    "key": _NAMES,
    "when": _TEXT,
    "on": {"type": "array", "items": {"type": "string", "enum": list(KINDS)}},
    "watch": _NAMES,
    "ignore": _NAMES,
    "once": {"type": "boolean"},
    "later_only": {"type": "boolean"},
    **dict.fromkeys(("for", "clear_when", "locale", "if", "cannot"), _TEXT),
    "max_reports": {"type": "integer"},
}
SCHEMA, STOPPING_SCHEMA = (
    {"type": "object", "properties": each, "required": list(each), "additionalProperties": False}
    for each in (_PROPERTIES, {"max_reports": _PROPERTIES["max_reports"]})
)


class _Answer(Struct, frozen=True):
    """Any other key is ignored."""

    list: int
    key: tuple[str, ...] | None = None
    when: str | None = None
    on: tuple[Literal["added", "changed", "removed"], ...] | None = None
    watch: tuple[str, ...] | None = None
    ignore: tuple[str, ...] | None = None
    once: bool | None = None
    later_only: bool | None = None
    when_for: str | None = field(default=None, name="for")
    clear_when: str | None = None
    locale: str | None = None
    screen_if: str | None = field(default=None, name="if")
    cannot: str | None = None
    max_reports: int | None = None


class Choice(Struct, frozen=True):
    """`fields` select the reading, and say which of its changes count."""

    reading: Reading
    fields: Options
    # The part of the wish that they take no account of.
    uncovered: str


def read_answer(reply: str, readings: list[Reading]) -> Choice:
    """Raises Refusal. The fields have yet to be validated, and tried on the sample."""
    try:
        answer = msgspec.json.decode(reply, type=_Answer, strict=False)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise Refusal(f"It is not JSON that fits the schema: {error}.") from None
    if not 1 <= answer.list <= len(readings):
        raise Refusal(f"list must be from 1 to {len(readings)}.")
    reading, when = readings[answer.list - 1], (answer.when or "").strip()
    on = [kind for kind in KINDS if kind in (answer.on or ())]
    if reading.role == "figure" and not when:  # It only ever changes, unless it is lost.
        on = []
    fields: Options = {
        "when": when,
        "clear_when": when and (answer.clear_when or "").strip(),
        "when_for": when and (answer.when_for or "").strip(),
        "monitor_on": on if reading.has_items or when else [],
        "once": bool(answer.once and (reading.has_items or when)),
        "first_run": when and answer.later_only and "record",
        "locale": when and (answer.locale or "").strip(),
        "screen_if": one_line(answer.screen_if or "", 500),
        "max_reports": answer.max_reports,
    }
    if reading.has_items and reading.role != "figure":
        fields |= _of_items(answer, reading, has_changes="changed" in on or not (on or when))
    fields = {name: value for name, value in fields.items() if value}
    return Choice(reading, reading.fields | fields, one_line(answer.cannot or "", 300))


def reports_in(reply: str) -> int:
    """The answer to the request about stopping. 0 is no limit."""
    with suppress(msgspec.MsgspecError, RecursionError):
        most = msgspec.json.decode(reply, type=dict[str, Any]).get("max_reports")
        return most if type(most) is int and most > 0 else 0
    return 0


def _of_items(answer: _Answer, reading: Reading, *, has_changes: bool) -> Options:
    key = [] if [*(answer.key or ())] == reading.key == ["key"] else [*(answer.key or ())]
    # Without a key, what is ignored is also left out of what identifies an item.
    ignored = [*(answer.ignore or ())] if has_changes or not (key or reading.key) else []
    return {
        "monitor_id": key,
        "monitor_watch": [*dict.fromkeys(answer.watch or ())] if has_changes else [],
        "mute": [f"field:{name}" for name in dict.fromkeys(ignored)],
    }
