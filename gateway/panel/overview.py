"""The panel's first page, in one request."""

from typing import Annotated

from msgspec import Meta, Struct

from cron.definition.declare import Text, Texts
from cron.definition.spec import SOURCE_OPTIONS, JobSpec
from cron.definition.tags import tidy_tags
from cron.records.job import State
from cron.store import Tx
from gateway.panel.problems import jobs_with_stuck_mail, problems
from gateway.service.admin.health import status
from gateway.service.core import Service
from gateway.service.operation import Json, Nothing, RowQuery, operation
from gateway.service.runs.approvals import list_approvals
from gateway.service.runs.costs import month
from gateway.service.views import job_json

JOBS_PER_PAGE = 25
# The next come up as these are answered.
_APPROVALS_SHOWN = 20
_ROW = [
    "id",
    "name",
    "state",
    "schedule_display",
    "timezone",
    "next_run_at",
    "last_run_at",
    "last_outcome",
    "last_error",
    "last_delivery_error",
    "paused_reason",
    "paused_until",
    "held",
    "held_reason",
    "live_run_id",
    "approval_id",
    "needs_attention",
    "recent",
    "script",
    "tags",
    "collect_tag",
    *SOURCE_OPTIONS,
    "collect_from",
    "hook_secret_env",
    "after",
    "after_failure",
    "heartbeat",
    "heartbeat_status",
]
_ROW_OPTIONS = [name for name in _ROW if name in JobSpec.__struct_fields__]


class OverviewPage(Struct):
    """`problems` is how many incidents, and how many unsent messages, to list."""

    q: Text = ""
    tag: Texts = ()
    state: State | None = None
    page: Annotated[int, Meta(ge=1, le=10**6)] = 1
    problems: Annotated[int, Meta(ge=1, le=500)] = 4


@operation("GET", "/api/panel/overview")
async def overview(service: Service, query: OverviewPage) -> Json:
    """The gateway's status, this month's sums, the first problems, and one page of jobs."""

    def read(tx: Tx) -> Json:
        offset = (query.page - 1) * JOBS_PER_PAGE
        page, total = tx.jobs.page(
            query.q, query.state, offset, JOBS_PER_PAGE, tidy_tags(query.tag)
        )
        whole = (job_json(job, service.setup, _ROW_OPTIONS) for job in page)
        waiting = jobs_with_stuck_mail(tx, [job.id for job in page])
        rows = [with_panel_fields({name: job[name] for name in _ROW}, waiting) for job in whole]
        jobs = {
            "jobs": rows,
            "total": total,
            "per_page": JOBS_PER_PAGE,
            "tags": tx.jobs.count_by_tag(),
        }
        return jobs | problems(tx, service, query.problems)

    gateway = await status(service, Nothing())
    del gateway["live_runs"]
    return {
        "now": service.clock.now(),
        "status": gateway,
        "month": await month(service, Nothing()),
        "channels": service.loaded.routing.directory.names,
        **await list_approvals(service, RowQuery(limit=_APPROVALS_SHOWN)),
        **await service.read(read),
    }


@operation("GET", "/api/panel/selection")
async def selection(service: Service, query: OverviewPage) -> Json:
    """The id and name of every job that matches, on any page."""

    def read(tx: Tx) -> Json:
        jobs, _ = tx.jobs.page(query.q, query.state, 0, -1, tidy_tags(query.tag))
        return {"names": [(job.id, job.name) for job in jobs]}

    return await service.read(read)


def with_panel_fields(job: Json, waiting: set[str]) -> Json:
    """Adds the job's source, of whatever kind, and whether its mail is stuck."""
    source = next((job[name] for name in SOURCE_OPTIONS if job[name]), None)
    source = source[0] if isinstance(source, list) else source
    return job | {"source": source, "is_held_up": job["id"] in waiting}
