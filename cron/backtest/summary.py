"""A backtest's result, and the lack of one, in words."""

import shlex
from collections.abc import Iterator
from datetime import tzinfo

from cron.backtest.trial import Trial
from cron.definition.spec import JobSpec
from cron.records.job import Job
from cron.support.notice import Notice
from cron.support.text import local_time
from cron.support.units import counted, dollars


def headline(job: Job, tried: JobSpec | None, trial: Trial, saved_usd: float | None) -> str:
    if not trial.observations:
        return f"There is nothing to replay yet. {_how_to_get_history(job)}"
    wakes = counted(trial.wakes_after, "wake")
    span = counted(trial.observations, "observation" if job.spec.has_monitor else "run")
    if tried == job.spec:
        return f"{wakes} in {span}, as the job is now. Give filter or hold flags to compare."
    if trial.wakes_after == trial.wakes_before:
        return f"{wakes} in {span}, the same as now."
    money = ""
    if saved_usd:
        money = f", about {dollars(abs(saved_usd))} {'less' if saved_usd > 0 else 'more'}"
    return f"{wakes} instead of {trial.wakes_before:,} in {span}{money}."


def shorter(trial: Trial) -> str:
    """A sentence to follow the headline, if the findings would be of another size."""
    before, after = trial.before.characters, trial.after.characters
    changes = f" {after:,} characters of changes instead of {before:,}." * (before != after)
    spared = trial.before.context * (bool(trial.after.wakes) and not trial.after.context)
    return changes + f" {spared:,} characters of unchanged text are left out." * bool(spared)


def caveats(job: Job, trial: Trial, zone: tzinfo) -> Iterator[str]:
    if trial.held_until is not None:
        when = local_time(trial.held_until, zone)
        yield f"That counts a wake still held at the end, until {when}."
    if trial.errors:
        failures = counted(trial.errors, "observation")
        yield f"The filters would have failed on {failures}: {trial.first_error}"
    if trial.observations < trial.stored:
        yield f"The source is large, so only the newest of {trial.stored:,} stored were replayed."
    if job.spec.screen_if and trial.observations:
        yield Notice(
            "{--if} is not replayed, as that would call a model: every change counts as passing it."
        )
    if job.spec.script and job.spec.has_monitor:
        yield "The script is not replayed: every change that passes the monitor counts as a wake."
    elif job.spec.script and trial.observations:
        yield "The script was not run again: its recorded verdicts were replayed."


def too_little_history(job: Job, count: int, needed: int) -> str:
    if not job.spec.has_monitor:
        return Notice(
            "Job '{}' has no monitor, and filters need {--monitor-url} or {--monitor-script}. To "
            "make it wake less, try {--cooldown} with `wakegate cron backtest`.",
            job.name,
        )
    return (
        f"There is too little history: {counted(count, 'observation')}, where {needed} are needed "
        f"and 20 are better. {_how_to_get_history(job)}"
    )


def no_noise(count: int) -> str:
    return (
        f"No noise was found in {counted(count, 'observation')}: "
        "nothing that a filter could hide changes on most ticks."
    )


def _how_to_get_history(job: Job) -> str:
    return f"Each tick adds to the history, as does `wakegate cron run {shlex.quote(job.name)}`."
