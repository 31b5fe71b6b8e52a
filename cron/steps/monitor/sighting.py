"""From what a source gave to what is stored: masked, hashed and packed."""

import anyio.to_thread
from msgspec.structs import replace

from cron.formats import Document, bundle
from cron.formats.reader import Reader
from cron.records.job import Job
from cron.records.look import Page, Sighting
from cron.records.memory import Snapshot
from cron.steps.monitor.hidden_text import without_secrets
from cron.support.memory.compression import compress
from cron.support.secrets import Secrets
from cron.support.text import sha256
from cron.support.units import KIB

# Half a millisecond's work, which is less than a trip to a thread costs.
_PACKED_ON_THE_LOOP = 256 * KIB


async def sight(job: Job, secrets: Secrets, page: Page) -> tuple[Page, Sighting]:
    """The page comes back masked. Raises SourceError."""
    if page.same:
        return page, Sighting(page.same, None)
    seen = job.memory.monitor.seen
    if page.size > _PACKED_ON_THE_LOOP:
        shown, sighting = await anyio.to_thread.run_sync(_pack, secrets, page, seen)
    else:
        shown, sighting = _pack(secrets, page, seen)
    if sighting.deflated and secrets.hides_any and Reader(job.spec).hides_text:
        page = await without_secrets(job, secrets, page)
        return await anyio.to_thread.run_sync(_pack, secrets, page, seen)
    return shown, sighting


def _pack(secrets: Secrets, page: Page, seen: Snapshot | None) -> tuple[Page, Sighting]:
    # Each secret has a mask of its own, so one giving way to another is still a change.
    parts = tuple(_masked(secrets, part) for part in page.parts)
    whole = page = replace(page, body=secrets.mask_bytes(page.body), parts=parts)
    if parts:
        each = (
            Document(p.body, p.content_type, p.url, p.origin, p.error, p.has_more) for p in parts
        )
        whole = Page(bundle.pack(each), bundle.CONTENT_TYPE)
    body, kind = whole.body, whole.content_type
    snapshot = Snapshot(sha256(body), kind, whole.etag, whole.last_modified, len(body), whole.url)
    is_stored = seen and seen.digest == snapshot.digest
    return page, Sighting(snapshot, None if is_stored else compress(body))


def _masked(secrets: Secrets, part: Page) -> Page:
    return replace(
        part,
        body=secrets.mask_bytes(part.body),
        url=part.url and secrets.mask_base(part.url),
        origin=secrets.mask(part.origin),
        error=part.error and secrets.mask(part.error),
    )
