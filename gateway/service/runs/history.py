"""Reading the ledger."""

from typing import TypedDict

import anyio.to_thread
from msgspec import Struct
from msgspec.structs import replace

from cron.records.job import Job
from cron.records.run import Detail, Outcome, Run
from cron.render.markdown import render
from cron.store import Tx
from cron.support.errors import NotFound
from cron.support.text import decode
from gateway.service.core import Service
from gateway.service.operation import MAX_ROWS, Id, Limit, operation
from gateway.service.replies import OfJob, RunJson, Time
from gateway.service.runs.versions import text_of_run
from gateway.service.views import Views, encoded, iso, shaped, zone_shown


class Page(Struct):
    """`before` is the id of the previous page's last run. `quiet: false` leaves quiet ticks out."""

    job_id: Id | None = None
    limit: Limit = 20
    before: Id | None = None
    quiet: bool = True


class Span(TypedDict):
    outcome: Outcome
    count: int
    first_at: Time
    last_at: Time


class RunList(TypedDict):
    runs: list[RunJson]
    spans: list[Span]


@operation("GET", "/api/crons/runs")
async def list_runs(service: Service, query: Page) -> RunList:
    """The ledger, newest first. `spans` are one job's older quiet runs, folded and counted."""

    def read(tx: Tx) -> RunList:
        job, views = tx.jobs.find(query.job_id) if query.job_id else None, Views(tx, service.setup)
        limit, zone = min(query.limit, MAX_ROWS), zone_shown(job, service.setup)
        runs = tx.runs.newest(job.id if job else None, limit, query.before, quiet=query.quiet)
        spans = [
            shaped(Span, span, first_at=iso(span.first_at, zone), last_at=iso(span.last_at, zone))
            for span in (tx.runs.spans(job.id) if job else [])
        ]
        return {"runs": [encoded(views.run(run)) for run in runs], "spans": spans}

    return await service.read(read)


class WhichRun(Struct):
    """With no `run_id`, the job's newest finished run."""

    job_id: Id
    run_id: Id | None = None

    def find(self, tx: Tx) -> tuple[Job, Run]:
        job = tx.jobs.find(self.job_id)
        run = (
            tx.runs.get(self.run_id.strip().lower())
            if self.run_id
            else tx.runs.latest_finished(job.id)
        )
        if run and run.job_id == job.id:
            return job, run
        if self.run_id:
            raise NotFound(
                f"Job '{job.name}' has no run {self.run_id}. `wakegate cron runs` lists them."
            )
        raise NotFound(f"Job '{job.name}' has not run yet. `wakegate cron run` runs it now.")


class CallJson(TypedDict):
    number: int
    role: str
    provider: str
    model: str | None
    at: Time
    reserved_usd: float | None
    state: str
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class RunDetail(TypedDict):
    run: RunJson
    detail: Detail
    calls: list[CallJson]


@operation("GET", "/api/crons/detail")
async def detail(service: Service, query: WhichRun) -> RunDetail:
    """One run with its long texts: the diff, script output, prompt, tool calls and response."""

    def read(tx: Tx) -> tuple[Job, RunDetail]:
        job, run = query.find(tx)
        views, zone = Views(tx, service.setup), zone_shown(job, service.setup)
        calls = [shaped(CallJson, c, at=iso(c.at, zone)) for c in tx.calls.of_run(run.id)]
        return job, {"run": views.run(run), "detail": tx.runs.detail(run.id), "calls": calls}

    job, shown = await service.read(read)
    if shown["detail"].monitor_diff and shown["detail"].monitor_output is None:
        text = await text_of_run(service, job, shown["run"]["id"])
        shown["detail"] = replace(shown["detail"], monitor_output=text)
    return shown


class Markdown(OfJob):
    run_id: str
    output_file: str | None
    content: str


@operation("GET", "/api/crons/markdown")
async def markdown(service: Service, query: WhichRun) -> Markdown:
    """A run's output file, or the same from the ledger if the file is gone."""
    job, run = await service.read(query.find)
    path = service.setup.output_file(run)
    content = await anyio.to_thread.run_sync(read_output, path) if path else None
    if not content:
        zone = zone_shown(job, service.setup)
        content = await service.read(lambda tx: render(job, run, tx.runs.detail(run.id), zone))
    return {"job_id": job.id, "run_id": run.id, "output_file": path, "content": content}


def read_output(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return decode(file.read())
    except (FileNotFoundError, IsADirectoryError):
        return None
