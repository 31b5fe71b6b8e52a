"""When the troubles of several jobs have one cause, which is told, and paid for, once."""

from urllib.parse import urlsplit

from cron.records.incident import DOUBTS, Stage, cause_of
from cron.records.job import Job
from cron.records.result import RunResult
from cron.setup import Setup


def shared_cause(setup: Setup, job: Job, stage: Stage, result: RunResult | None) -> str:
    """The same for the jobs of one outage. Only a failure has a `result`."""
    place = place_of(setup, job, stage)
    if stage in ("pool", "doubt", "repair") or not result:
        # However it shows, a pool that cannot be reached is one outage, and so is a redesign.
        kind = "" if stage == "partial" else place
    else:
        error = (result.error or "").replace(f"'{job.name}'", "").replace(place, "")
        kind = cause_of(result.reason, error)
    return " ".join([*alert_channels(setup, job), stage, kind])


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
