"""Pings to Healthchecks-style dead-man switches: the gateway's, and each job's --ping-url."""

import re
from collections import deque
from collections.abc import Callable
from typing import Literal
from urllib.parse import urlsplit

import anyio
import structlog
from anyio.abc import TaskGroup

from cron.ports import Clock
from cron.records.reasons import Reason
from cron.records.run import Run
from cron.store import Changes
from cron.support.clock import SystemClock
from cron.support.secrets import Secrets
from cron.support.units import MINUTE
from gateway.config.channels import url_problem
from gateway.delivery.channel import DeliveryError
from gateway.delivery.exchange import Exchange

DEADLINE = 10.0

Signal = Literal["start", "success", "fail"]

# Healthchecks answers 200 to pings that it has dropped.
_DROPPED = {
    "OK (not found)": "It knows no such check: correct the ping URL.",
    "OK (rate limited)": "It drops more than five pings a minute: ping less often.",
}
# A slow ping service loses a job's older signals; it never holds up a run.
_QUEUED_PER_JOB = 4
_AT_ONCE = 16

log = structlog.get_logger()


async def ping(url: str, signal: Signal = "success", run_id: str | None = None) -> str | None:
    """What went wrong, without the URL, or None. Never raises."""
    url = url.strip()
    if problem := url_problem(url):
        return f"The ping URL {problem}"
    parts = urlsplit(url)
    hidden = {"ping URL": url, "ping path": parts.path.strip("/"), "ping query": parts.query}
    exchange = Exchange("The ping service", Secrets({}, hidden=hidden), SystemClock())
    try:
        reply = await exchange.request(_signal_url(url, signal, run_id), DEADLINE, "GET")
    except DeliveryError as error:
        return str(error)
    if reply.ok and reply.text not in _DROPPED:
        return None
    fix = _DROPPED.get(reply.text)
    return f"The ping was dropped. {fix}" if fix else str(exchange.failure(reply))


def _signal_url(url: str, signal: Signal, run_id: str | None) -> str:
    parts = urlsplit(url)
    path = parts.path if signal == "success" else f"{parts.path.rstrip('/')}/{signal}"
    query = [parts.query] if parts.query else []
    # Healthchecks takes a run's id only in a UUID's dashed form.
    if groups := re.fullmatch(r"(.{8})(.{4})(.{4})(.{4})(.{12})", run_id or ""):
        query.append("rid=" + "-".join(groups.groups()))
    return parts._replace(path=path, query="&".join(query)).geturl()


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
