"""--if: dividing findings into pieces for the judge, reading its reply, and keeping what passed.

Only a verdict hides a piece. One that has none, for whatever reason, passes.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, compress, repeat

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.monitor.text.diff import HEADER
from cron.records.finding import Finding
from cron.records.item import PAGE_NOTE
from cron.records.judgement import KEPT_JUDGEMENTS, Judgement, Piece
from cron.support.text import sha256

# So that the verdicts fit in a small model's reply.
PIECES_A_CALL = 50
CALLS_A_PART = 4

_HEADER = "\n".join(HEADER) + "\n"
_HUNKS = re.compile(r"\n(?=@@ -\d)")
# A stack trace stays with the line above it, down to the line that names the exception.
_LINES = re.compile(r"\n(?!\s|Caused by: |Traceback \(|[\w.]{0,200}(?:Error|Exception)\b)")
_BLOCKS = re.compile(r"\n\n")
_REPORTS = re.compile(r"\n\n(?=.{1,200} (?:reported|failed) at \d{4}-.{1,200}:\n)")
_LINE_NUMBERS = re.compile(r"\A@@ [-+\d, ]+ @@")


class Answer(Struct, frozen=True):
    id: str
    reason: str
    passes: bool


class _Reply(Struct):
    verdicts: list[Answer]


def pieces_of(finding: Finding, spec: JobSpec) -> list[Piece]:
    """There are none if it is not to be judged: it is urgent or empty, or is not here whole."""
    if finding.urgent or finding.read or finding.cut or not finding.text.strip():
        return []
    label, divider = _kind(finding)
    text = finding.text.removeprefix(_HEADER) if divider is _HUNKS else finding.text
    texts = divider.split(text) if divider else [text]
    titles = chain((change.title for change in finding.changes), repeat(""))
    pieces = (Piece(_key(spec, label, t), label, t, next(titles)) for t in texts)
    return [piece for piece in pieces if piece.text.strip()]


def _kind(finding: Finding) -> tuple[str, re.Pattern[str] | None]:
    """What the judge is told that each piece is, and what lies between two."""
    if finding.kind in ("change", "interim"):
        return "a diff, since undone" if finding.reverted else "a diff", _HUNKS
    if finding.kind == "lines":
        return "a log's line", _LINES
    if finding.kind == "items":
        return "an item", _BLOCKS
    return ("a report", _REPORTS) if finding.kind == "digest" else ("a text", None)


def _key(spec: JobSpec, label: str, text: str) -> str:
    # A change is the same change after lines have been added above it.
    words = (spec.screen_if or "", label, _LINE_NUMBERS.sub("", text))
    return sha256("\0".join(words).encode(errors="replace"))[:32]


def batches(pieces: Iterable[Piece], spec: JobSpec) -> list[list[Piece]]:
    """One for each call. A piece that no call could hold whole is left out, never cut.

    So is an item whose page could not be read, since the answer may have been there.
    """
    found: list[list[Piece]] = []
    room = 0
    for piece in pieces:
        if len(piece.text) > spec.max_input or f"\n- {PAGE_NOTE}: " in piece.text:
            continue
        if len(piece.text) > room or len(found[-1]) == PIECES_A_CALL:
            found.append([])
            room = spec.max_input
        found[-1].append(piece)
        room -= len(piece.text)
    return found[: min(CALLS_A_PART * spec.max_parts, KEPT_JUDGEMENTS // PIECES_A_CALL)]


def with_ids(batch: list[Piece]) -> dict[str, Piece]:
    """The ids depend on every text, so that no text can name itself or a neighbour."""
    seed = "".join(piece.key for piece in batch)
    # One word each: given `1-ab12`, a small model answers with `ab12`.
    return {f"{sha256(f'{n}{seed}'.encode())[:4]}{n}": piece for n, piece in enumerate(batch, 1)}


def read_answers(reply: str, ids: Iterable[str]) -> list[Answer] | None:
    """None unless each id has one verdict: a judge that lost count may have mixed them up."""
    try:
        answers = msgspec.json.decode(reply, type=_Reply).verdicts
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        return None
    return answers if sorted(answer.id for answer in answers) == sorted(ids) else None


def what_is_left(
    finding: Finding, pieces: list[Piece], verdicts: Mapping[str, Judgement], spec: JobSpec
) -> Finding | None:
    """The finding less its hidden pieces. With less text it is a new row, in the same place."""
    passed = [piece.key not in verdicts or verdicts[piece.key].passed for piece in pieces]
    if all(passed):
        return replace(finding, screened=True)
    if not (kept := [piece.text for piece in compress(pieces, passed)]):
        return None
    is_diff = _kind(finding)[1] is _HUNKS
    head = _HEADER if is_diff and finding.text.startswith(_HEADER) else ""
    text = head + ("\n" if is_diff or finding.kind == "lines" else "\n\n").join(kept)
    less = Finding.of(finding.kind, text, finding.at)
    changes = tuple(compress(finding.changes, chain(passed, repeat(passed[-1]))))
    finding = replace(finding, changes=changes, alike=finding.alike * passed[-1])
    # The source's text would show the model what was hidden.
    return replace(
        finding, id=0, text=text, size=less.size, digest=less.digest, current="", screened=True
    )
