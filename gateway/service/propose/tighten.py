"""When most of a job's wakes are unwanted, its owner is offered a tighter gate, once."""

import shlex
from collections import Counter

import anyio
import structlog
from msgspec import Struct
from msgspec.structs import replace

from cron.backtest.recording import Recording
from cron.definition.declare import Text
from cron.definition.define import fields_of
from cron.ledger.mail import post
from cron.propose.labels import FEWEST, is_unwanted, labels_of
from cron.propose.options import as_flags
from cron.propose.tasks import from_labels
from cron.propose.views import Tighter
from cron.records.chat import Action
from cron.records.job import Job
from cron.store import Changes, Event, Tx
from cron.support.errors import Conflict, NotFound, WakegateError
from cron.support.processes.workers import TooSlow, offload
from cron.support.text import fenced, sha256
from cron.support.units import counted, dollars
from gateway.delivery.buttons import Choice, offer
from gateway.service.core import Service
from gateway.service.operation import Id, Json, operation
from gateway.service.replies import Ok
from gateway.service.runs.backtest import find_job, one_at_a_time, save_filters

_DEADLINE = 60.0

log = structlog.get_logger()


class Tightener:
    """Searches once a job has had some unwanted wakes, and ever more rarely if it finds nothing."""

    def __init__(self, service: Service) -> None:
        self._service, self._unwanted = service, Counter[str]()
        self._due: set[str] = set()
        self._has_work = anyio.Event()

    async def run(self) -> None:
        self._service.store.listeners.append(self._hear)
        try:
            while True:
                await self._has_work.wait()
                self._has_work = anyio.Event()
                while self._due:
                    await self._consider(self._due.pop())
        finally:
            self._service.store.listeners.remove(self._hear)

    def _hear(self, changes: Changes) -> None:
        for event in changes.events:
            if event.job and event.job.spec.has_monitor and event.run and is_unwanted(event.run):
                self._unwanted[event.job.id] += 1
                tens, rest = divmod(self._unwanted[event.job.id], FEWEST)
                # Also at the first, since the count starts anew with the gateway.
                if (tens, rest) == (0, 1) or (not rest and tens.bit_count() == 1):
                    self._due.add(event.job.id)
                    self._has_work.set()

    async def _consider(self, job_id: str) -> None:
        try:
            await offer_tighter(self._service, job_id)
        except (WakegateError, TooSlow) as error:
            log.info("no_tighter_gate", job_id=job_id, error=type(error).__name__)
        except Exception:  # Advice must not stop the gateway.
            log.exception("tightening_crashed", job_id=job_id)


async def find_tighter(service: Service, job: Job, recording: Recording) -> Tighter | None:
    """Raises TooSlow."""
    labels = await service.read(lambda tx: labels_of(tx, job.id))
    if not labels or len(recording.observations) < FEWEST:
        return None
    zone = job.zone(service.setup.zone)
    return await offload(from_labels, job, zone, recording, labels, timeout=_DEADLINE)


async def offer_tighter(service: Service, job_id: str) -> None:
    job = await find_job(service, job_id)
    is_told = job.history.advised_on == (basis := _basis(job))
    if is_told or not await service.read(lambda tx: labels_of(tx, job.id)):
        return
    async with one_at_a_time():
        recording = await service.read(lambda tx: Recording.read(tx, job.id))
        if not (found := await find_tighter(service, job, recording)):
            return
    setup, text = service.setup, _message(service, job, found)
    action = Action("tighten", job.id, given={"fields": found.edit.fields, "basis": basis})

    def send(tx: Tx) -> None:
        if not (present := tx.jobs.get(job.id)) or present.spec != job.spec:
            return
        tx.jobs.save(replace(present, history=replace(present.history, advised_on=basis)))
        now, listening = service.clock.now(), service.loaded.routing.directory.listening
        channels = setup.post.channels(job.spec, for_alert=False)
        post(tx, setup, job, None, "answer", text, [c for c in channels if c not in listening], now)
        for channel in (each for each in channels if each in listening):
            choices = [Choice("Apply", action, f"tighten {job.id} {basis}")]
            buttons = offer(tx, channel, listening[channel], choices, now)
            post(tx, setup, None, None, "answer", text, [channel], now, buttons=buttons)

    await service.write(send)


def _basis(job: Job) -> str:
    return sha256(repr(fields_of(job.spec)).encode())[:16]


def _message(service: Service, job: Job, found: Tighter) -> str:
    usd = job.history.wake_usd if service.setup.calls_model(job.spec) else None
    saving = counted(found.saved, "wake") + (f", about {dollars(usd * found.saved)}" if usd else "")
    command = shlex.join(["wakegate", "cron", "edit", job.name, *as_flags(found.edit.fields)])
    hidden = fenced("\n".join(found.edit.hides))
    return service.setup.secrets_for(job.spec).mask(
        f"Most recent wakes of '{job.name}' were unwanted. A tighter gate would have saved "
        f"{saving}. {found.edit.why} It would have hidden changes such as:\n{hidden}\n"
        f"Nothing has been changed. To apply it:\n{fenced(command)}"
    )


class Tightening(Struct):
    """`fields` and `basis` are those of the offer."""

    job_id: Id
    fields: Json
    basis: Text


class Tightened(Ok):
    name: str
    warnings: list[str]


@operation("POST", "/api/crons/tighten")
async def apply_tighter(service: Service, query: Tightening) -> Tightened:
    """Save an offered gate, unless the job has been edited since."""
    job = await find_job(service, query.job_id)
    if _basis(job) != query.basis:
        raise Conflict("The job has been edited since. `wakegate cron noise` makes a new offer.")
    return {
        "ok": True,
        "name": job.name,
        "warnings": await save_filters(service, job, query.fields),
    }


class Unwanted(Struct):
    run_id: Id


@operation("POST", "/api/crons/unwanted")
async def mark_unwanted(service: Service, query: Unwanted) -> Ok:
    """Say that a report was not wanted, as "Less like this" does. It changes no filter."""

    def mark(tx: Tx) -> None:
        if not (run := tx.runs.get(query.run_id)) or run.outcome != "ok":
            raise NotFound("There is no such report.", field="run_id")
        if not run.is_unwanted:
            tx.runs.amend(run := replace(run, is_unwanted=True))
            tx.announce(Event("job_updated", tx.jobs.get(run.job_id), run))

    await service.write(mark)
    return {"ok": True}
