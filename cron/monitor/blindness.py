"""Whether a monitor still sees its source. A watch that has gone blind must not look quiet."""

import json
import re
from collections.abc import Callable, Sequence

from cron.formats import Document, FilterError
from cron.formats.walls import CHALLENGE, LOGIN, may_be_wall, new_wall
from cron.monitor.rules import Rules
from cron.records.doubt import Doubt
from cron.records.memory import MonitorState
from cron.support.text import one_line
from cron.support.urls import redirect_note

# A text or a list of this size is not believed at once when it suddenly has nothing.
LONG_LINES, LONG_CHARACTERS = 10, 1000
_NO_VALUE = re.compile(r'"[^"\n]*":|[\[\]{},\s]|null|""')
_NO_GUESSING = "If that is what you mean to watch, set --monitor-require ''."
_CURES = {
    LOGIN: "Sign in with a browser, and give its cookies with --monitor-cookies.",
    CHALLENGE: "Check it less often, try --monitor-render, or watch the site's feed or API.",
}
_SOME_PAGE = Document(b"(unknown)")


def unless_blind(
    rules: Rules, state: MonitorState, look: list[Document], last: Callable[[], Sequence[Document]]
) -> tuple[list[Document], list[Doubt]]:
    """The look, with an error in place of each document that is not the real thing.

    Raises FilterError if that is all of them.
    """
    checked, doubts = [], []
    was_login = any(doubt.code == "login" for doubt in state.doubts)
    for document in look:
        asked = document.origin or rules.spec.first_url
        if not document.error and _is_suspect(rules, document, asked):
            before = _earlier(document, state, last())
            if problem := _why_blind(rules, document, before, asked):
                # For a lone URL, the tick's error says where it was redirected to.
                error = f"{problem}{redirect_note(document.origin, document.url)}"
                document = Document(b"", origin=document.origin, error=error)
            elif (was_login or not before) and rules.spec.monitor_require is None:
                wall = new_wall(document, None, asked)
                doubts += [Doubt("login")] if wall and wall.kind == LOGIN and wall.certain else []
        checked.append(document)
    if checked and all(document.error for document in checked):
        named = (f"{d.origin}: " * bool(d.origin) + str(d.error) for d in checked[:10])
        raise FilterError("\n".join(dict.fromkeys(named)))
    return checked, doubts[:1]


def has_emptied(previous: str, current: str) -> bool:
    is_long = len(previous) >= LONG_CHARACTERS or previous.count("\n") + 1 >= LONG_LINES
    return is_long and has_nothing(current) and not has_nothing(previous)


def has_nothing(text: str) -> bool:
    """No text, or JSON with no value in it."""
    return len(text) < LONG_CHARACTERS and not _NO_VALUE.sub("", text)


def _is_suspect(rules: Rules, document: Document, asked: str) -> bool:
    """Quick enough for every look."""
    spec = rules.spec
    if spec.monitor_require is not None:
        return bool(spec.monitor_require) and spec.monitor_require.encode() not in document.raw
    has_errors = bool(spec.monitor_body) and b'"errors"' in document.raw
    return bool(asked) and (_is_empty(document) or has_errors or may_be_wall(document, asked))


def _why_blind(rules: Rules, document: Document, before: Document | None, asked: str) -> str | None:
    """The cause and the cure."""
    if required := rules.spec.monitor_require:
        if rules.reader.has_text(document, required):
            return None
        wall = new_wall(document, None, asked)
        cure = f"It is {wall.kind}. {_CURES[wall.kind]}" if wall else "Check what it gives now."
        return (
            f"The source lacks {one_line(required, 80)!r}, which --monitor-require asks for. {cure}"
        )
    if _is_empty(document):
        is_new = before is not None and not _is_empty(before)
        cure = f"It may be busy, or want a login. {_NO_GUESSING}"
        return f"The URL gave an empty answer where it had a page. {cure}" if is_new else None
    if rules.spec.monitor_body and (problem := _graphql_error(document)):
        return f"The API gave no data, and the error {problem!r}. Check its token and the query."
    wall = new_wall(document, before, asked)
    if not wall or (before is None and not (wall.kind == CHALLENGE and wall.certain)):
        return None
    return f"The URL gives {wall.kind} in place of the page. {_CURES[wall.kind]} {_NO_GUESSING}"


def _is_empty(document: Document) -> bool:
    return not document.raw or document.raw.isspace()


def _earlier(document: Document, state: MonitorState, last: Sequence[Document]) -> Document | None:
    """What the same URL gave at the last look. One that was not read then had been a page."""
    if any(d.code == "part_unread" and d.about == document.origin for d in state.doubts):
        return _SOME_PAGE
    return next((part for part in last if part.origin == document.origin), None)


def _graphql_error(document: Document) -> str | None:
    """GraphQL answers 200 to an expired token."""
    try:
        answer = json.loads(document.raw)
        data = answer.get("data") or {}
        has_data = answer.keys() - {"data", "errors", "extensions"} or any(data.values())
        return None if has_data else one_line(str(answer["errors"][0]["message"]))
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return None
