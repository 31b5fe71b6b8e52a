"""Makes the backups that [backup] asks for, and reports on them."""

import math
import sys
from typing import TypedDict

import msgspec
import structlog

from cron.store import Tx
from cron.store.tables.backups import LastBackup
from cron.support.errors import Refusal, StoreError
from cron.support.processes.process import run_process
from cron.support.units import HOUR, MINUTE
from gateway.backup import incident, rotation
from gateway.service.core import Service
from gateway.service.replies import Time
from gateway.service.views import iso

log = structlog.get_logger()


async def back_up_on_schedule(service: Service) -> None:
    """Looks each minute, so that it follows a reload, a suspend and a clock that was set."""
    while True:
        try:
            wait = await back_up_if_due(service)
        except StoreError as error:  # The gateway's health already tells of it.
            log.error("backup_failed", error=str(error))
            wait = incident.RETRY_AFTER
        await service.clock.sleep(wait)


async def back_up_if_due(service: Service) -> float:
    """Makes a backup if one is due. Returns the seconds until the next look."""
    now = service.clock.now()
    if not service.loaded.config.backup.is_on:
        if await service.read(incident.open_incident):
            await service.write(lambda tx: incident.close_incident(tx, now))
        return MINUTE
    if await service.read(lambda tx: _due_at(service, tx, now)) <= now:
        await _back_up(service, now)
    now = service.clock.now()
    due = await service.read(lambda tx: _due_at(service, tx, now))
    return min(max(due - now, 1), MINUTE)


async def _back_up(service: Service, now: float) -> None:
    loaded = service.loaded
    series, last = await service.write(lambda tx: (tx.backups.series(), tx.backups.last()))
    request = rotation.BackupRequest(
        str(service.home.root), loaded.config.backup, series, now, last
    )
    try:
        file = await _in_a_process(service, request)
    except Refusal as refusal:
        error = loaded.setup.secrets.mask(str(refusal))
        log.error("backup_failed", error=error)
        await service.write(
            lambda tx: incident.record_failure(tx, loaded, error, service.clock.now())
        )
        return

    def record(tx: Tx) -> None:
        tx.backups.set_last(LastBackup(now, file))
        incident.record_recovery(tx, loaded, service.clock.now())

    await service.write(record)
    log.info("backup_saved", file=file)


async def _in_a_process(service: Service, request: rotation.BackupRequest) -> str:
    """The new file's path. Raises Refusal."""
    try:
        done = await run_process(
            [sys.executable, "-P", "-X", "utf8", "-m", rotation.__name__],
            cwd="/",
            env=service.environ,
            timeout=HOUR,
            stdin=msgspec.json.encode(request),
        )
    except OSError as error:
        raise Refusal(f"Its process could not start: {error.strerror}.") from None
    if done.ending == "timeout":
        raise Refusal("It took over an hour. Check the disk of the folder under [backup].")
    if done.code != 0:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        raise Refusal(lines[-1] if lines else f"Its process ended with code {done.code}.")
    return done.stdout.decode(errors="replace").removesuffix("\n")


class BackupStatus(TypedDict):
    folder: str
    last_at: Time | None
    last_file: str | None
    next_at: Time | None
    error: str | None


def backup_status(service: Service, tx: Tx) -> BackupStatus | None:
    settings, zone, now = service.loaded.config.backup, service.setup.zone, service.clock.now()
    if not settings.is_on:
        return None
    last, failed, due = tx.backups.last(), incident.open_incident(tx), _due_at(service, tx, now)
    return {
        "folder": str(settings.place(service.home.root)),
        "last_at": iso(last.at, zone) if last else None,
        "last_file": last.file if last else None,
        "next_at": iso(max(due, now), zone) if due < math.inf else None,
        "error": failed.summary if failed else None,
    }


def _due_at(service: Service, tx: Tx, now: float) -> float:
    settings = service.loaded.config.backup
    last, failed = tx.backups.last(), incident.open_incident(tx)
    if not settings.is_on:  # By a reload, during the last backup.
        return math.inf
    tried_at = failed.last_at if failed else last.at if last else None
    if tried_at is None or tried_at > now:  # The first one, or the clock was set back.
        return now
    slot = settings.next_after(tried_at, service.setup.zone) or math.inf
    return min(slot, tried_at + incident.RETRY_AFTER) if failed else slot
