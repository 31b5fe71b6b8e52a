"""A log's look. Each new line is an item that is tested once, and is not remembered."""

import re
from collections.abc import Iterator
from itertools import compress, zip_longest
from zlib import crc32

from msgspec.structs import replace

from cron.monitor.columns import read_columns
from cron.monitor.comparison import Comparison, Turn
from cron.monitor.operators import Scope
from cron.monitor.telling import arrival
from cron.monitor.wording import describe_record
from cron.records.finding import Finding, FindingKind
from cron.records.item import ItemMemory
from cron.support.units import counted

_TRACEBACK = "Traceback (most recent call last)"
_GOES_ON = re.compile(rf"\s|Caused by: |goroutine \d+ .*\]:|\[signal |{re.escape(_TRACEBACK)}")
# As Java, .NET and JavaScript write a trace: the exception's name, and then its frames.
_EXCEPTION, _FRAME = re.compile(r"[A-Za-z_][\w.$]*(?::|$)"), re.compile(r"\s+at ")
# Go writes each call at the margin, and its place below.
_PLACE = re.compile(r"\t\S.*\.(?:go|s):\d+")


def compare_log(turn: Turn) -> Comparison:
    """A line that is repeated is news each time. Raises FilterError."""
    rules, state, visit = turn.rules, turn.state, turn.visit
    read = [pair for document in turn.look or () for pair in rules.reader.lines(document)]
    lines, after = [line for line, _ in read], replace(state, position=visit.position)
    if rules.record:
        lines = [describe_record(rules, item) for _, item in read]
    records = dict(zip(lines, (item for _, item in read), strict=True)) if rules.record else {}
    if rules.when and read:
        items, known = [item for _, item in read], state.items.columns if state.items else {}
        columns, doubts = read_columns(rules, items, known, "", [], is_whole=True)
        after = replace(after, items=ItemMemory(columns=columns), doubts=tuple(doubts))
        # A line cannot be tested again, so one that may match is told.
        scopes = (Scope(item, visit.now, visit.zone, columns) for item in items)
        matches = [any(rules.when.answer(scope)) for scope in scopes]
        lines = [*(compress if rules.record else _with_traces)(lines, matches)]
    elif not rules.when:
        after = replace(after, items=None, doubts=())
    text = ("\n\n" if rules.record else "\n").join(lines)
    detail = counted(len(read), f"new {rules.record or 'line'}")
    detail += f", and the filters keep {len(lines):,}" * (len(lines) != len(read))
    if not state.seen:  # It gives the log's last lines, which are old.
        return Comparison(after, "first look: it starts at the end", current=text, shown=text)
    told = tuple(arrival(rules, records[line], crc32(line.encode())) for line in lines if records)
    kind: FindingKind = "items" if rules.record else "lines"
    found = (Finding.of(kind, text, visit.now, changes=told),) if text else ()
    return Comparison(after, detail, found, bool(found), current=text, shown=text)


def _with_traces(lines: list[str], matches: list[bool]) -> Iterator[str]:
    """A stack trace goes with the line above it. Python's ends in a line that is not indented."""
    follows = in_traceback = False
    for line, below, holds in zip_longest(lines, lines[1:], matches, fillvalue=""):
        is_indented = bool(_GOES_ON.match(line))
        is_above_frame = _PLACE.match(below) or (_EXCEPTION.match(line) and _FRAME.match(below))
        goes_on = is_indented or bool(is_above_frame)
        follows = (follows and (goes_on or in_traceback)) or bool(holds)
        in_traceback = line.startswith(_TRACEBACK) or (in_traceback and is_indented)
        if follows:
            yield line
