"""What a run's steps work with. None of it changes while the run lasts."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass

from cron.ports import Clock, SourceRequest
from cron.records.job import Job
from cron.records.memory import Snapshot
from cron.records.run import Run
from cron.setup import Setup
from cron.support.cancel import CancelEvent
from cron.support.places import Places
from cron.support.secrets import Secrets

_PROGRAMS = os.path.dirname(sys.executable)


@dataclass(frozen=True)
class Context:
    """`is_dry` is for `cron test`: scripts are told, and a monitor's text is always kept."""

    setup: Setup
    clock: Clock
    places: Places
    secrets: Secrets
    cancel: CancelEvent
    is_dry: bool = False
    note_worker: Callable[[str], object] = str

    def environment(self, job: Job, run: Run) -> dict[str, str]:
        """What the job's scripts and tools get."""
        env = self.secrets.script_env.copy()
        # So that a script finds `wakegate`, for its notepad, under a service's bare PATH.
        env["PATH"] = f"{env.get('PATH', os.defpath)}:{_PROGRAMS}"
        for name, is_set, value in (entry.partition("=") for entry in job.spec.env):
            if (given := value if is_set else self.secrets.get(name)) is not None:
                env[name] = given
        env["WAKEGATE_HOME"] = str(self.setup.home)
        env["WAKEGATE_JOB_ID"], env["WAKEGATE_JOB_NAME"] = job.id, job.name
        env["WAKEGATE_RUN_ID"], env["WAKEGATE_STATE"] = run.id, job.memory.state or ""
        if self.is_dry:
            env["WAKEGATE_DRY_RUN"] = "1"
        return env

    def request(self, job: Job, run: Run, seen: Snapshot | None = None) -> SourceRequest:
        slot = run.scheduled_for if run.trigger == "schedule" else None
        return SourceRequest(
            job.spec,
            self.setup.home,
            self.environment(job, run),
            self.secrets,
            self.cancel,
            self.clock,
            self.places,
            slot or run.started_at,
            run.force,
            seen,
            job.memory.monitor.position,
            self.setup.fetch_public,
            job.id,
            job.memory.monitor.seen is None,
            browser=self.setup.browser,
            search=self.setup.search,
        )
