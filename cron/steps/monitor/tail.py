"""A log's tick, once it has the new lines. Its position is committed with what they hold."""

from msgspec.structs import replace

from cron.gates.monitor import Comparison, judge, sample
from cron.gates.tail import news_in
from cron.ports import Ledger
from cron.records.finding import Finding
from cron.records.look import Page, Sighting
from cron.records.memory import Watch
from cron.records.run import Detail, Trace
from cron.steps.context import Context
from cron.steps.monitor.filtering import Seen, in_worker
from cron.support.text import sha256
from cron.support.units import counted


async def follow(context: Context, ledger: Ledger, page: Page, sighting: Sighting) -> Seen:
    """Raises SourceError."""
    job, force, now = ledger.job, ledger.run.force, context.clock.now()
    before, spec = job.memory.watch, replace(job.spec, settle=None) if force else job.spec
    text = await in_worker(job, news_in, spec, page.body) if page.body else ""
    text = context.secrets.mask(text)
    # A first look gives the log's last lines, which are old.
    found = (Finding.of("lines", text, now),) if text and before.seen else ()
    latest = before.settling.candidate if before.settling else before
    view = sha256(f"{latest.view}{text}".encode()) if found else latest.view
    after = Watch(sighting.snapshot, view, position=page.position)
    verdict = judge(
        spec,
        Comparison(before, after, found),
        job.memory.unsettled,
        now,
        lambda count: job.slot_after(count, context.setup.zone, now),
    )
    verdict = replace(verdict, watch=replace(verdict.watch, position=page.position))
    if not before.seen:
        verdict = replace(verdict, status="recorded", detail="first look: it starts at the end")
    elif verdict.status != "settling":
        lines, kept = page.body.count(b"\n"), len(text.splitlines())
        detail = counted(lines, "new line") + f", and the filters keep {kept:,}" * (kept != lines)
        verdict = replace(verdict, detail=detail)
    if force and not found:
        verdict = replace(verdict, found=(Finding.of("current", sample(text, spec), now),))
    shown = Detail(monitor_output=text if found or context.is_dry else None)
    return Seen(verdict, sighting, {"previous": None, "current": text}, Trace(detail=shown))
