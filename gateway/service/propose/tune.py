"""`cron tune`: choose an existing job's filters from a wish, and replay its history with them."""

import zlib

import anyio.to_thread
from msgspec import Struct
from msgspec.structs import replace

from cron.backtest.recording import Recording
from cron.definition.declare import Text
from cron.definition.define import edits_between
from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.formats.bundle import documents
from cron.propose.options import as_flags, read_as
from cron.propose.tasks import for_job
from cron.propose.views import Preview
from cron.records.job import Job
from cron.render import repairs
from cron.store import Tx
from cron.support.errors import Refusal
from gateway.service.core import Service
from gateway.service.jobs.repairing import with_offer
from gateway.service.operation import Id, Json, operation
from gateway.service.propose.choose import (
    by_model,
    by_rules,
    checked_preview,
    in_worker,
    setup_spec,
)
from gateway.service.propose.report import about_the_wish, coverage
from gateway.service.propose.samples import sample_of
from gateway.service.runs.backtest import Backtest, find_job, run_backtest, save_filters

_NOT_REPLAYED = ("max_reports", "screen_if", "first_run")


class Tuning(Struct):
    """`wish` is the job's prompt unless it is given. `public_only` binds any fetch."""

    job_id: Id
    wish: Text = ""
    ask_model: bool = True
    public_only: bool = False
    apply: bool = False


@operation("POST", "/api/crons/tune")
async def tune(service: Service, query: Tuning) -> Json:
    """Choose `job_id`'s filters for `wish`, with a backtest. `apply` saves them."""
    job = await find_job(service, query.job_id)
    if not job.spec.has_monitor:
        raise Refusal(f"Job '{job.name}' has no monitor, so it has no source to find items in.")
    spec, wish = job.spec, query.wish or job.spec.prompt
    look = await _newest_look(
        service, job, public_only=query.public_only and bool(spec.monitor_url)
    )
    recording = await service.read(lambda tx: Recording.read(tx, job.id))
    # No wish can be served by a watch that is broken, so its repair comes first.
    repair = (await with_offer(service, job.id)).offered_repair
    mended = repair.new.given_to(spec) if repair else spec
    is_repair = repair and not query.wish
    found = await in_worker(for_job, mended, recording, look, wish)

    async def replayed(new: JobSpec) -> Backtest:
        edits = edits_between(spec, new).items()
        fields = {name: v for name, v in edits if name not in _NOT_REPLAYED}
        return await run_backtest(service, {"job_id": job.id} | fields)

    async def tried(fields: Json) -> tuple[Preview, str]:
        shown = await checked_preview(new := read_as(mended, fields), look)
        past = await replayed(new)
        return shown, f"On the job's past: {past['summary']}" * (past["observations"] > 1)

    may_ask = query.ask_model and not is_repair and service.setup.calls_model(setup_spec(spec))
    if wish.strip() and may_ask:
        chosen = await by_model(service, job, wish, found, tried, is_fixed=False)
    else:
        chosen = by_rules(found)
    chosen.fields.pop("first_run", None)  # which has passed
    # What the owner has set gives way only to a wish that was read.
    is_read = chosen.by_model or (query.wish and chosen.uncovered != wish.strip())
    is_set = spec.when or spec.monitor_watch or spec.monitor_on or spec.mute
    keeps = is_repair or (is_set and not is_read)
    new = mended if keeps else read_as(mended, chosen.fields)
    shown, fields = await checked_preview(new, look), edits_between(spec, new)
    backtest = await replayed(new)
    chosen.warnings += [*shown.doubts, *about_the_wish(chosen)]
    if repair and keeps:
        said = f"The job is broken, and this may mend it: {repairs.changes(repair, '; ')}"
        reminder = [repairs.JOB_FILE] * job.is_from_file
        chosen.warnings = [said, repairs.evidence(repair), *shown.doubts, *reminder]
    warnings = chosen.warnings + (
        await save_filters(service, job, fields) if query.apply and fields else []
    )
    return {
        "job_id": job.id,
        "name": (job.name if repair else None) if keeps else chosen.reading.name,
        "chosen_by": "model" if chosen.by_model else "rules",
        "fields": fields,
        "flags": as_flags(fields),
        "coverage": coverage(new, chosen),
        "preview": shown,
        "backtest": backtest,
        "cost": {"setup_calls": chosen.calls, "setup_usd": chosen.cost_usd},
        "applied": query.apply and bool(fields),
        "warnings": warnings,
    }


async def _newest_look(service: Service, job: Job, *, public_only: bool) -> list[Document]:
    def read(tx: Tx) -> bytes | None:
        return tx.snapshots.deflated(job.id, seen.digest) if seen else None

    seen = None if job.memory.monitor.broken else job.memory.monitor.seen
    if seen and (deflated := await service.read(read)):
        raw = await anyio.to_thread.run_sync(zlib.decompress, deflated)
        return documents(raw, seen.content_type, seen.url)
    spec = replace(job.spec, monitor_public=public_only or job.spec.monitor_public)
    return (await sample_of(service, replace(job, spec=spec))).look
