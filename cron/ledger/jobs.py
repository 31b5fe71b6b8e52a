"""Adding, changing, pausing and removing jobs, and what each does to their memory."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from pathlib import PurePath
from urllib.parse import urlsplit

from msgspec.structs import replace

from cron.definition.declare import named
from cron.definition.define import Definition
from cron.definition.spec import LINKS, JobSpec
from cron.gates import holds
from cron.ledger import approvals
from cron.ledger.findings import change_findings, stop_settling
from cron.ledger.incidents import close_incidents
from cron.ledger.triggers.followers import check_no_circle
from cron.ledger.triggers.heartbeat import follow_edit
from cron.monitor.rules import view_of
from cron.records.job import History, Job, Pause
from cron.records.memory import Hold, Memory, MonitorState
from cron.records.reasons import Reason
from cron.schedule import Cron, Once
from cron.setup import Setup
from cron.sources.kinds import identity_of, source_of
from cron.store import Event, Tx
from cron.support.errors import Refusal
from cron.support.files import make_folder
from cron.support.notice import led
from cron.support.text import one_line
from cron.support.units import counted

MAX_JOBS = 100_000
_links_of = attrgetter(*LINKS)
# The options whose change may end a hold at once.
_LIFTS = {
    Reason.BUDGET: (
        "daily_usd",
        "daily_calls",
        "provider",
        "model",
        "screen_if",
        "screen_model",
        "screen_provider",
    ),
    Reason.COOLDOWN: ("cooldown", "active_hours", "tz"),
    Reason.OUTSIDE_HOURS: ("cooldown", "active_hours", "tz"),
}


def new_job_id() -> str:
    return secrets.token_hex(6)


def add_job(
    tx: Tx,
    setup: Setup,
    job_id: str,
    new: Definition,
    now: float,
    pause: Pause | None,
    wake_usd: float | None,
    *,
    is_from_file: bool = False,
) -> Job:
    if tx.jobs.has_at_least(MAX_JOBS):
        raise Refusal(f"A home holds at most {MAX_JOBS:,} jobs. Remove some, or use a second home.")
    spec = new.spec if new.spec.name else replace(new.spec, name=_free_name(tx, new.spec))
    job = Job(job_id, linked(tx, job_id, spec), new.schedule, now, pause=pause, quiet_since=now)
    job = replace(job, history=History(wake_usd=wake_usd), is_from_file=is_from_file)
    job = follow_edit(tx, setup, job.planned(setup.zone, now), None, now)
    tx.jobs.add(job)
    if job.spec.runs_after:
        tx.followers.set(job.id, job.spec.runs_after)
    if not pause:
        tx.after_commit.append(partial(make_folder, setup.output_dir(job_id)))
    tx.announce(Event("job_created", job))
    return job


def change_job(
    tx: Tx, setup: Setup, job: Job, new: Definition, now: float, wake_usd: float | None
) -> Job:
    """What the change does not touch stays: the next time, the baseline, findings and history."""
    if job.damage:
        raise Refusal(f"Job '{job.name}' cannot be edited. {job.damage}")
    old, spec = job.spec, linked(tx, job.id, replace(new.spec, name=new.spec.name or job.name))
    if spec == old:
        return job
    moved = job.schedule != new.schedule
    job = replace(job, was_private_name=job.private_name)
    if _starts_afresh(old, spec):
        tx.snapshots.clear(job.id)
    if old.tracks_items and not spec.tracks_items:
        tx.items.clear(job.id)
    if looks_differ(old, spec):
        job = _keep_as_found(tx, job, now)
    if old.max_reports is None or (
        moved and job.is_used_up and old.max_reports == spec.max_reports
    ):
        job = replace(job, reports=0)
    job = replace(
        job, spec=spec, schedule=new.schedule, memory=memory_after_edit(job.memory, old, spec, now)
    )
    job = approvals.after_edit(tx, job, old, now)
    if moved and job.is_used_up and old.repeat == spec.repeat:
        job = replace(job, completed=0)
    rezoned = isinstance(job.schedule, Cron) and old.tz != spec.tz
    is_extended = (old.repeat, old.max_reports) != (spec.repeat, spec.max_reports)
    revived = job.slot is None and is_extended and not isinstance(job.schedule, Once)
    if moved or rezoned or revived or job.is_used_up:
        job = job.planned(setup.zone, now)
    if old.runs_after != spec.runs_after:
        tx.followers.set(job.id, spec.runs_after)
    job = follow_edit(tx, setup, job, old.heartbeat, now)
    if old.expect_every != spec.expect_every:
        job, _ = close_incidents(tx, replace(job, quiet_since=now), "stale", now)
    if (old.provider, old.model) != (spec.provider, spec.model) or job.history.wake_usd is None:
        job = replace(job, history=replace(job.history, priced_wakes=0, wake_usd=wake_usd))
    return save_job(tx, job)


def looks_differ(old: JobSpec, new: JobSpec) -> bool:
    """Whether an edit gives the monitor another source, or another view of it."""
    return identity_of(old) != identity_of(new) or view_of(old) != view_of(new)


def _starts_afresh(old: JobSpec, new: JobSpec) -> bool:
    """Only a log's lines have nothing in common with another source's looks."""
    one, other = source_of(old), source_of(new)
    return not (one and other) or (one.is_log, one.RECORD) != (other.is_log, other.RECORD)


def _keep_as_found(tx: Tx, job: Job, now: float) -> Job:
    """No later diff may take the place of these findings, since it might not show them."""
    job = stop_settling(tx, job)
    job = change_findings(tx, job, lambda findings: tuple(replace(f, net=None) for f in findings))
    return job if job.memory.hold else replace(job, memory=holds.release_now(job.memory, now))


def unreported(job: Job) -> str | None:
    """What removing the job would discard, in words."""
    counts = {"unreported finding": job.memory.held, "waiting run": job.queued_hooks}
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count) or None


def save_job(tx: Tx, job: Job) -> Job:
    tx.jobs.save(job)
    tx.announce(Event("job_updated", job))
    return job


def forget_job(tx: Tx, job: Job) -> None:
    """Its totals and its unsent mail stay."""
    tx.jobs.remove(job.id)
    tx.outbox.forget_job(job.id)
    tx.announce(Event("job_removed", job))


def remove_jobs(tx: Tx, jobs: list[Job], now: float, *, dry_run: bool = False) -> list[str]:
    """Forgets them, and unlinks the jobs that read their reports. Returns warnings."""
    names, warnings = {job.id: job.name for job in jobs}, []
    for old, other in unlinked_from(tx, jobs, now):
        links = dict.fromkeys(i for field in LINKS for i in getattr(old.spec, field) if i in names)
        for gone in links:
            did = "ran after" if gone in old.spec.runs_after else "read the reports of"
            ends = "would no longer" if dry_run else "no longer does"
            warnings.append(f"Job '{other.name}' {did} '{names[gone]}', and {ends}.")
        if not dry_run:
            save_job(tx, other)
    for job in [] if dry_run else jobs:
        forget_job(tx, job)
    return warnings


def unlinked_from(tx: Tx, jobs: list[Job], now: float) -> Iterator[tuple[Job, Job]]:
    """Each job that names one of these, as it is and as it would be without. Saves nothing."""
    names = {job.id: job.name for job in jobs}
    for old in tx.jobs.mentioning(f'"{jobs[0].id}"') if len(jobs) == 1 else tx.jobs.all():
        spec = with_links(old.spec, lambda field, ids: tuple(i for i in ids if i not in names))
        if spec == old.spec or old.id in names:
            continue
        new = replace(old, spec=spec)
        if old.spec.has_gate and not spec.has_gate:
            # With its only gate gone, it would wake the model on every tick.
            reason = f"'{names[old.spec.collect_from[0]]}', which it collects from, was removed"
            new = replace(new, pause=Pause(now, reason))
        yield old, new


def remove_output(setup: Setup, job: Job) -> None:
    """Blocks."""
    shutil.rmtree(setup.output_dir(job.id), ignore_errors=True)


def linked(tx: Tx, job_id: str, spec: JobSpec) -> JobSpec:
    """The spec with other jobs named by id. Raises Refusal for a taken name or an unknown job."""
    if (twin := tx.jobs.lookup(spec.name)) and twin.id != job_id:
        raise Refusal.of(
            "A job named '{}' already exists. Choose another {--name}, or edit it.",
            twin.name,
            field="name",
        )
    if not has_links(spec):
        return spec

    def ids(field: str, names: tuple[str, ...]) -> tuple[str, ...]:
        try:
            return tuple(dict.fromkeys(tx.jobs.find(name).id for name in names))
        except Refusal as refusal:
            raise Refusal(led(named(field), refusal), field=field) from None

    def name_of(other_id: str) -> str:
        return tx.jobs.find(other_id).name

    spec = with_links(spec, ids)
    check_no_circle(job_id, spec, tx.followers.of_job, name_of)
    if job_id in spec.collect_from:
        raise Refusal.of(
            "A job cannot collect from itself. {--continuity} gives it its last report.",
            field="collect_from",
        )
    return spec


def has_links(spec: JobSpec) -> bool:
    return any(_links_of(spec))


def with_links(spec: JobSpec, change: Callable[[str, tuple[str, ...]], tuple[str, ...]]) -> JobSpec:
    """`change` is given each option that names other jobs, and its value."""
    return replace(spec, **{field: change(field, getattr(spec, field)) for field in LINKS})


def memory_after_edit(memory: Memory, old: JobSpec, spec: JobSpec, now: float) -> Memory:
    state = MonitorState() if _starts_afresh(old, spec) else memory.monitor
    if state.seen and identity_of(old) != identity_of(spec):
        state = replace(state, has_new_source=True)
    if old.tracks_items and not spec.tracks_items:
        state = replace(state, items=None)
    memory = replace(memory, monitor=state)
    memory = holds.recounted(memory)
    if old.script != spec.script:
        memory = replace(memory, key=None, pending_key=None)
    if not (hold := memory.hold):
        return memory
    if any(getattr(old, name) != getattr(spec, name) for name in _LIFTS.get(hold.reason, ())):
        return holds.release_now(memory, now)
    # The edit may have been the fix, so the next slot need not wait for the retry.
    return replace(memory, hold=Hold(hold.reason, 0, hold.release_at, hold.ends_on_reload))


def _free_name(tx: Tx, spec: JobSpec) -> str:
    """Never from the prompt or the message, because a read-only link shows names."""
    script = PurePath(spec.script or spec.monitor_script or spec.monitor_path or "").stem
    words = script or urlsplit(spec.first_url).hostname
    base = "".join(filter(str.isprintable, one_line(words or "", 40))).strip() or "job"
    names = (base, *(f"{base} {number}" for number in range(2, 10)), f"{base} {new_job_id()}")
    return next(name for name in names if not tx.jobs.lookup(name))
