"""Alerts about runs that work but miss something: unread text, a doubt, or a model's price."""

from msgspec.structs import replace

from cron.ledger.alerts import outages
from cron.ledger.alerts.notifier import Notifier
from cron.ledger.retention import ALWAYS_KEPT
from cron.records.doubt import Doubt
from cron.records.finding import Part
from cron.records.incident import Incident
from cron.records.result import RunResult
from cron.render import alerts as texts
from cron.render import repairs
from cron.render.doubts import in_words, problem_and_cure
from cron.support.text import one_line
from cron.support.units import DAY

# As many tries as `retry_source` gives a source that fails whole.
_PARTIAL_LOOKS = 3


def tell_unread(notifier: Notifier, result: RunResult, part: Part) -> None:
    """What --max-parts left out is one incident, however many ticks it lasts."""
    if result.outcome == "silent" and any(finding.cut for finding in part.shown):
        notifier.notify("alert", texts.read_in_part(notifier.job, part.shown, notifier.setup))
    if not part.unread:
        return
    problem = texts.not_read(notifier.job, part)
    incident = notifier.incident("unread", "", relapse_window=DAY)
    incident = replace(incident, count=incident.count + 1, summary=problem)
    file = notifier.setup.output_file(notifier.run)
    alert = texts.unread(notifier.job, problem, file, ALWAYS_KEPT)
    if incident.told_at is None:
        notifier.notify("alert", alert)
        incident = replace(incident, told_at=notifier.now)
    elif incident.reminder_is_due(notifier.now):
        notifier.notify("alert", texts.reminder(alert, incident, notifier.now))
        incident = notifier.reminded(incident)
    notifier.save(incident)


def doubts_of(notifier: Notifier, stage: str) -> list[Doubt]:
    """A part that cannot be read has a stage of its own, as it often passes by itself."""
    doubts = notifier.job.memory.monitor.doubts
    return [doubt for doubt in doubts if (doubt.code == "part_unread") == (stage == "partial")]


def tell_doubts(notifier: Notifier) -> None:
    """Each is one incident. None fails the run, since the rest of the source was read."""
    job = notifier.job
    for doubt in doubts_of(notifier, "doubt"):
        incident = notifier.incident("doubt", f"{doubt.code}:{doubt.about}"[:300])
        words = in_words(doubt, job.spec)
        words += f"\n{repairs.offer(job, job.offered_repair)}" if job.offered_repair else ""
        # Only a lost field is sure to need the owner. The others may be as they should.
        _tell(notifier, incident, words, 1, reminds=doubt.lacks_field)
    if unread := doubts_of(notifier, "partial"):
        words = "\n".join(problem_and_cure(doubt, job.spec)[0] for doubt in unread[:10])
        patience = max(notifier.patience, _PARTIAL_LOOKS)
        _tell(notifier, notifier.incident("partial", ""), words, patience, reminds=True)


def _tell(notifier: Notifier, incident: Incident, words: str, after: int, *, reminds: bool) -> None:
    incident = replace(incident, count=incident.count + 1, summary=one_line(words, 2000))
    alert = texts.doubt(notifier.job, incident.stage, words)
    if incident.told_at is None and incident.count >= after:
        incident = outages.joined(notifier, notifier.told(incident))
        outage = notifier.tx.outages.get(incident.outage)
        waits = outages.takes_alert(notifier, outage, incident.stage)
    elif reminds and incident.reminder_is_due(notifier.now):
        alert = texts.reminder(alert, incident, notifier.now)
        incident = notifier.reminded(incident)
        waits = outages.takes_update(notifier, notifier.tx.outages.get(incident.outage))
    else:
        notifier.save(incident)
        return
    if not waits:
        notifier.notify("alert", alert)
    notifier.save(replace(incident, is_waiting=waits))


def uncapped_model(notifier: Notifier) -> tuple[str, str] | None:
    """The model and provider, if the run's calls went past a dollar cap uncounted."""
    caps = (
        notifier.setup.budget.daily_usd,
        notifier.setup.budget.monthly_usd,
        notifier.job.spec.daily_usd,
    )
    return notifier.run.spend.needs_price if any(cap is not None for cap in caps) else None


def tell_unpriced(notifier: Notifier, model: str, provider: str) -> None:
    """Told once for a model, however many jobs that alert to the same channels use it."""
    channels = notifier.setup.post.channels(notifier.job.spec, for_alert=True)
    cause = " ".join([provider, model, *sorted(channels)])
    incident = notifier.incident("unpriced", cause, relapse_window=30 * DAY)
    text = texts.unpriced(notifier.job, model, provider)
    if incident.told_at is None:
        others = notifier.tx.incidents.newest(1000, closed_too=False)
        if not any((i.stage, i.cause) == ("unpriced", cause) for i in others):
            notifier.notify("alert", text)
        incident = replace(incident, told_at=notifier.now)
    notifier.save(replace(incident, count=incident.count + 1, summary=text))
