"""Dead-man switches: the gateway's own, and each job's --ping-url."""

from collections import deque
from collections.abc import Callable

import anyio
import structlog
from anyio.abc import TaskGroup

from cron.ports import Clock
from cron.records.reasons import Reason
from cron.records.run import Run
from cron.store import Changes
from cron.support.units import MINUTE
from gateway.delivery.ping import Signal, ping

# A slow ping service loses a job's older signals; it never holds up a run.
_QUEUED_PER_JOB = 4
_AT_ONCE = 16

log = structlog.get_logger()


async def ping_while_healthy(clock: Clock, url_if_healthy: Callable[[], str | None]) -> None:
    while True:
        if (url := url_if_healthy()) and (error := await ping(url)):
            log.warning("ping_failed", error=error)
        await clock.sleep(MINUTE)


class JobPinger:
    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks, self._places = tasks, anyio.CapacityLimiter(_AT_ONCE)
        self.queues: dict[str, deque[tuple[str, Signal, str]]] = {}

    def hear(self, changes: Changes) -> None:
        for event in changes.events:
            job, run = event.job, event.run
            if job and job.spec.ping_url and run and (signal := _signal(run)):
                if job.id not in self.queues:
                    self.queues[job.id] = deque(maxlen=_QUEUED_PER_JOB)
                    self._tasks.start_soon(self._send_in_order, job.id, job.name)
                self.queues[job.id].append((job.spec.ping_url, signal, run.id.zfill(32)))

    async def wind_down(self) -> None:
        while self.queues:  # noqa: ASYNC110 (only at exit, under the caller's deadline)
            await anyio.sleep(0.02)

    async def _send_in_order(self, job_id: str, name: str) -> None:
        async with self._places:
            while queue := self.queues[job_id]:
                if error := await ping(*queue.popleft()):
                    log.warning("ping_failed", job=name, error=error)
            del self.queues[job_id]


def _signal(run: Run) -> Signal | None:
    # Neither shows that the job is ticking.
    if run.trigger == "reply" or run.reason is Reason.ACTION:
        return None
    if run.outcome is None:
        return "start"
    if run.outcome in ("failed", "interrupted") or run.reason in (Reason.BACKOFF, Reason.BUDGET):
        return "fail"
    return None if run.outcome == "skipped" else "success"
