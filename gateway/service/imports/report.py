"""What every import says of a job: what came over, what differs and what to do next."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from cron.records.job import Job
from cron.setup import Setup
from cron.support.text import one_line
from cron.support.units import counted
from gateway.importers.notes import ImportNotes
from gateway.service.imports.waiting import is_waiting
from gateway.service.operation import Json
from gateway.service.views import job_json


@dataclass(frozen=True)
class Rows:
    """`to_activate` is the start of the advice for a job that only waits."""

    setup: Setup
    to_activate: str

    def new(self, job: Job, notes: ImportNotes, brought: list[str]) -> Json:
        return job_json(job, self.setup) | {
            "imported": True,
            "brought": brought,
            "differences": notes.differences,
            "obstacles": notes.obstacles,
            "awaits_activation": is_waiting(job),
            "next_step": self._next_step(job, notes.obstacles) if job.pause else None,
        }

    def known(self, job: Job, obstacles: list[str], differences: Sequence[str] = ()) -> Json:
        """A job from an earlier import."""
        reason = job.pause.reason if job.pause and not (obstacles or is_waiting(job)) else None
        paused = [f"Paused: {one_line(reason, 400)}"] if reason else []
        notes = ImportNotes([*paused, *differences], obstacles)
        return self.new(job, notes, []) | {"imported": False}

    def _next_step(self, job: Job, obstacles: list[str]) -> str:
        resume = f"`wakegate cron resume {shlex.quote(job.name)}`"
        if obstacles:
            return (
                f"Fix what stops it, as with `wakegate cron edit`, or accept it, and run {resume}."
            )
        if is_waiting(job):
            return f"{self.to_activate}, or run {resume}."
        return f"It stays paused until {resume}."


def already_here(count: int) -> list[str]:
    told = f"Already here, and not imported again: {counted(count, 'job')}."
    return [f"{told} `wakegate cron edit` changes one."] if count else []
