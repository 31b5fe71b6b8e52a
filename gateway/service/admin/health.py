"""The gateway itself: its status, and reloading or stopping it."""

import os
from typing import TypedDict

import anyio.to_thread

from cron.store import Tx
from cron.support.errors import Conflict, Refusal, StoreError
from gateway import __version__
from gateway.service.admin.backups import BackupStatus, backup_status
from gateway.service.core import Service
from gateway.service.disk import DiskUse
from gateway.service.operation import Nothing, operation
from gateway.service.replies import Done, OfJob, Ok, RunJson, Time
from gateway.service.views import Views, iso, zone_shown

_LIVE_RUNS_SHOWN = 50


class NextDue(OfJob):
    name: str
    at: Time
    timezone: str


class StoredStatus(TypedDict, total=False):
    """Left out while the database is unusable."""

    jobs: dict[str, int]
    live_runs: list[RunJson]
    live_run_count: int
    next_due: NextDue | None
    outbox: dict[str, int]
    open_incidents: int
    # Those that jobs name. /api/workers has their workers.
    pools: list[str]
    backup: BackupStatus | None


class Status(StoredStatus):
    running: bool
    healthy: bool
    pid: int | None
    heartbeat_age_seconds: float | None
    error: str | None
    reload_error: str | None
    stopping: bool
    configured: bool
    version: str
    home: str
    timezone: str
    started_at: Time | None
    panel_url: str | None
    public_url: str | None
    disk: DiskUse
    warnings: list[str]


@operation("GET", "/api/gateway/status")
async def status(service: Service, query: Nothing) -> Status:
    """The ticker's heartbeat, live runs, the next due job, and what needs attention."""
    ticker, setup = service.ticker, service.setup
    try:
        stored = await service.read(lambda tx: _stored_status(service, tx))
    except StoreError:
        if not service.store.fault:
            raise
        stored = {}  # The fault is the answer, and says more than this error.
    return {
        "running": ticker is not None,
        "healthy": is_healthy(service),
        "pid": os.getpid() if ticker else None,
        "heartbeat_age_seconds": round(ticker.heartbeat_age, 3) if ticker else None,
        "error": health_error(service),
        "reload_error": service.reload_error,
        "stopping": service.stopping.is_set(),
        "configured": True,
        "version": __version__,
        "home": str(service.home.root),
        "timezone": setup.zone.key,
        "started_at": iso(ticker.up_since, setup.zone) if ticker else None,
        "panel_url": service.panel_url,
        "public_url": service.loaded.config.gateway.public_base,
        "disk": await anyio.to_thread.run_sync(service.disk.use, service.clock.now()),
        **stored,
        "warnings": [
            *service.warnings,
            *service.listening.warnings,
            *filter(None, [service.listener_problem, restore_note(service)]),
        ],
    }


def _stored_status(service: Service, tx: Tx) -> StoredStatus:
    setup = service.setup
    due, recorded, me = tx.jobs.next_due(), tx.runs.live(), service.runner.owner
    alive = set(filter(me.is_alive, {each.owner for each in recorded}))
    live = [each for each in recorded if each.owner in alive]
    job = tx.jobs.get(due[0]) if due else None
    zone = zone_shown(job, setup)
    return {
        "jobs": tx.jobs.count_by_state(),
        "live_runs": [Views(tx, setup).run(each.run) for each in live[:_LIVE_RUNS_SHOWN]],
        "live_run_count": len(live),
        "next_due": {
            "job_id": job.id,
            "name": job.name,
            "at": iso(due[1] or service.clock.now(), zone),
            "timezone": str(zone),
        }
        if due and job
        else None,
        "outbox": tx.outbox.count_unsent(),
        "open_incidents": tx.incidents.count_open(),
        "pools": sorted(tx.jobs.count_by_pool() if service.loaded.config.workers.temporal else ()),
        "backup": backup_status(service, tx),
    }


def is_healthy(service: Service) -> bool:
    """Whether jobs fire. A failed reload is no part of it: a restart would then make it worse."""
    is_ticking = service.ticker is not None and service.ticker.is_healthy
    return is_ticking and not service.stopping.is_set() and not health_error(service)


def health_error(service: Service) -> str | None:
    return (service.store.fault or service.ticker.error) if service.ticker else None


def restore_note(service: Service) -> str | None:
    if service.restored_at is None:
        return None
    return (
        f"The database was found deleted at {iso(service.restored_at, service.setup.zone)}, and "
        "the gateway put it back whole. Find what deleted it: output files do not come back."
    )


@operation("POST", "/api/gateway/reload")
async def reload(service: Service, query: Nothing) -> Done:
    """Read config.toml and .env again. A bad file leaves the old config running."""
    _require_gateway(service)
    before = service.loaded.config.gateway
    try:
        await service.reload()
    except Refusal as refusal:
        raise Refusal(f"{refusal} The gateway keeps its old config.") from None
    after = service.loaded.config.gateway
    changed = [
        key for key in ("listen", "log_format") if getattr(before, key) != getattr(after, key)
    ]
    return {
        "ok": True,
        "warnings": [f"gateway.{key} changes at the next start." for key in changed],
    }


class Stopping(Ok):
    pid: int


@operation("POST", "/api/gateway/stop")
async def stop(service: Service, query: Nothing) -> Stopping:
    """Stop claiming, give live runs 20 seconds, and exit."""
    _require_gateway(service)
    service.stopping.set()
    return {"ok": True, "pid": os.getpid()}


def _require_gateway(service: Service) -> None:
    if service.ticker is None:
        raise Conflict("The gateway is not running. Start it with `wakegate gateway run`.")
