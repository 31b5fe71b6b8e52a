"""The findings that a job holds: listing them, and dropping them."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from cron.gates.backlog import MAX_FINDINGS
from cron.ledger.findings import drop_findings, held_by
from cron.ledger.jobs import save_job
from cron.ledger.triggers.queue import drop_waiting
from cron.records.finding import Findings
from cron.records.job import Job
from cron.store import Tx
from cron.support.errors import NotFound
from cron.support.text import clip
from gateway.service.core import Service
from gateway.service.operation import Id, operation
from gateway.service.replies import Done, FindingJson, JobJson, OfJob
from gateway.service.views import finding_json, job_json

# A list has this much text in all, and at least a line of each finding.
_LISTED = 256_000
_LEAST_SHOWN = 200
_TOO_LATE = (
    "Too late for the run that is going: the model is already reading, and its report may tell of "
    "this. Cancel that run to stop it."
)


class Held(Struct):
    """With `id`, that finding alone, and with all of its text."""

    job_id: Id
    id: int | None = None


class FindingList(OfJob):
    findings: list[FindingJson]


@operation("GET", "/api/crons/held")
async def held(service: Service, query: Held) -> FindingList:
    """The job's findings, in the order in which they will be read, and why they wait."""

    def read(tx: Tx) -> FindingList:
        job = tx.jobs.find(query.job_id)
        findings = held_by(tx, job)
        if query.id is None:
            return {"job_id": job.id, "findings": findings_json(tx, service, job, findings)}
        if not (one := [tx.findings.with_text(f) for f in findings if f.id == query.id]):
            raise NotFound(f"Job '{job.name}' holds no finding {query.id}.", field="id")
        shown = finding_json(one[0], job, service.setup, service.clock.now())
        return {"job_id": job.id, "findings": [shown]}

    return await service.read(read)


def findings_json(tx: Tx, service: Service, job: Job, findings: Findings) -> list[FindingJson]:
    share, now = max(_LISTED // max(len(findings), 1), _LEAST_SHOWN), service.clock.now()
    texts = (replace(f, text=clip(tx.findings.with_text(f).text, share)) for f in findings)
    return [finding_json(finding, job, service.setup, now) for finding in texts]


class Dropping(Struct):
    """Without `ids`, all that the job holds, and the triggers that wait for a run."""

    job_id: Id
    ids: Annotated[tuple[int, ...], Meta(max_length=2 * MAX_FINDINGS)] | None = None


class Dropped(Done):
    dropped: int
    dropped_triggers: int
    findings: list[FindingJson]
    job: JobJson


@operation("POST", "/api/crons/drop")
async def drop(service: Service, query: Dropping) -> Dropped:
    """Discard findings. If one of `ids` is no longer held, nothing is dropped."""

    def work(tx: Tx) -> Dropped:
        setup, now, before = service.setup, service.clock.now(), tx.jobs.find(query.job_id)
        job, dropped = drop_findings(tx, setup, before, query.ids, now)
        job, triggers = drop_waiting(tx, setup, job, now) if query.ids is None else (job, 0)
        is_read = job.live_run and tx.calls.of_run(job.live_run)
        return {
            "ok": True,
            "warnings": [_TOO_LATE] if dropped and is_read else [],
            "dropped": len(dropped),
            "dropped_triggers": triggers,
            "findings": [finding_json(finding, before, setup, now) for finding in dropped],
            "job": job_json(save_job(tx, job), setup),
        }

    return await service.write(work)
