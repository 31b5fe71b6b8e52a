"""A monitor's tick: read the source, and take the step on what it gave."""

import anyio.to_thread
from msgspec.structs import replace

from cron.formats import Document, bundle
from cron.formats.reader import Reader
from cron.ports import Ledger
from cron.records.job import Job
from cron.records.look import Page, Sighting
from cron.records.memory import Snapshot
from cron.records.run import Trace
from cron.sources import Source
from cron.steps.context import Context
from cron.steps.monitor.hidden_text import without_secrets
from cron.steps.monitor.stepping import Seen, take_step
from cron.support.cancel import Stopped
from cron.support.memory import bodies
from cron.support.memory.compression import compress
from cron.support.text import sha256
from cron.support.units import KIB

# Servers' validators can lie, so after this many "not modified" answers the body is fetched anyway.
MAX_UNVERIFIED = 18
# Half a millisecond's work, which is less than a trip to a thread costs.
_PACKED_ON_THE_LOOP = 256 * KIB


async def watch(context: Context, ledger: Ledger, source: Source) -> Seen:
    """Raises SourceError or Stopped."""
    job, run, before = ledger.job, ledger.run, ledger.job.memory.monitor
    is_stale = before.has_new_source or before.unverified >= MAX_UNVERIFIED
    known = None if run.force or before.settling or is_stale else before.seen
    page = await source.read(context.request(job, run, known))
    with context.cancel.scope():
        if page is None:
            sighting = Sighting(before.seen or Snapshot(""), None)
            return await take_step(context, ledger, sighting, unverified=before.unverified + 1)
        # The bodies that it is compared with need memory too.
        await bodies.reserve(max(_size(page), *(each.size for each in before.snapshots), 0))
        sighting, position = await _sighting(context, job, page), page.position
        warnings = tuple(each for part in page.parts or (page,) for each in part.warnings)
        del page  # The sighting has the bytes, packed.
        seen = await take_step(context, ledger, sighting, position)
        return replace(seen, trace=Trace(warnings=warnings) + seen.trace)
    raise Stopped


async def _sighting(context: Context, job: Job, page: Page) -> Sighting:
    seen = job.memory.monitor.seen
    if _size(page) > _PACKED_ON_THE_LOOP:
        sighting = await anyio.to_thread.run_sync(_pack, context, page, seen)
    else:
        sighting = _pack(context, page, seen)
    if sighting.deflated and context.secrets.hides_any and Reader(job.spec).hides_text:
        page = await without_secrets(job, context.secrets, page)
        return await anyio.to_thread.run_sync(_pack, context, page, seen)
    return sighting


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
