"""Alerts about runs that work but miss something: unread text, a page, or a model's price."""

from msgspec.structs import replace

from cron.ledger.alerts.notifier import Notifier
from cron.records.finding import Part
from cron.records.result import RunResult
from cron.render import alerts as texts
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
    alert = texts.unread(notifier.job, problem, notifier.setup.output_file(notifier.run))
    if incident.told_at is None:
        notifier.notify("alert", alert)
        incident = replace(incident, told_at=notifier.now)
    elif incident.reminder_is_due(notifier.now):
        notifier.notify("alert", texts.reminder(alert, incident, notifier.now))
        incident = notifier.reminded(incident)
    notifier.save(incident)


def unread_parts(notifier: Notifier) -> tuple[str, ...]:
    items = notifier.job.memory.watch.items
    return items.unread if items else ()


def tell_partial(notifier: Notifier, problems: tuple[str, ...]) -> None:
    """A URL or a page that keeps failing beside others fails no run, but is blind."""
    summary = "\n".join(one_line(problem, 500) for problem in problems[:10])
    incident = notifier.incident("partial", "")
    incident = replace(incident, count=incident.count + 1, summary=one_line(summary, 300))
    alert = f"Job '{notifier.job.name}' keeps failing to read a part of its source.\n{summary}"
    patience = notifier.job.spec.alert_after or notifier.setup.settings.alert_after
    if incident.told_at is None and incident.count >= max(patience, _PARTIAL_LOOKS):
        notifier.notify("alert", alert)
        incident = replace(incident, told_at=notifier.now, owes_recovery=True)
    elif incident.reminder_is_due(notifier.now):
        notifier.notify("alert", texts.reminder(alert, incident, notifier.now))
        incident = notifier.reminded(incident)
    notifier.save(incident)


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
