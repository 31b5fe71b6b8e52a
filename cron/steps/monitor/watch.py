"""A monitor's tick: read the source, and take the step on what it gave."""

from msgspec.structs import replace

from cron.ports import Ledger
from cron.records.look import Sighting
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
        del page  # The sighting has the bytes, packed.
        seen = await take_step(context, ledger, sighting, position)
        return replace(seen, trace=Trace(warnings=warnings) + seen.trace)
    raise Stopped
