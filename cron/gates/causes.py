"""When the troubles of several jobs have one cause, which is told, and paid for, once."""

import re
from urllib.parse import urlsplit

from msgspec.structs import replace

from cron.records.incident import DOUBTS, Stage, cause_of
from cron.records.job import Job
from cron.records.reasons import Reason
from cron.records.result import RunResult
from cron.setup import Setup

# A stack trace says where each script was, and not what went wrong.
_FRAME = re.compile(r'^[ \t]+(?:File ".*(?:\n {4}.*)*|at .*)', re.MULTILINE)


def shared_cause(setup: Setup, job: Job, stage: Stage, result: RunResult | None) -> str:
    """The same for the jobs of one outage. Only a failure has a `result`."""
    place = place_of(setup, job, stage)
    if stage in ("pool", "doubt", "repair") or not result:
        # However it shows, a pool that cannot be reached is one outage, and so is a redesign.
        kind = "" if stage == "partial" else place
    else:
        error, path = _FRAME.sub("", result.error or ""), urlsplit(job.spec.shown_url or "").path
        for own in (f"'{job.name}'", place, path.rstrip("/")):
            error = error.replace(own, "")
        kind = own_cause(stage, replace(result, error=error))
    return " ".join([*alert_channels(setup, job), stage, kind])


def own_cause(stage: Stage, result: RunResult) -> str:
    """The same for the failures of one incident. Words count only where no fact settles it."""
    if stage in ("budget", "backlog", "pool"):
        return ""
    is_lasting = result.permanent or result.overflow or result.refused
    if result.reason in (Reason.MODEL_ERROR, Reason.TIMEOUT) and not is_lasting:
        return f"{result.reason}:5xx"  # A provider in trouble says so in many ways.
    return cause_of(result.reason, result.error or "")


def alert_channels(setup: Setup, job: Job) -> tuple[str, ...]:
    return tuple(sorted(setup.post.channels(job.spec, for_alert=True)))


def place_of(setup: Setup, job: Job, stage: str) -> str:
    spec = job.spec
    if stage in ("monitor", "repair", *DOUBTS):
        url = urlsplit(spec.shown_url or "")
        return url.netloc.rpartition("@")[2] or spec.monitor_script or job.name
    if stage == "pool":
        return f"pool '{spec.run_on}'"
    if stage == "model":
        return setup.agent.identify(spec).provider or ""
    return (spec.script or job.name) if stage == "script" else ""
