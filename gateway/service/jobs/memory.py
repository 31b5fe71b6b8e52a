"""What a job remembers: its gate state and its notepad."""

import json
from typing import Any, TypedDict

from msgspec import Struct
from msgspec.structs import replace

from cron.gates.wake_line import encode_state
from cron.ledger.jobs import save_job
from cron.records.job import Job
from cron.store import Tx
from cron.support.errors import NotFound, Refusal, did_you_mean
from gateway.service.core import Service
from gateway.service.operation import Id, OneJob, operation
from gateway.service.replies import OfJob, Ok


class GateState(OfJob):
    state: Any


@operation("GET", "/api/crons/state")
async def show_state(service: Service, query: OneJob) -> GateState:
    """The gate state that the job's next run gets in WAKEGATE_STATE."""
    return _state(service, await service.read(lambda tx: tx.jobs.find(query.job_id)))


class NewState(Struct):
    """`state` is JSON text. With none, the state is cleared."""

    job_id: Id
    state: str = "null"


@operation("POST", "/api/crons/state")
async def set_state(service: Service, query: NewState) -> GateState:
    """Set or clear the gate state, as when rewinding a cursor."""
    try:
        value = json.loads(query.state)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"""The state is not JSON ({error}). Write it like '{{"seen": 5}}'.""", field="state"
        ) from None
    state = None if value is None else encode_state(value)

    def work(tx: Tx) -> Job:
        job = tx.jobs.find(query.job_id)
        return save_job(tx, replace(job, memory=replace(job.memory, state=state)))

    return _state(service, await service.write(work))


def _state(service: Service, job: Job) -> GateState:
    text = service.setup.secrets_for(job.spec).mask(job.memory.state or "null")
    try:
        return {"job_id": job.id, "state": json.loads(text.replace("\\ud", "\\\\ud"))}
    except ValueError:  # A secret was masked where JSON takes no text.
        return {"job_id": job.id, "state": text}


class Key(Struct):
    job_id: Id
    key: str | None = None


class Note(Struct):
    job_id: Id
    key: str
    value: str


class Notes(TypedDict, total=False):
    notes: dict[str, str]
    key: str
    value: str


@operation("GET", "/api/crons/notepad")
async def read_notes(service: Service, query: Key) -> Notes:
    """The job's notes or, with a `key`, one of them."""
    notes = await service.read(lambda tx: tx.notes.all(tx.jobs.find(query.job_id).id))
    if query.key is None:
        return {"notes": notes}
    if query.key not in notes:
        raise NotFound(f"There is no note '{query.key[:200]}'.{did_you_mean(query.key, notes)}")
    return {"key": query.key, "value": notes[query.key]}


class Noted(Ok):
    key: str
    value: str


@operation("POST", "/api/crons/notepad/set")
async def set_note(service: Service, query: Note) -> Noted:
    """Write a note: 16 KB a value, 64 KB a job."""

    def work(tx: Tx) -> Noted:
        job = tx.jobs.find(query.job_id)
        value = service.setup.secrets_for(job.spec).mask(query.value)
        tx.notes.set(job.id, query.key, value)
        return {"ok": True, "key": query.key, "value": value}

    return await service.write(work)


class Deleted(Ok):
    key: str
    deleted: bool


@operation("POST", "/api/crons/notepad/delete")
async def delete_note(service: Service, query: Key) -> Deleted:
    """Delete a note. `deleted` is false if there was none."""
    if (key := query.key) is None:
        raise Refusal("key is required.", field="key")
    deleted = await service.write(lambda tx: tx.notes.delete(tx.jobs.find(query.job_id).id, key))
    return {"ok": True, "key": key, "deleted": deleted}
