"""A heartbeat's findings, its all-clear and its standing, in words."""

from datetime import tzinfo

from cron.records.heartbeat import Heartbeat, Ping, cadence_of, grace_of
from cron.records.job import Job
from cron.schedule import Cron
from cron.schedule.cadence import in_words
from cron.support.text import fenced, local_time
from cron.support.units import Duration, roughly

_DEAF = (
    "The gateway could not open its port, so a ping may have gone unheard: see `wakegate doctor`."
)


def expects(job: Job, beat: Heartbeat) -> str:
    """Such as "every 1d"."""
    return in_words(cadence_of(job.spec), beat.clock)


def late(job: Job, beat: Heartbeat, zone: tzinfo, *, is_deaf: bool) -> str:
    grace = Duration(grace_of(job.spec))
    if beat.started_at:
        what = f"started at {local_time(beat.started_at, zone)}, and did not finish within {grace}."
    else:
        what = f"did not check in. A ping is due {expects(job, beat)}, with {grace} of grace."
    facts = [f"{job.name} {what}", _last_ping(beat, zone)]
    if beat.downtime >= 1:
        is_fixed = isinstance(cadence_of(job.spec), Cron)
        effect = "so a ping may have gone unheard" if is_fixed else "which is not counted"
        facts.append(f"The gateway was down for about {roughly(beat.downtime)}, {effect}.")
    return " ".join(facts + [_DEAF] * is_deaf)


def failed(job: Job, ping: Ping, now: float, zone: tzinfo) -> str:
    status = f", with exit status {ping.exit_status}" if ping.exit_status else ""
    said = f" It sent:\n{fenced(ping.body)}" if ping.body else ""
    return f"{job.name} signalled a failure at {local_time(now, zone)}{status}.{said}"


def all_clear(job: Job, beat: Heartbeat, zone: tzinfo) -> str:
    pinged_at = beat.pinged_at or beat.since
    age = roughly(pinged_at - (beat.trouble_at or pinged_at))
    return f"{job.name}: all clear. It checked in at {local_time(pinged_at, zone)}, after {age}."


def standing(job: Job, beat: Heartbeat, zone: tzinfo) -> str:
    facts = [_last_ping(beat, zone)]
    if beat.trouble:
        what = "has been late" if beat.trouble == "late" else "has been failing"
        since = local_time(beat.trouble_at or beat.since, zone)
        facts.insert(0, f"The heartbeat {what} since {since}, which is reported once.")
    elif beat.started_at:
        facts.append(f"Its sender started at {local_time(beat.started_at, zone)}.")
    if job.late_at is not None:
        late_at = local_time(job.late_at, zone)
        facts.append(f"A ping is due {expects(job, beat)}. The next is late at {late_at}.")
    return " ".join(facts)


def _last_ping(beat: Heartbeat, zone: tzinfo) -> str:
    if beat.pinged_at is None:
        return "No good ping has come yet."
    return f"The last good ping came at {local_time(beat.pinged_at, zone)}."
