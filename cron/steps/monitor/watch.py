"""A monitor's tick: read the source, and take the step on what it gave."""

from msgspec.structs import replace

from cron.ports import Ledger
from cron.records.look import Page, Sighting
from cron.records.memory import Snapshot
from cron.records.run import Trace
from cron.sources import Source
from cron.steps.context import Context
from cron.steps.monitor.sighting import sight
from cron.steps.monitor.stepping import Seen, take_step
from cron.steps.reading import read_source
from cron.support.cancel import Stopped
from cron.support.memory import bodies

# Servers' validators can lie, so after this many "not modified" answers the body is fetched anyway.
MAX_UNVERIFIED = 18
# A row takes about a kilobyte to compare, however short it is.
_MANY_ROWS = 30_000
# One byte in so many. It is a prime, so that rows of one length do not fall in step with it.
_SAMPLED = 211


async def watch(context: Context, ledger: Ledger, source: Source) -> Seen:
    """Raises SourceError or Stopped."""
    job, run, before = ledger.job, ledger.run, ledger.job.memory.monitor
    is_stale = before.has_new_source or before.unverified >= MAX_UNVERIFIED
    known = None if run.force or before.settling or is_stale else before.seen
    page = await read_source(context, source, job, run, known)
    with context.cancel.scope():
        if page is None:
            sighting = Sighting(before.seen or Snapshot(""), None)
            return await take_step(context, ledger, sighting, unverified=before.unverified + 1)
        # The bodies that it is compared with need memory too.
        await bodies.reserve(max(page.size, *(each.size for each in before.snapshots), 0))
        page, sighting = await sight(job, context.secrets, page)
        position, warnings = page.position, page.all_warnings
        is_long = bool(sighting.deflated) and _rows(page) > _MANY_ROWS
        del page  # The sighting has the bytes, packed.
        if is_long:
            await bodies.count_as_large()
        seen = await take_step(context, ledger, sighting, position)
        return replace(seen, trace=Trace(warnings=warnings) + seen.trace)
    raise Stopped


def _rows(page: Page) -> int:
    """A guess for any format, from a sample of its bytes. A large body takes turns anyway."""
    parts = () if bodies.is_large() else page.parts or (page,)
    samples = (part.body[::_SAMPLED] for part in parts)
    return _SAMPLED * sum(max(each.count(b"\n"), each.count(b"}")) for each in samples)
