"""A monitor's tick: read the source, filter it, and compare it with what was seen."""

import anyio.to_thread
from msgspec.structs import replace

from cron.formats import Document, bundle
from cron.formats.reader import Reader
from cron.gates.monitor import Comparison, as_it_stands, judge
from cron.gates.text.compare import compare
from cron.ports import Ledger
from cron.records.look import Page, Sighting
from cron.records.memory import Snapshot
from cron.records.run import Detail, Trace
from cron.sources import Source
from cron.steps.context import Context
from cron.steps.monitor.blindness import minding_emptiness, unless_blind
from cron.steps.monitor.filtering import Seen, in_worker
from cron.steps.monitor.hidden_text import without_secrets
from cron.steps.monitor.items import ItemWatch
from cron.steps.monitor.tail import follow
from cron.steps.monitor.views import views
from cron.support.cancel import Stopped
from cron.support.errors import SourceError
from cron.support.memory import bodies
from cron.support.memory.compression import compress
from cron.support.text import sha256
from cron.support.units import KIB
from cron.support.urls import redirect_note

# Servers' validators can lie, so after this many "not modified" answers the body is fetched anyway.
MAX_UNVERIFIED = 18
_DIFFED_IN_A_THREAD = 128 * KIB
# Half a millisecond's work, which is less than a trip to a thread costs.
_PACKED_ON_THE_LOOP = 256 * KIB


async def watch(context: Context, ledger: Ledger, source: Source) -> Seen:
    """Raises SourceError or Stopped."""
    job, run, before = ledger.job, ledger.run, ledger.job.memory.watch
    wants_body = run.force or before.settling or before.unverified >= MAX_UNVERIFIED
    page = await source.read(context.request(job, run, None if wants_body else before.seen))
    with context.cancel.scope():
        if page:
            # The bodies that it is compared with need memory too.
            sizes = (each.size for each in before.snapshots)
            await bodies.reserve(max(_size(page), *sizes, 0))
            page, sighting = await _sight(context, ledger, page)
        else:
            sighting = Sighting(before.seen or Snapshot(""), None)
        try:
            if (
                page
                and sighting.deflated
                and context.secrets.hides_any
                and Reader(job.spec).hides_text
            ):
                page = await without_secrets(job, context.secrets, page)
                sighting = await anyio.to_thread.run_sync(_pack, context, page, before.seen)
            if page and not job.spec.monitor_tail:  # The sighting has the bytes, packed.
                page = _without_body(page)
            seen = await _look(context, ledger, page, sighting)
        except SourceError as error:
            answered = (page.parts or (page,))[0].url if page else None
            note = "" if job.spec.monitor_urls[1:] else redirect_note(job.spec.first_url, answered)
            raise SourceError(f"{note} {error}".strip()) from None
        warnings = (w for part in (page.parts or (page,) if page else ()) for w in part.warnings)
        return replace(seen, trace=Trace(warnings=tuple(warnings)) + seen.trace)
    raise Stopped


async def _look(context: Context, ledger: Ledger, page: Page | None, sighting: Sighting) -> Seen:
    """With no `page`, the source has said that it is unchanged."""
    spec, unverified = ledger.job.spec, 0 if page else ledger.job.memory.watch.unverified + 1
    if page and spec.monitor_tail:
        return await follow(context, ledger, page, sighting)
    if spec.tracks_items:
        seen = await ItemWatch(context, ledger, sighting).look(unverified)
    else:
        comparison = await _compare(context, ledger, sighting)
        after = replace(comparison.after, unverified=unverified)
        seen = _judged(context, ledger, replace(comparison, after=after), sighting)
    return await minding_emptiness(ledger, seen)


async def _sight(context: Context, ledger: Ledger, page: Page) -> tuple[Page, Sighting]:
    """Bytes that are as before, from the same address, are not read for signs of a wall again."""
    spec, seen = ledger.job.spec, ledger.job.memory.watch.seen
    if page.parts or len(page.body) > _PACKED_ON_THE_LOOP:
        page = await unless_blind(ledger, page)
        return page, await anyio.to_thread.run_sync(_pack, context, page, seen)
    sighting = _pack(context, page, seen)
    is_known = seen and page.url == seen.url and not sighting.deflated
    if spec.monitor_require or spec.monitor_body or not is_known:
        page = await unless_blind(ledger, page)
    return page, sighting


def _without_body(page: Page) -> Page:
    return replace(page, body=b"", parts=tuple(map(_without_body, page.parts)))


def _size(page: Page) -> int:
    return sum(len(part.body) for part in page.parts or (page,))


def _pack(context: Context, page: Page, seen: Snapshot | None) -> Sighting:
    # Each secret has a mask of its own, so one giving way to another is still a change.
    body = context.secrets.mask_bytes(page.body)
    if page.parts:
        body = bundle.pack(_masked(context, part) for part in page.parts)
        page = Page(body, bundle.CONTENT_TYPE)
    kind = page.content_type
    snapshot = Snapshot(sha256(body), kind, page.etag, page.last_modified, len(body), page.url)
    is_stored = seen and seen.digest == snapshot.digest
    return Sighting(snapshot, None if is_stored else compress(body))


def _masked(context: Context, part: Page) -> Document:
    mask, body = context.secrets.mask, context.secrets.mask_bytes(part.body)
    url, error = part.url and context.secrets.mask_base(part.url), part.error and mask(part.error)
    return Document(body, part.content_type, url, mask(part.origin), error, part.has_more)


async def _compare(context: Context, ledger: Ledger, sighting: Sighting) -> Comparison:
    job, current, before = ledger.job, sighting.snapshot, ledger.job.memory.watch
    filters, wants_text = Reader(job.spec), ledger.run.force or context.is_dry
    is_same = before.seen is not None and before.seen.digest == current.digest
    if is_same and before.filters == filters.key and not (wants_text or before.settling):
        return Comparison(before, replace(before, seen=current))
    baseline = await ledger.baseline()
    if sighting.deflated:
        baseline = replace(baseline, bodies=baseline.bodies | {current.digest: sighting.deflated})
    if before.filters == filters.key:
        baseline = replace(baseline, view=views.of(job.id, before))
    inputs = (job.spec, baseline, current, context.clock.now(), wants_text)
    size = sum(snapshot.size for snapshot in (current, *before.snapshots))
    if filters.key or size > _DIFFED_IN_A_THREAD:
        comparison = await in_worker(job, compare, *inputs)
        if not context.is_dry:
            views.keep(job.id, comparison.after, comparison.view)
        return comparison
    return await anyio.to_thread.run_sync(compare, *inputs)


def _judged(context: Context, ledger: Ledger, comparison: Comparison, sighting: Sighting) -> Seen:
    job, force, now = ledger.job, ledger.run.force, context.clock.now()
    spec, zone = replace(job.spec, settle=None) if force else job.spec, context.setup.zone
    verdict = judge(
        spec, comparison, job.memory.unsettled, now, lambda n: job.slot_after(n, zone, now)
    )
    if force and not verdict.found:
        verdict = replace(verdict, found=(as_it_stands(spec, comparison, now),))
    detail = Detail()
    if verdict.found or context.is_dry:
        diffs = [f.text for f in verdict.found if f.kind in ("change", "interim")]
        detail = Detail(monitor_output=comparison.current, monitor_diff="\n".join(diffs) or None)
    texts: dict[str, object] = {"previous": comparison.previous, "current": comparison.current}
    return Seen(verdict, sighting, texts, Trace(detail=detail))
