"""Whether a monitor still sees its source. A watch that has gone blind must not look quiet."""

import json
import re

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.formats.bundle import documents
from cron.formats.reader import Reader
from cron.gates.walls import CHALLENGE, LOGIN, may_be_wall, new_wall
from cron.records.look import MonitorVerdict
from cron.records.memory import Snapshot, Watch
from cron.support.memory.compression import decompress
from cron.support.text import one_line

# A text or a list of this size is not believed at once when it suddenly has nothing.
LONG_LINES, LONG_CHARACTERS = 10, 1000
_NO_VALUE = re.compile(r'"[^"\n]*":|[\[\]{},\s]|null|""')
_NO_GUESSING = "If that is what you mean to watch, set --monitor-require ''."
_CURES = {
    LOGIN: "Sign in with a browser, and give its cookies with --monitor-cookies.",
    CHALLENGE: "Check it less often, try --monitor-render, or watch the site's feed or API.",
}
DOUBT = "the source suddenly has nothing, which is believed only if the next look agrees"
FIRST_LOOK_AT_LOGIN = f"The page seems to be {LOGIN}. {_CURES[LOGIN]}"


def is_suspect(spec: JobSpec, document: Document, asked: str) -> bool:
    """Whether `why_blind` need be asked. Quick enough for every look."""
    if spec.monitor_require is not None:
        return bool(spec.monitor_require) and spec.monitor_require.encode() not in document.raw
    has_errors = bool(spec.monitor_body) and b'"errors"' in document.raw
    return bool(asked) and (_is_empty(document) or has_errors or may_be_wall(document, asked))


def why_blind(
    spec: JobSpec, document: Document, asked: str, seen: Snapshot | None, deflated: bytes | None
) -> str | None:
    """The cause and the cure, or FIRST_LOOK_AT_LOGIN, which is only a warning. Runs in a worker.

    `seen` and `deflated` are the baseline, if there is one.
    """
    if required := spec.monitor_require:
        if Reader(spec).has_text(document, required):
            return None
        wall = new_wall(document, None, asked)
        cure = f"It is {wall.kind}. {_CURES[wall.kind]}" if wall else "Check what it gives now."
        return (
            f"The source lacks {one_line(required, 80)!r}, which --monitor-require asks for. {cure}"
        )
    before = _earlier(document, seen, deflated)
    if _is_empty(document):
        is_new = before is not None and not _is_empty(before)
        cure = f"It may be busy, or want a login. {_NO_GUESSING}"
        return f"The URL gave an empty answer where it had a page. {cure}" if is_new else None
    if spec.monitor_body and (problem := _graphql_error(document)):
        return f"The API gave no data, and the error {problem!r}. Check its token and the query."
    if not (wall := new_wall(document, before, asked)):
        return None
    if before is None and not (wall.kind == CHALLENGE and wall.certain):
        return FIRST_LOOK_AT_LOGIN if wall.kind == LOGIN and wall.certain else None
    return f"The URL gives {wall.kind} in place of the page. {_CURES[wall.kind]} {_NO_GUESSING}"


def has_nothing(text: str) -> bool:
    """No text, or JSON with no value in it."""
    return len(text) < LONG_CHARACTERS and not _NO_VALUE.sub("", text)


def has_emptied(previous: str, current: str) -> bool:
    is_long = len(previous) >= LONG_CHARACTERS or len(previous.splitlines()) >= LONG_LINES
    return is_long and has_nothing(current) and not has_nothing(previous)


def needs_second_look(spec: JobSpec, before: Watch) -> bool:
    """Whether a source that has emptied is doubted. --settle waits for a second look already."""
    return not (before.doubted or spec.settle or spec.monitor_require == "")


def doubt(before: Watch) -> MonitorVerdict:
    """The verdict on the first look that has nothing. The baseline stays."""
    return MonitorVerdict("same", replace(before, doubted=True), DOUBT)


def keeps_nothing(spec: JobSpec) -> str:
    """The warning, on a run and in `doctor`."""
    if not spec.monitor_url or spec.monitor_render or not (spec.monitor_css or spec.monitor_text):
        cure = "Try its filters with `wakegate cron test`"
    else:
        cure = "If the page needs JavaScript, add --monitor-render"
    return (
        "The monitor keeps nothing of its source, so it may be blind. "
        f"{cure}; if nothing is right, set --monitor-require ''."
    )


def _is_empty(document: Document) -> bool:
    return not document.raw or document.raw.isspace()


def _earlier(document: Document, seen: Snapshot | None, deflated: bytes | None) -> Document | None:
    """What the same URL gave at the last look that could read it."""
    if not (seen and deflated):
        return None
    parts = documents(decompress(deflated), seen.content_type, seen.url)
    own = next((part for part in parts if part.origin == document.origin), None)
    # A part that failed has no body. It was blind then, or unreachable, and so had been a page.
    return Document(b"(unknown)") if own and own.error else own


def _graphql_error(document: Document) -> str | None:
    """GraphQL answers 200 to an expired token."""
    try:
        answer = json.loads(document.raw)
        data = answer.get("data") or {}
        has_data = answer.keys() - {"data", "errors", "extensions"} or any(data.values())
        return None if has_data else one_line(str(answer["errors"][0]["message"]))
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return None
