"""Record what the gates decided. A quiet tick ends here; a wake's findings are now held."""

from msgspec.structs import replace

from cron.gates.decide import Decision, Tick, decide
from cron.ledger.findings import bodies_in_use, held_by, save_findings
from cron.records.finding import Findings
from cron.records.item import ItemUpdate
from cron.records.job import Job
from cron.records.look import Look
from cron.records.memory import Observation
from cron.records.run import Run
from cron.setup import Setup
from cron.store import Tx


def decision_for(
    setup: Setup, job: Job, run: Run, findings: Findings, look: Look, now: float
) -> tuple[Decision, Run]:
    """What the gates make of the look, and the run with their verdicts. Writes nothing."""
    empty_wakes = bool(job.spec.script) and setup.empty_wakes(job.spec)
    zone = job.zone(setup.zone)
    tick = Tick(now, zone, run.trigger, empty_wakes, run.force, run.context, run.file)
    decision = decide(job.spec, job.memory, findings, look, tick)
    run = run.with_trace(decision.steps, decision.warnings)
    is_urgent = bool(look.script and look.script.urgent)
    return decision, replace(run, woke=decision.outcome is None, urgent=is_urgent)


def record_verdict(
    tx: Tx, setup: Setup, job: Job, run: Run, look: Look, now: float
) -> tuple[Decision, Job, Run]:
    """Stores the findings, the items and the bytes. The caller saves the job and the run."""
    before = held_by(tx, job)
    decision, run = decision_for(setup, job, run, before, look, now)
    job, findings = save_findings(tx, job, decision.memory, before, decision.findings)
    if sighting := look.sighting:
        in_use = bodies_in_use(job, findings)
        tx.snapshots.observe(job.id, Observation(now, sighting.snapshot), sighting.deflated, in_use)
    if look.monitor and look.monitor.items:
        _record_items(tx, job, run, look.monitor.items, now)
    return replace(decision, findings=findings), job, run


def _record_items(tx: Tx, job: Job, run: Run, update: ItemUpdate, now: float) -> None:
    if update.saved or update.deleted:
        tx.items.save(job.id, update.saved, update.deleted)
        tx.items.forget(job.id, now - job.spec.monitor_forget)
    if update.counts:
        tx.item_history.add(job.id, run.id, now, update.history, update.counts)
