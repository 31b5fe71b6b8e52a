"""Why a job's model did or did not wake."""

import re
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

import anyio
import anyio.to_thread
from msgspec import Struct

from cron.backtest.recording import as_compared
from cron.definition.declare import Text
from cron.formats import FilterError
from cron.records.job import Job
from cron.records.memory import Observation
from cron.records.reasons import Verdict
from cron.records.run import Run
from cron.schedule import parse_moment
from cron.store import Tx
from cron.support.errors import Refusal, about_field
from cron.support.processes.workers import TooSlow, offload
from cron.support.text import local_time
from cron.support.units import MINUTE
from cron.why.hidden import hidden_lately, uncertainties
from cron.why.moment import Explanation, Question, explain, explain_run
from cron.why.verdicts import LONGEST_QUOTE
from gateway.service.core import NOT_RUNNING, Service
from gateway.service.operation import Id, operation
from gateway.service.replies import OfJob, RunJson
from gateway.service.views import Views, zone_shown

_QUOTE_DEADLINE = 10.0


class Why(Struct):
    """`at` is a past time, in the job's zone unless it has an offset. Empty means now.

    `run_id` asks about that run instead.
    """

    job_id: Id
    at: Text = ""
    run_id: Id | None = None


class Because(OfJob):
    summary: str
    details: list[str]
    run: RunJson | None


@operation("GET", "/api/crons/why")
async def why(service: Service, query: Why) -> Because:
    """In plain words, why the model did or did not wake: now, or at a time."""
    job = await service.read(lambda tx: tx.jobs.find(query.job_id))
    zone, mask = zone_shown(job, service.setup), service.setup.secrets_for(job.spec).mask
    at = await anyio.to_thread.run_sync(_past_time, service, query.at, zone)
    to_the_minute = re.search(r"\d:\d\d|\d ?[ap]m", query.at, re.I)
    precision = MINUTE if to_the_minute and not re.search(r"\d:\d\d:\d\d", query.at) else 1

    def read(tx: Tx) -> tuple[Explanation, RunJson | None]:
        asked = Question(tx.jobs.find(job.id), zone, at, precision, _outage(service))
        found = explain_run(tx, asked, query.run_id) if query.run_id else explain(tx, asked)
        return found, Views(tx, service.setup).run(found.run) if found.run else None

    found, run = await service.read(read)
    hidden = await service.read(lambda tx: hidden_lately(tx, job, service.clock.now()))
    unsure = uncertainties(job, service.clock.now())
    compared = await _what_was_compared(service, job, found.run) if found.run else []
    return {
        "job_id": job.id,
        "summary": mask(found.summary),
        "details": [mask(text) for text in found.details + unsure + hidden + compared],
        "run": run,
    }


def _past_time(service: Service, text: str, zone: tzinfo) -> float | None:
    if text.strip().lower() in ("", "now"):
        return None
    now = service.clock.now()
    home = zone if isinstance(zone, ZoneInfo) else service.setup.zone
    with about_field("at"):
        at = _as_shown(text, home) or parse_moment(text, home, now, prefer_past=True)
    if at > now:
        raise Refusal(
            f"{local_time(at, zone)} is in the future. Give a past time, or none for the present.",
            field="at",
        )
    return at


def _as_shown(text: str, zone: ZoneInfo) -> float | None:
    """A time as explanations write it. Its CET or CEST tells the two 02:30s of autumn apart."""
    wall, _, name = text.strip().rpartition(" ")
    try:
        naive = datetime.fromisoformat(wall)
    except ValueError:
        return None
    moments = (naive.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    return next((each.timestamp() for each in moments if each.tzname() == name.upper()), None)


def _outage(service: Service) -> str | None:
    if service.ticker is None:
        return NOT_RUNNING
    error = service.ticker.error
    return error and f"The gateway cannot start runs: {error}"


async def _what_was_compared(service: Service, job: Job, run: Run) -> list[str]:
    """A closed monitor leaves no text in the ledger, and a stuck one is known by what it sees."""
    if not any(step.gate == "monitor" and step.verdict is Verdict.CLOSED for step in run.gates):
        return []

    def read(tx: Tx) -> tuple[Observation, bytes] | None:
        for seen in reversed(tx.snapshots.history(job.id)):
            if run.started_at <= seen.at <= (run.finished_at or run.started_at):
                return seen, tx.snapshots.deflated(job.id, seen.snapshot.digest) or b""
        return None

    if not (stored := await service.read(read)) or not stored[1]:
        return []
    unnamed = "the command" if job.spec.monitor_command else "the source"
    source = job.spec.shown_url or job.spec.monitor_script or job.spec.monitor_path or unnamed
    # The explanation stands without this, so it does not wait long for a busy worker.
    with anyio.move_on_after(2 * _QUOTE_DEADLINE):
        try:
            text = await offload(
                as_compared, job.spec, *stored, LONGEST_QUOTE, timeout=_QUOTE_DEADLINE
            )
        except (FilterError, TooSlow) as error:
            return [f"The job's present filters cannot read what {source} gave: {error}"]
        return [f"What {source} gave, through the job's present filters:\n{text or '(nothing)'}"]
    return []
