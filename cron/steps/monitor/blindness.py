"""A monitor's two checks that it still sees its source: before filtering, and after."""

import anyio.to_thread
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.gates import blindness
from cron.gates.items.compare import Body, as_filtered
from cron.ports import Ledger
from cron.records.look import MonitorVerdict, Page
from cron.records.memory import Snapshot, Watch
from cron.records.run import Trace
from cron.steps.monitor.filtering import Seen, in_worker
from cron.support.errors import SourceError
from cron.support.text import sha256
from cron.support.units import KIB
from cron.support.urls import redirect_note

_CHECKED_ON_THE_LOOP = 256 * KIB
_NOTHING = sha256(b"")
_NO_TEXT = "the page has no text yet, so the condition was not tried"


async def unless_blind(ledger: Ledger, page: Page) -> Page:
    """The page, with an error on each part that is not the real thing. Raises SourceError."""
    spec = ledger.job.spec
    if not (spec.monitor_url or spec.monitor_require):
        return page
    parts = [await _checked(ledger, part) for part in page.parts or (page,)]
    if all(part.error for part in parts):
        named = (f"{part.origin}: " * bool(part.origin) + str(part.error) for part in parts[:10])
        raise SourceError("\n".join(dict.fromkeys(named)))
    return replace(page, parts=tuple(parts)) if page.parts else parts[0]


async def _checked(ledger: Ledger, page: Page) -> Page:
    job, seen = ledger.job, ledger.job.memory.watch.seen
    asked = page.origin or job.spec.first_url
    given = (job.spec, Document(page.body, page.content_type, page.url, page.origin), asked)
    if page.error:
        return page
    if len(page.body) > _CHECKED_ON_THE_LOOP:
        is_suspect = await anyio.to_thread.run_sync(blindness.is_suspect, *given)
    else:
        is_suspect = blindness.is_suspect(*given)
    if not is_suspect:
        return page
    deflated = (await ledger.baseline()).bodies.get(seen.digest) if seen else None
    problem = await in_worker(job, blindness.why_blind, *given, seen, deflated)
    if not problem:
        return page
    note = redirect_note(asked, page.url)
    if problem == blindness.FIRST_LOOK_AT_LOGIN:
        return replace(page, warnings=(*page.warnings, problem + note))
    cause, _, cure = problem.partition(". ")
    return Page(b"", origin=page.origin, error=f"{cause}.{note} {cure}")


async def minding_emptiness(ledger: Ledger, seen: Seen) -> Seen:
    """Doubts a source that suddenly has nothing, and warns of filters that keep nothing."""
    spec, before = ledger.job.spec, ledger.job.memory.watch
    if spec.monitor_require == "":
        return seen
    is_empty, has_emptied = await _emptiness(ledger, seen)
    if has_emptied and blindness.needs_second_look(spec, before) and not ledger.run.force:
        warning = f"{blindness.DOUBT.capitalize()}."
        return Seen(blindness.doubt(before), seen.sighting, {}, Trace(warnings=(warning,)))
    if is_empty and spec.when and spec.monitor_text and not (spec.monitor_css or before.seen):
        # A page with no text at all would meet a condition such as `'sold out' not in text`.
        verdict = MonitorVerdict("same", replace(before, empty="always"), _NO_TEXT)
        return Seen(verdict, seen.sighting, {}, Trace(warnings=(blindness.keeps_nothing(spec),)))
    watch = replace(seen.verdict.watch, doubted=False, empty=None)
    if is_empty and _should_have_text(spec, seen.sighting.snapshot):
        had_text = before.seen and before.view != _NOTHING
        since = before.empty or ("now" if had_text else "always")
        watch = replace(watch, empty=since if before.filters == watch.filters else "always")
        seen = replace(seen, trace=seen.trace + Trace(warnings=(blindness.keeps_nothing(spec),)))
    return replace(seen, verdict=replace(seen.verdict, watch=watch))


async def _emptiness(ledger: Ledger, seen: Seen) -> tuple[bool, bool]:
    """Whether the filters keep nothing now, and whether a lot has given way to nothing."""
    spec, before, after = ledger.job.spec, ledger.job.memory.watch, seen.verdict.watch
    if spec.has_items:
        is_empty = not (after.items and after.items.count)
        was_long = bool(before.items and before.items.count >= blindness.LONG_LINES)
        return is_empty, is_empty and was_long
    if spec.tracks_items:
        return await _emptiness_of_whole(ledger, seen, before)
    previous, current = (seen.script_input.get(name) for name in ("previous", "current"))
    has_emptied = isinstance(previous, str) and isinstance(current, str)
    return after.view == _NOTHING, has_emptied and blindness.has_emptied(
        str(previous), str(current)
    )


async def _emptiness_of_whole(ledger: Ledger, seen: Seen, before: Watch) -> tuple[bool, bool]:
    """Nothing meets a condition such as `'sold out' not in text`, and the rows do not show it."""
    job, now = ledger.job, seen.sighting
    if not now.deflated:
        return bool(before.empty), False
    current = await in_worker(job, as_filtered, job.spec, Body(now.snapshot, now.deflated))
    if not (before.seen and blindness.has_nothing(current)):
        return not current, False
    last = Body(before.seen, (await ledger.baseline()).bodies.get(before.seen.digest))
    previous = await in_worker(job, as_filtered, job.spec, last)
    return not current, blindness.has_emptied(previous, current)


def _should_have_text(spec: JobSpec, snapshot: Snapshot) -> bool:
    """An empty list is a value, as is a command that prints nothing."""
    is_list = spec.monitor_json or spec.monitor_feed or spec.monitor_csv or spec.lists_files
    return not is_list and bool(snapshot.size or spec.monitor_url)
