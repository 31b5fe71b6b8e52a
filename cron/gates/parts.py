"""Dividing findings into parts that each fit one wake, and crossing off a part once it is read."""

from collections import deque
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from cron.gates.backlog import ready
from cron.records.finding import Finding, Findings, Part
from cron.records.memory import Batch
from cron.support.text import clip

# What a finding's heading and fence take, when several share a part.
_OVERHEAD = 50
_LEAST_CURRENT = 200

# Gives a finding with its `text` and `current`.
Load = Callable[[Finding], Finding]


class Limits(Struct, frozen=True):
    room: int
    max_parts: int


def next_part(findings: Findings, batch: Batch | None, limits: Limits, load: Load) -> Part:
    """The first findings that are ready, or the next of those in `batch`."""
    findings = ready(findings)
    batch = batch or Batch(max((finding.rank for finding in findings), default=0))
    queue = deque(finding for finding in findings if finding.rank <= batch.through)
    most = batch.most_findings or len(queue)
    shown, unread = _take(queue, limits, most, load)
    rest, number = tuple(queue), batch.answered + 1
    total = number + _count(queue, limits, most, load) if batch.total <= number else batch.total
    return Part(shown, rest, unread, number, total if rest else number, batch.through)


def after_part(findings: Findings, part: Part) -> Findings:
    """What is still held once the part has been answered, or the owner has been told of it."""
    rest = {finding.id: finding for finding in part.rest}
    done = {finding.id for finding in (*part.shown, *part.unread)} - rest.keys()
    shown, left, has_later_news = {finding.id: finding for finding in part.shown}, [], False
    for finding in findings:
        if finding.id in shown and has_later_news and finding.kind != "slot":
            # It came again after other news while its wake waited, so it is news once more.
            left.append(replace(finding, times=max(finding.times - shown[finding.id].times, 1)))
        elif begun := rest.get(finding.id):
            # A diff that is being read is no longer extended, so no part is bought twice.
            left.append(replace(finding, read=begun.read, parts=begun.parts, net=None))
        elif finding.id not in done:
            left.append(finding)
            has_later_news |= finding.state == "held" and finding.rank > part.through
    return tuple(left)


def _count(queue: deque[Finding], limits: Limits, most: int, load: Load) -> int:
    """Short findings are counted by their size alone, without loading their texts."""
    count = 0
    while queue:
        count += 1
        _take(queue, limits, most, lambda f: load(f) if f.read or f.size > limits.room else f)
    return count


def _take(
    queue: deque[Finding], limits: Limits, most: int, load: Load
) -> tuple[Findings, Findings]:
    """Removes one part from the front. Returns what it shows, and what it gives up on."""
    shown: list[Finding] = []
    room = limits.room
    while queue and len(shown) < most and (not shown or _joins(queue[0], shown[-1], room, limits)):
        finding = queue.popleft()
        finding = finding if finding.text else load(finding)
        text, end = _piece(finding, room)
        shown.append(replace(finding, text=text))
        room -= max(len(text), end - finding.read) + _OVERHEAD
        if end < finding.size:
            queue.appendleft(replace(finding, read=end))
            break
    unread = tuple(map(load, _charge(queue, shown[-1], limits.max_parts))) if shown else ()
    return _with_current(shown, 0 if queue else room), unread


def _joins(finding: Finding, last: Finding, room: int, limits: Limits) -> bool:
    """A finding that must be split anyway may start beside another of its own tick."""
    left = finding.size - finding.read
    is_split = left > limits.room and _same_tick(finding, last) and room >= limits.room // 4
    return left <= room or is_split


def _same_tick(one: Finding, other: Finding) -> bool:
    return one.file == other.file if one.file else one.id == other.id


def _charge(queue: deque[Finding], last: Finding, max_parts: int) -> Findings:
    """Counts the part against the tick that it ends in, and takes out what is past the cap."""
    tick: list[Finding] = []
    while queue and _same_tick(queue[0], last):
        tick.append(replace(queue.popleft(), parts=last.parts + 1))
    if tick and last.parts + 1 >= max_parts * max(finding.ticks for finding in tick):
        return tuple(tick)
    queue.extendleft(reversed(tick))
    return ()


def _piece(finding: Finding, room: int) -> tuple[str, int]:
    """As much of the unread text as fits, and where it ends."""
    text, start = finding.text, finding.read
    lead = _hunk_header(text, start) if finding.kind in ("change", "interim") else ""
    left = finding.size - start
    if len(lead) > room // 4 or room - len(lead) < left <= room:
        lead = ""
    end = finding.size if left <= room else _boundary(text, start, start + room - len(lead))
    return lead + (text[start:end].strip("\n") if start or end < finding.size else text), end


def _hunk_header(text: str, start: int) -> str:
    """A hunk that runs on into another part says again where it is."""
    at = -1 if text.startswith("@@ ", start) else text.rfind("\n@@ ", 0, start)
    return "" if at < 0 else text[at + 1 : text.find("\n", at + 1) + 1]


def _boundary(text: str, start: int, limit: int) -> int:
    """Between hunks or entries if that wastes little, else between lines, else between words."""
    late = limit - (limit - start) // 5
    for marks, earliest in ((("\n@@ ", "\n\n"), late), (("\n",), start + 1), ((" ", ","), late)):
        at = max(text.rfind(mark, earliest, limit + len(mark) - 1) for mark in marks)
        # A line that no part could hold is split where it stands.
        if at >= late or (at > start and text.find("\n", limit, at + limit - start) >= 0):
            return at + 1
    return limit


def _with_current(shown: list[Finding], room: int) -> Findings:
    """The source's text follows the newest change, if there is room to spare."""
    newest = next((finding for finding in reversed(shown) if finding.current), None)
    current = newest.current if newest else ""
    fitted = clip(current, room) if room >= min(len(current), _LEAST_CURRENT) else ""
    return tuple(replace(f, current=fitted if f is newest else "") for f in shown)
