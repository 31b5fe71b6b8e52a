"""What the panel needs beside the other operations: each view in one request."""

import itertools
from datetime import tzinfo
from pathlib import Path
from typing import Annotated

import anyio.to_thread
from msgspec import Meta, Struct

from cron.definition.options import option_table
from cron.definition.settings import RELAY
from cron.definition.spec import SOURCE_OPTIONS, JobSpec, Text
from cron.gates.items.condition import Condition
from cron.ledger.findings import held_by
from cron.ledger.jobs import unlinked_from, unreported
from cron.records.job import Job, State
from cron.records.run import Run
from cron.render.message import first_words
from cron.store import Tx
from cron.store.totals import Tally
from gateway.panel.problems import held_up, problems
from gateway.panel.reply_html import reply_html
from gateway.panel.timeline import Stretch, timeline
from gateway.service.admin.health import status
from gateway.service.core import Service
from gateway.service.items.reading import Changes, item_history
from gateway.service.jobs.held import listed
from gateway.service.jobs.manage import show
from gateway.service.operation import Id, Json, Nothing, OneJob, operation
from gateway.service.runs.approvals import Listing, list_approvals
from gateway.service.runs.costs import month, tally_json
from gateway.service.runs.history import WhichRun
from gateway.service.runs.webui import delivery_options
from gateway.service.views import Views, iso, job_json, zone_shown

JOBS_PER_PAGE = 25
_SCRIPTS_SHOWN = 200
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
    *SOURCE_OPTIONS,
    "monitor_more_urls",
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
    state: State | None = None
    page: Annotated[int, Meta(ge=1, le=10**6)] = 1
    problems: Annotated[int, Meta(ge=1, le=500)] = 4


@operation("GET", "/api/panel/overview")
async def overview(service: Service, query: OverviewPage) -> Json:
    """The gateway's status, this month's sums, the first problems, and one page of jobs."""

    def read(tx: Tx) -> Json:
        offset = (query.page - 1) * JOBS_PER_PAGE
        page, total = tx.jobs.page(query.q, query.state, offset, JOBS_PER_PAGE)
        whole = (job_json(job, service.setup, _ROW_OPTIONS) for job in page)
        waiting = held_up(tx, [job.id for job in page])
        rows = [_marked({name: job[name] for name in _ROW}, waiting) for job in whole]
        jobs = {"jobs": rows, "total": total, "per_page": JOBS_PER_PAGE}
        return jobs | problems(tx, service, query.problems)

    gateway = await status(service, Nothing())
    del gateway["live_runs"]
    return {
        "now": service.clock.now(),
        "status": gateway,
        "month": await month(service, Nothing()),
        "channels": service.loaded.routing.directory.names,
        **await list_approvals(service, Listing(limit=_APPROVALS_SHOWN)),
        **await service.read(read),
    }


def _marked(job: Json, waiting: set[str]) -> Json:
    source = next((job[name] for name in SOURCE_OPTIONS if job[name]), None)
    return job | {"source": source, "is_held_up": job["id"] in waiting}


@operation("GET", "/api/panel/job")
async def job_page(service: Service, query: OneJob) -> Json:
    """One job, with what it holds, its problems, this month's sums, and the jobs that it names."""
    shown = await show(service, query)
    job_id, now = shown["job"]["id"], service.clock.now()

    def read(tx: Tx) -> Json:
        job = tx.jobs.find(job_id)
        items = {
            "has_items": job.spec.tracks_items,
            "has_list": job.spec.has_items,
            "named_fields": _named_fields(job.spec),
        }
        tallies = tx.totals.by("job_id", job_id, service.setup.day(now)[:7])
        return {
            "job": _marked(shown["job"], held_up(tx, [job_id])) | items,
            "findings": listed(tx, service, job, held_by(tx, job)),
            "month": tally_json(tallies.get(job_id, Tally())),
            "names": _names_of_jobs_in(tx, job),
            **problems(tx, service, 20, job_id),
        }

    waiting = await list_approvals(service, Listing(job_id))
    return shown | waiting | await service.read(read) | {"now": now}


def _named_fields(spec: JobSpec) -> list[str]:
    """The items' fields that the job's options are about."""
    conditions = (Condition(text).names for text in (spec.when, spec.clear_when) if text)
    watched = (name for name in spec.monitor_watch if not name.startswith("!"))
    return list(itertools.chain(*conditions, watched))


def _names_of_jobs_in(tx: Tx, job: Job) -> dict[str, str]:
    values = (getattr(job.spec, o["name"]) for o in option_table() if o["metavar"] == "JOB")
    ids = (each for value in values if value for each in ([value] if type(value) is str else value))
    return {other.id: other.name for other in map(tx.jobs.get, ids) if other}


@operation("GET", "/api/panel/removal")
async def removal(service: Service, query: OneJob) -> Json:
    """What deleting the job would lose, and what it would do to other jobs."""

    def read(tx: Tx) -> Json:
        job, now = tx.jobs.find(query.job_id), service.clock.now()
        readers = [
            {"name": old.name, "would_pause": bool(new.pause and not old.pause)}
            for old, new in unlinked_from(tx, job, now)
        ]
        findings = listed(tx, service, job, held_by(tx, job))
        return {"unreported": unreported(job), "findings": findings, "readers": readers}

    return await service.read(read)


class Timeline(Struct):
    """`keep` has the ids, joined by commas, of runs to list even if they are quiet or old."""

    job_id: Id
    limit: Annotated[int, Meta(ge=1, le=1000)] = 10
    keep: Text = ""


@operation("GET", "/api/panel/timeline")
async def job_timeline(service: Service, query: Timeline) -> Json:
    """A job's runs, newest first, with each quiet stretch as one entry."""

    def read(tx: Tx) -> Json:
        job, views = tx.jobs.find(query.job_id), Views(tx, service.setup)
        entries, has_more = timeline(tx, job.id, query.limit, query.keep.split(","))
        zone = zone_shown(job, service.setup)
        told = next(filter(_has_output, tx.runs.newest(job.id, 20, quiet=False)), None)
        told = told or tx.runs.last_report(job.id)
        return {
            "entries": [
                _brief(views.run(entry)) if isinstance(entry, Run) else _stretch(entry, zone)
                for entry in entries
            ],
            "has_more": has_more,
            "last_output": told.id if told else None,
        }

    return await service.read(read)


def _has_output(run: Run) -> bool:
    return run.outcome in ("ok", "failed")


def _brief(run: Json) -> Json:
    texts = {name: run[name] and first_words(run[name]) for name in ("message", "error")}
    return run | texts | {"kind": "run", "notices": ()}


def _stretch(stretch: Stretch, zone: tzinfo) -> Json:
    return {
        "kind": "quiet",
        "newer": stretch.newer,
        "older": stretch.older,
        "rows": stretch.rows,
        "wakes": stretch.wakes,
        "outcomes": dict(stretch.outcomes),
        "first_at": iso(stretch.first_at, zone),
        "last_at": iso(stretch.last_at, zone),
    }


@operation("GET", "/api/panel/run")
async def run_page(service: Service, query: WhichRun) -> Json:
    """A run with its long texts. `reply_html` is set only for what a model wrote."""

    def read(tx: Tx) -> Json:
        _, run = query.find(tx)
        detail = tx.runs.detail(run.id)
        is_by_model = detail.response is not None and run.spend.provider != RELAY
        reply = run.message if run.outcome == "ok" else detail.response
        return {
            "run": Views(tx, service.setup).run(run),
            "detail": detail,
            "reply": reply,
            "by_model": is_by_model,
        }

    shown = await service.read(read)
    is_markdown = shown["by_model"] and shown["reply"]
    html = await anyio.to_thread.run_sync(reply_html, shown["reply"]) if is_markdown else None
    its_news = Changes(shown["run"]["job_id"], run_id=shown["run"]["id"], hidden=False)
    return shown | {"reply_html": html, "items": await item_history(service, its_news)}


@operation("GET", "/api/panel/form")
async def form(service: Service, query: Nothing) -> Json:
    """Every job option, and this home's scripts, channels and defaults to fill them with."""
    channels = (await delivery_options(service, query))["platforms"]
    who = service.setup.agent.identify(JobSpec())
    return {
        "options": option_table(),
        "model": None if who.provider == RELAY else who.model or who.provider,
        "scripts": await anyio.to_thread.run_sync(_script_names, service.home.scripts),
        "channels": [each["value"] for each in channels if each["value"] != "origin"],
        "deliver": service.setup.settings.deliver,
        "timezone": service.setup.zone.key,
    }


def _script_names(folder: Path) -> list[str]:
    files = (path.name for path in folder.glob("[!.]*") if path.is_file())
    return sorted(name for name in itertools.islice(files, _SCRIPTS_SHOWN) if name.isprintable())
