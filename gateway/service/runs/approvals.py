"""Where a person joins a wake: answering an approval, and replying to a report."""

from functools import partial
from typing import Annotated, TypedDict

from msgspec import Meta, Struct

from cron.ledger import approvals
from cron.ledger.follow_ups import add_follow_up
from cron.ledger.jobs import save_job
from cron.records.approval import Approval, ApprovalState, FollowUp
from cron.store import Tx
from cron.support.errors import Conflict, NotFound, Refusal
from gateway.service.core import Service
from gateway.service.operation import MAX_ROWS, OWNER, Id, RowId, RowQuery, Who, operation
from gateway.service.replies import Done, OfJob, Row, Time
from gateway.service.views import iso, shaped, zone_shown


class ApprovalJson(Row):
    id: int
    run_id: str
    state: str
    tool: str
    shown: str
    asked_at: Time
    expires_at: Time
    answered_at: Time | None
    answered_by: str | None
    started: bool


def approval_json(tx: Tx, service: Service, approval: Approval) -> ApprovalJson:
    job = tx.jobs.get(approval.job_id)
    zone = zone_shown(job, service.setup)
    return shaped(
        ApprovalJson,
        approval,
        job_name=job.name if job else None,
        timezone=str(zone),
        state=approval.state_at(service.clock.now()),
        asked_at=iso(approval.asked_at, zone),
        expires_at=iso(approval.expires_at, zone),
        answered_at=iso(approval.answered_at, zone),
        started=approval.is_used,
    )


class Approvals(TypedDict):
    approvals: list[ApprovalJson]


@operation("GET", "/api/crons/approvals")
async def list_approvals(service: Service, query: RowQuery) -> Approvals:
    """Tool calls that wait for approval, newest first; with `all`, answered ones too."""

    def read(tx: Tx) -> Approvals:
        job_id = tx.jobs.find(query.job_id).id if query.job_id else None
        found = tx.approvals.newest(job_id, min(query.limit, MAX_ROWS), answered_too=query.all)
        shown = map(partial(approval_json, tx, service), found)
        return {"approvals": [each for each in shown if query.all or each["state"] == "pending"]}

    return await service.read(read)


class Answer(Struct):
    id: RowId
    by: Who = OWNER


class Answered(Done):
    approval: ApprovalJson


@operation("POST", "/api/crons/approvals/approve")
async def approve(service: Service, query: Answer) -> Answered:
    """Let the call run, once. The wake then goes on from where it stopped."""
    return await _answer(service, query, "approved")


@operation("POST", "/api/crons/approvals/deny")
async def deny(service: Service, query: Answer) -> Answered:
    """Refuse the call. The model is told, and the wake goes on."""
    return await _answer(service, query, "denied")


async def _answer(service: Service, query: Answer, state: ApprovalState) -> Answered:
    def work(tx: Tx) -> Answered:
        if not (approval := tx.approvals.get(query.id)):
            raise NotFound(
                f"There is no approval {query.id}. `wakegate cron approvals` lists them.",
                field="id",
            )
        job, now = tx.jobs.find(approval.job_id), service.clock.now()
        job, approval = approvals.answer(tx, service.setup, job, approval, state, query.by, now)
        save_job(tx, job)
        paused = [f"Job '{job.name}' is paused, so its wake goes on when it is resumed."]
        return {
            "ok": True,
            "approval": approval_json(tx, service, approval),
            "warnings": (paused if job.pause else []) + service.warnings,
        }

    return await service.write(work)


class Replying(Struct):
    """The answer is a run's `message`. It also goes to `channel`, under the message `reply_to`."""

    run_id: Id
    text: Annotated[str, Meta(min_length=1, max_length=16_000)]
    by: Who = OWNER
    channel: Id | None = None
    reply_to: Id | None = None


class Replied(Done, OfJob):
    pass


@operation("POST", "/api/crons/reply")
async def reply(service: Service, query: Replying) -> Replied:
    """Reply to a run's report. Its model answers in a run of its own, within the job's budget."""
    setup, directory = service.setup, service.loaded.routing.directory
    channel = query.channel and directory.canonical(query.channel)

    def work(tx: Tx) -> Replied:
        run = tx.runs.get(query.run_id)
        if not (report := tx.runs.get(run.answers) if run and run.answers else run):
            raise NotFound("That report is no longer in the ledger.", field="run_id")
        job = tx.jobs.find(report.job_id)
        if not setup.calls_model(job.spec):
            raise Refusal(f"Job '{job.name}' has no model, so it cannot answer replies.")
        if report.outcome != "ok":
            raise Refusal("Only a report can be replied to, and that run made none.")
        if job.pause:
            raise Conflict(f"Job '{job.name}' is paused. Resume it, then reply again.")
        text, now = setup.secrets_for(job.spec).mask(query.text), service.clock.now()
        follow_up = FollowUp(job.id, report.id, text, query.by, now, channel, query.reply_to)
        save_job(tx, add_follow_up(tx, job, follow_up))
        return {"ok": True, "job_id": job.id, "warnings": service.warnings}

    return await service.write(work)
