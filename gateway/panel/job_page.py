"""What a job's page reads: the job, its timeline, one run, and what deleting it would do."""

import itertools
from datetime import tzinfo
from typing import Annotated

import anyio.to_thread
from msgspec import Meta, Struct

from cron.definition.declare import Text
from cron.definition.mutes import Mutes
from cron.definition.options import option_table
from cron.definition.settings import RELAY
from cron.definition.spec import JobSpec
from cron.ledger.findings import held_by
from cron.ledger.jobs import unlinked_from, unreported
from cron.monitor.condition import Condition
from cron.monitor.rules import Rules
from cron.propose.muting import label_of
from cron.records.job import Job
from cron.records.run import Run
from cron.render.message import first_words
from cron.store import Tx
from cron.store.tables.items import ItemFilter
from cron.store.tables.totals import Tally
from cron.support.text import one_line
from gateway.panel.overview import with_panel_fields
from gateway.panel.pictures import pictures_of
from gateway.panel.problems import jobs_with_stuck_mail, problems
from gateway.panel.reply_html import reply_html
from gateway.panel.timeline import Stretch, timeline
from gateway.service.core import Service
from gateway.service.items.reading import Changes, item_history
from gateway.service.jobs.held import findings_json
from gateway.service.jobs.manage import show
from gateway.service.operation import Id, Json, OneJob, RowQuery, operation
from gateway.service.replies import RunJson
from gateway.service.runs.approvals import list_approvals
from gateway.service.runs.costs import tally_json
from gateway.service.runs.history import WhichRun
from gateway.service.views import Views, iso, zone_shown


@operation("GET", "/api/panel/job")
async def job_page(service: Service, query: OneJob) -> Json:
    """One job, with what it holds, its problems, this month's sums, and the jobs that it names."""
    shown = await show(service, query)
    job_id, now = shown["job"]["id"], service.clock.now()

    def read(tx: Tx) -> Json:
        job = tx.jobs.find(job_id)
        when = Condition(job.spec.when) if job.spec.when else None
        items = {
            "has_items": job.spec.tracks_items,
            "has_list": job.spec.has_items,
            "named_fields": _named_fields(job.spec),
            "wakes_on": ["changed"] if when and when.old_names else sorted(Rules(job.spec).on),
            "mute_labels": {mute: _mute_label(tx, job, mute) for mute in job.spec.mute[-100:]},
        }
        tallies = tx.totals.by("job_id", job_id, service.setup.day(now)[:7])
        return {
            "job": with_panel_fields(shown["job"], jobs_with_stuck_mail(tx, [job_id])) | items,
            "findings": findings_json(tx, service, job, held_by(tx, job)),
            "month": tally_json(tallies.get(job_id, Tally())),
            "names": _names_of_jobs_in(tx, job),
            **problems(tx, service, 20, job_id),
        }

    waiting = await list_approvals(service, RowQuery(job_id))
    return {**shown, **waiting, **await service.read(read), "now": now}


def _named_fields(spec: JobSpec) -> list[str]:
    """The items' fields that the job's options are about."""
    conditions = (Condition(text).names for text in (spec.when, spec.clear_when) if text)
    watched = (name for name in spec.monitor_watch if not name.startswith("!"))
    return list(itertools.chain(*conditions, watched))


def _mute_label(tx: Tx, job: Job, mute: str) -> str:
    """An item goes by its title. Its mute may have a URL and a list before its key."""
    what, _, name = mute.partition(":")
    pieces, mutes = name.split("/") if what == "item" else [], Mutes.of([mute])
    for key in ("/".join(pieces[start:]) for start in range(len(pieces))):
        for row in tx.items.page(job.id, ItemFilter(key=key, is_gone=None), 0, 10)[0]:
            if row.item.title and mutes.has_item(key, row.item.list, row.item.origin):
                return one_line(row.item.title, 80)
    return label_of(mute)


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
            for old, new in unlinked_from(tx, [job], now)
        ]
        findings = findings_json(tx, service, job, held_by(tx, job))
        losses = {"unreported": unreported(job), "unread": tx.news.count_unread(job.id)}
        return losses | {"findings": findings, "readers": readers}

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


def _brief(run: RunJson) -> Json:
    message, error = (text and first_words(text) for text in (run["message"], run["error"]))
    return {**run, "message": message, "error": error, "kind": "run", "notices": ()}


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
            "pictures": pictures_of(run),
        }

    shown = await service.read(read)
    is_markdown = shown["by_model"] and shown["reply"]
    html = await anyio.to_thread.run_sync(reply_html, shown["reply"]) if is_markdown else None
    its_news = Changes(shown["run"]["job_id"], run_id=shown["run"]["id"], hidden=False)
    return shown | {"reply_html": html, "items": await item_history(service, its_news)}
