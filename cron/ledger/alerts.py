"""Who is told what when a run ends: its report, and one alert and one recovery per incident."""

from msgspec.structs import replace

from cron.gates import backlog
from cron.gates.decide import EMPTY_WARNING
from cron.ledger.findings import change_findings, held_by, sampled
from cron.ledger.mail import post
from cron.records.finding import Findings, Part
from cron.records.incident import RELAPSE_WINDOW, Incident, Stage, cause_of
from cron.records.job import Job
from cron.records.reasons import Reason, Verdict
from cron.records.result import RunResult
from cron.records.run import MailKind, Notice, Run
from cron.render import alerts as texts
from cron.schedule import parse_hours
from cron.setup import Setup
from cron.store import Event, Tx
from cron.support.text import one_line, sha256
from cron.support.units import DAY

# An error that never reads the same twice must not alert on every tick.
MAX_OPEN_PER_STAGE = 3
_RUNS_SEARCHED = 20
# As many tries as `retry_source` gives a source that fails whole.
_PARTIAL_LOOKS = 3
# Their end needs no notice: the next report, or the next run, speaks for itself.
_END_QUIETLY = ("budget", "run", "unread", "backlog", "unpriced", "queue")


class Alerts:
    """Lives for one transaction."""

    def __init__(self, tx: Tx, setup: Setup, job: Job, run: Run, now: float) -> None:
        self._tx, self._setup, self._job, self._run, self._now = tx, setup, job, run, now
        self._zone = job.shown_zone(setup.zone)

    def tell(
        self, result: RunResult, released: Part | None, *, just_paused: bool
    ) -> tuple[Job, Run]:
        """`released` is the part that the run has just crossed off, if any."""
        for stage in sorted(self._job.troubles):
            if self._has_passed(stage, result, released):
                self._recover(stage)
        if result.outcome == "ok":
            self._post("report", result.message or "", for_alert=False)
        if result.stage:
            self._fail(result.stage, result, released, just_paused)
        elif result.reason is Reason.BACKOFF:
            self._tell_new_findings()
        if result.reason is Reason.BUDGET or (
            result.reason is Reason.APPROVAL and not self._run.woke
        ):
            self._tell_urgent_findings()
        if released:
            self._tell_unread(result, released)
        if self._has_looked() and (problems := self._unread_parts()):
            self._tell_partial(problems)
        if who := self._uncapped_model():
            self._tell_unpriced(*who)
        if self._job.memory.key or "condition" in self._job.troubles:
            self._follow_condition(result)
        return self._job, self._run

    def _has_passed(self, stage: str, result: RunResult, released: Part | None) -> bool:
        """Recovery means that the stage which failed has succeeded."""
        spec = self._job.spec
        if stage in ("monitor", "script"):
            verdicts = [step.verdict for step in self._run.gates if step.gate == stage]
            is_gone = not (spec.script if stage == "script" else spec.has_monitor)
            return is_gone or (bool(verdicts) and Verdict.ERROR not in verdicts)
        return {
            "model": result.replied,
            "budget": result.replied or result.reason is Reason.SCREENED_OUT,
            "task": result.replied and result.stage != "task",
            "run": result.stage != "run" and result.outcome != "cancelled",
            "stale": result.outcome == "ok",
            "unread": released is not None and not (released.rest or released.unread),
            "unpriced": result.replied and not self._uncapped_model(),
            "partial": not self._unread_parts(),
            "queue": not self._job.queued_hooks,
            "backlog": not backlog.is_full(self._job.memory),
        }.get(stage, False)

    def _recover(self, stage: str) -> None:
        closed = self._close(stage)
        if stage not in _END_QUIETLY and any(incident.owes_recovery for incident in closed):
            write = texts.reporting_again if stage == "stale" else texts.recovery
            self._notify("recovery", write(self._job, closed, self._now))

    def _fail(
        self, stage: Stage, result: RunResult, released: Part | None, just_paused: bool
    ) -> None:
        job, error = self._job, result.error or ""
        is_one_cause = stage in ("budget", "backlog")
        incident = self._incident(stage, "" if is_one_cause else cause_of(result.reason, error))
        incident = replace(incident, count=incident.count + 1, summary=one_line(error, 300))
        held = self._held() if self._run.woke or self._run.context else ()
        findings = released.shown if released else sampled(self._tx, held)
        alert = texts.alert(job, result, findings, self._zone, self._setup, just_paused)
        self._run = replace(self._run, message=alert)

        in_a_row = incident.count + sum(i.count for i in self._open(stage) if i.id != incident.id)
        patience = job.spec.alert_after or self._setup.settings.alert_after
        is_last_chance = job.due_at is None and job.state == "completed"
        is_due = in_a_row >= patience or result.outcome != "failed" or is_last_chance
        has_news = just_paused or bool(result.explanation) or self._is_last_word(incident, released)
        if released:  # Once other findings have been told, an earlier one is news again.
            for other in (*self._open("model"), *self._open("task")):
                self._tx.incidents.save(replace(other, carried=""))
        if has_news or (is_due and incident.told_at is None):
            self._notify("alert", alert, carrying=findings)
            incident = replace(
                incident, told_at=self._now, owes_recovery=True, carried=_digest(findings)
            )
        elif stage != "budget" and incident.reminder_is_due(self._now):
            self._notify("alert", texts.reminder(alert, incident, self._now), carrying=findings)
            incident = self._reminded(incident)
        elif stage not in ("budget", "task") and incident.told_at is not None and not released:
            self._tell_untold(held)
        self._save(incident)

    def _is_last_word(self, incident: Incident, released: Part | None) -> bool:
        """Whether nothing after this run would tell of its findings."""
        if released:  # The same finding on every tick is told once.
            shown = released.shown
            return any(finding.text for finding in shown) and incident.carried != _digest(shown)
        is_over = self._job.slot is None and self._job.memory.release_at is None
        return is_over and self._run.trigger == "retry"

    def _held(self) -> Findings:
        return backlog.ready(held_by(self._tx, self._job))

    def _tell_new_findings(self) -> None:
        if any(incident.told_at is not None for incident in self._open("model")):
            self._tell_untold(self._held())

    def _tell_untold(self, held: Findings) -> None:
        if untold := sampled(self._tx, tuple(f for f in held if f.size and not f.told)):
            self._notify("alert", texts.still_held(self._job, untold, self._setup), carrying=untold)

    def _tell_urgent_findings(self) -> None:
        """A budget or an approval keeps them from the model, but not from the owner."""
        if urgent := sampled(self._tx, tuple(f for f in self._held() if f.urgent and not f.told)):
            text = texts.urgent(self._job, urgent, self._setup)
            self._notify("alert", text, carrying=urgent, for_alert=False)

    def _tell_unread(self, result: RunResult, part: Part) -> None:
        """What --max-parts left out is one incident, however many ticks it lasts."""
        if result.outcome == "silent" and any(finding.cut for finding in part.shown):
            self._notify("alert", texts.read_in_part(self._job, part.shown, self._setup))
        if not part.unread:
            return
        problem = texts.not_read(self._job, part)
        incident = self._incident("unread", "", relapse_window=DAY)
        incident = replace(incident, count=incident.count + 1, summary=problem)
        alert = texts.unread(self._job, problem, self._setup.output_file(self._run))
        if incident.told_at is None:
            self._notify("alert", alert)
            incident = replace(incident, told_at=self._now)
        elif incident.reminder_is_due(self._now):
            self._notify("alert", texts.reminder(alert, incident, self._now))
            incident = self._reminded(incident)
        self._save(incident)

    def _has_looked(self) -> bool:
        return any(s.gate == "monitor" and s.verdict is not Verdict.ERROR for s in self._run.gates)

    def _unread_parts(self) -> tuple[str, ...]:
        items = self._job.memory.watch.items
        return items.unread if items else ()

    def _tell_partial(self, problems: tuple[str, ...]) -> None:
        """A URL or a page that keeps failing beside others fails no run, but is blind."""
        summary = "\n".join(one_line(problem, 500) for problem in problems[:10])
        incident = self._incident("partial", "")
        incident = replace(incident, count=incident.count + 1, summary=one_line(summary, 300))
        alert = f"Job '{self._job.name}' keeps failing to read a part of its source.\n{summary}"
        patience = self._job.spec.alert_after or self._setup.settings.alert_after
        if incident.told_at is None and incident.count >= max(patience, _PARTIAL_LOOKS):
            self._notify("alert", alert)
            incident = replace(incident, told_at=self._now, owes_recovery=True)
        elif incident.reminder_is_due(self._now):
            self._notify("alert", texts.reminder(alert, incident, self._now))
            incident = self._reminded(incident)
        self._save(incident)

    def _uncapped_model(self) -> tuple[str, str] | None:
        """The model and provider, if the run's calls went past a dollar cap uncounted."""
        caps = (
            self._setup.budget.daily_usd,
            self._setup.budget.monthly_usd,
            self._job.spec.daily_usd,
        )
        return self._run.spend.needs_price if any(cap is not None for cap in caps) else None

    def _tell_unpriced(self, model: str, provider: str) -> None:
        """Told once for a model, however many jobs that alert to the same channels use it."""
        channels = self._setup.post.channels(self._job.spec, for_alert=True)
        cause = " ".join([provider, model, *sorted(channels)])
        incident = self._incident("unpriced", cause, relapse_window=30 * DAY)
        text = texts.unpriced(self._job, model, provider)
        if incident.told_at is None:
            others = self._tx.incidents.newest(1000, closed_too=False)
            if not any((i.stage, i.cause) == ("unpriced", cause) for i in others):
                self._notify("alert", text)
            incident = replace(incident, told_at=self._now)
        self._save(replace(incident, count=incident.count + 1, summary=text))

    def _follow_condition(self, result: RunResult) -> None:
        """A gate line's `key`. Its reminders and all-clear go where reports go, in their hours."""
        job, key, hours = self._job, self._job.memory.key, self._job.spec.active_hours
        known = next((i for i in self._open("condition") if i.cause == key), None)
        if key and not known and result.outcome == "ok":
            self._close("condition")
            summary = one_line(result.message or "", 300)
            now = self._now
            self._save(Incident(job.id, "condition", key, summary, now, now, count=1, told_at=now))
        elif hours and not parse_hours(hours).contains(self._now, self._zone):
            return
        elif not key and self._script_is_quiet() and (closed := self._close("condition")):
            self._notify("recovery", texts.all_clear(job, closed[0], self._now), for_alert=False)
        elif known and result.reason is Reason.SAME_KEY:
            known = replace(known, count=known.count + 1)
            if known.reminder_is_due(self._now) and (job.memory.snoozed_until or 0) <= self._now:
                self._notify("alert", texts.condition(job, known, self._now), for_alert=False)
                known = self._reminded(known)
            self._save(known)

    def _script_is_quiet(self) -> bool:
        """Whether it last had nothing to say. A report with no key may be of the same trouble."""
        for run in (self._run, *self._tx.runs.newest(self._job.id, _RUNS_SEARCHED)):
            if verdicts := [step.verdict for step in run.gates if step.gate == "script"]:
                return Verdict.CLOSED in verdicts or EMPTY_WARNING in run.warnings
        return True

    def _incident(
        self, stage: Stage, cause: str, relapse_window: float = RELAPSE_WINDOW
    ) -> Incident:
        """The open incident with this cause, one that has relapsed, or a new one."""
        now = self._now
        for incident in self._tx.incidents.of_job(self._job.id):
            is_recent = incident.closed_at is None or now - incident.closed_at < relapse_window
            if (incident.stage, incident.cause) == (stage, cause) and is_recent:
                # One that was never told starts its count towards --alert-after again.
                count = incident.count if incident.is_open or incident.told_at else 0
                return replace(incident, closed_at=None, count=count)
        if len(already_open := self._open(stage)) >= MAX_OPEN_PER_STAGE:
            return already_open[0]
        return Incident(self._job.id, stage, cause, "", now, now)

    def _open(self, stage: str) -> list[Incident]:
        return [
            i for i in self._tx.incidents.of_job(self._job.id) if i.is_open and i.stage == stage
        ]

    def _reminded(self, incident: Incident) -> Incident:
        reminders = incident.reminders + 1
        return replace(incident, told_at=self._now, reminders=reminders, owes_recovery=True)

    def _save(self, incident: Incident) -> None:
        self._tx.incidents.save(replace(incident, last_at=self._now))
        self._job = replace(self._job, troubles=self._job.troubles | {incident.stage})

    def _close(self, stage: str) -> list[Incident]:
        self._job, closed = close_incidents(self._tx, self._job, stage, self._now)
        return closed

    def _notify(
        self,
        kind: MailKind,
        text: str,
        *,
        carrying: Findings = (),
        for_alert: bool = True,
    ) -> None:
        self._post(kind, text, for_alert=for_alert)
        self._run = replace(self._run, notices=(*self._run.notices, Notice(kind, text)))
        if ids := {finding.id for finding in carrying}:
            self._job = change_findings(
                self._tx,
                self._job,
                lambda held: tuple(replace(f, told=True) if f.id in ids else f for f in held),
            )

    def _post(self, kind: MailKind, text: str, *, for_alert: bool) -> None:
        channels = self._setup.post.channels(self._job.spec, for_alert=for_alert)
        post(self._tx, self._setup, self._job, self._run, kind, text, channels, self._now)


def _digest(findings: Findings) -> str:
    return sha256("\0".join(finding.text for finding in findings).encode())[:16]


def close_incidents(tx: Tx, job: Job, stage: str, now: float) -> tuple[Job, list[Incident]]:
    """Returns them as they were while open."""
    closed = [i for i in tx.incidents.of_job(job.id) if i.is_open and i.stage == stage]
    for incident in closed:
        tx.incidents.save(replace(incident, closed_at=now, owes_recovery=False, carried=""))
    return replace(job, troubles=job.troubles - {stage}), closed


def alert_stale(tx: Tx, setup: Setup, job: Job, now: float) -> Job:
    """--expect-every has run out. It alerts once, and counts again from the next report."""
    text = texts.stale(job, now)
    post(tx, setup, job, None, "alert", text, setup.post.channels(job.spec, for_alert=True), now)
    job, _ = close_incidents(tx, job, "stale", now)
    incident = Incident(job.id, "stale", "", text, now, now, count=1, told_at=now)
    tx.incidents.save(replace(incident, owes_recovery=True))
    tx.announce(Event("incident_updated", job))
    return replace(job, quiet_since=None, troubles=job.troubles | {"stale"})
