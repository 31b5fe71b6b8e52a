"""What a jobs file would change in this home. Nothing here writes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec import Struct

from cron.definition.masks import has_mask, unmask_value
from cron.definition.options import as_key
from cron.definition.spec import LINKS, JobSpec
from cron.definition.validate import convert
from cron.ledger.jobs import new_job_id
from cron.ledger.runs.claim import check_resumable
from cron.ledger.triggers.followers import check_no_circle
from cron.records.job import Job
from cron.schedule import Once, display, parse_schedule
from cron.schedule.parse import PAST_GRACE
from cron.store.tables.jobs import name_key
from cron.support.errors import Refusal, did_you_mean
from cron.support.notice import worded
from cron.support.units import DAY, counted
from gateway.jobfile.shown import shown_fields, shown_name, written_fields
from gateway.jobfile.tables import PAUSE_KEYS, Fields
from gateway.jobfile.wording import job_refusal
from gateway.service.core import Service
from gateway.service.jobs.manage import Controls
from gateway.service.jobs.validation import (
    Draft,
    advice,
    defined,
    finish_draft,
    in_batches,
    reviewed,
    validated,
)

_MOST_ERRORS, _MOST_WARNINGS = 10, 30
_BLANK = JobSpec()


class Change(Struct, frozen=True):
    """`new` is None if only the pause changes, and `pause` is None if that stays as it is."""

    job_id: str
    name: str
    old: Job | None
    new: Draft | None
    pause: bool | None
    paused_reason: str | None


@dataclass
class Plan:
    # Each job's name as a file shows it, by id.
    names: dict[str, str]
    changes: list[Change] = field(default_factory=list)
    removals: list[Job] = field(default_factory=list)
    unchanged: int = 0
    warnings: list[str] = field(default_factory=list)


class Planner:
    """Compares a file's tables with the stored jobs. Building one blocks."""

    def __init__(
        self, service: Service, jobs: list[Job], tables: Mapping[str, Fields], *, prune: bool
    ) -> None:
        self._service, self._setup, self._now = service, service.setup, service.clock.now()
        self._tables, self._prune = tables, prune
        # A name that the file spells out hides nothing from it.
        self._names = {
            job.id: job.name if job.name in tables else shown_name(job.spec, self._setup)
            for job in jobs
        }
        self._stored = {name_key(n): job for job in jobs for n in (self._names[job.id], job.name)}
        # The id of each job that there will be, by name.
        self._ids = {key: job.id for key, job in self._stored.items() if job.damage or not prune}
        keys = {name: name_key(name) for name in tables}
        for key in keys.values():
            self._ids[key] = self._stored[key].id if key in self._stored else new_job_id()
        self._kept = set(self._ids.values())
        # For each table, its job's id, and the job if there is one already.
        self._jobs = {name: (self._ids[key], self._stored.get(key)) for name, key in keys.items()}
        named = {job_id for job_id, _ in self._jobs.values()}
        self.unlisted = [job for job in jobs if job.id not in named and not job.damage]
        self._notes: dict[str, list[str]] = defaultdict(list)
        self._passed: set[str] = set()

    async def plan(self) -> Plan:
        """Raises Refusal, with a line for each job at fault."""
        plan = Plan(self._names | {job_id: name for name, (job_id, _) in self._jobs.items()})
        errors: list[str] = []
        async for name, begun in in_batches(self._begin, self._tables):
            try:
                if isinstance(begun, Refusal):
                    raise begun
                if change := await self._change(name, *begun):
                    plan.changes.append(change)
            except Refusal as refusal:
                errors.append(str(refusal))
                if len(errors) == _MOST_ERRORS:
                    break
        if errors := errors or self._links_to_the_past(plan) or self._circles(plan):
            raise Refusal("\n".join(errors[:_MOST_ERRORS]))
        plan.unchanged = len(self._tables) - len(plan.changes) - len(self._passed)
        plan.removals, plan.warnings = self.unlisted if self._prune else [], self._warnings()
        return plan

    def _begin(self, name: str) -> tuple[Fields, Draft | None]:
        """No draft if the definition stays. Such a job is not checked again, so it never blocks."""
        job_id, old = self._jobs[name]
        if old and old.damage:
            raise job_refusal(name, None, old.damage)
        if name.lower() in self._names and name.lower() != job_id:
            raise job_refusal(name, None, "its name is another job's id. Choose another.")
        fields = self._differences(name, self._tables[name], old)
        try:
            new = defined(self._service, fields, old, allow_past=True) if fields else None
        except Refusal as refusal:
            raise job_refusal(name, None, refusal) from None
        if not new or (old and new.spec == old.spec):
            return fields, None
        return fields, reviewed(self._service, new)

    async def _change(self, name: str, fields: Fields, new: Draft | None) -> Change | None:
        job_id, old = self._jobs[name]
        new, table = new and await self._finished(name, fields, new, old), self._tables[name]
        if new and not old and self._has_passed(new):
            self._notes["its time has passed, so it is not created."].append(name)
            self._passed.add(job_id)
            return None
        try:
            said = {key: table[key] for key in PAUSE_KEYS if key in table}
            controls = convert(said, Controls) if said else Controls()
            pause = controls.wants_pause
            is_moved = old and new and new.definition.schedule != old.schedule
            if pause is False and old and old.pause and not is_moved:
                check_resumable(old, self._setup, self._now)
        except Refusal as refusal:
            raise job_refusal(name, refusal.field or "paused", refusal) from None
        if pause == bool(old and old.pause):
            pause = None
        if new:
            for text in new.review.warnings + ([] if old else advice(self._service, new)):
                self._notes[worded(text, as_key)].append(name)
        elif pause is None:
            return None
        return Change(job_id, name, old, new, pause, controls.paused_reason)

    def _differences(self, name: str, table: Fields, old: Job | None) -> Fields:
        """The keys that do not read as an export would. The rest keep their stored values."""
        spec, stored = (old.spec, self._written(old)) if old else (_BLANK, {})
        given = dict.fromkeys(stored) | {"name": name} | table
        given["deliver"] = given.get("deliver") or self._setup.settings.deliver
        differences = {}

        def mask(text: str) -> str:  # Few values need it, so the secrets are found only then.
            return (self._setup.secrets_in(spec) if old else self._setup.secrets).mask(text)

        for key, value in given.items():
            try:
                # Even a link that reads the same may lead to a job that is to be pruned.
                ids = self._linked(name, key, value) if key in LINKS else None
                if key in PAUSE_KEYS or value == stored.get(key):
                    continue
                if not has_mask(value):
                    differences[key] = ids or value
                elif not (old and value == self._shown(old).get(key)):
                    differences[key] = ids or unmask_value(key, value, spec, mask)
            except Refusal as refusal:
                raise job_refusal(name, key, refusal) from None
        if old and self._would_slide(differences.get("schedule"), old):
            del differences["schedule"]
            self._notes[
                f"its schedule is relative, and was fixed when first applied. To move it, write "
                f'a whole date, like schedule = "{display(old.schedule)}".'
            ].append(name)
        return differences

    def _written(self, job: Job) -> Fields:
        return written_fields(job.spec, self._names) | {"name": job.name}

    def _shown(self, job: Job) -> Fields:
        return shown_fields(job.spec, self._setup, self._names) | {"name": self._names[job.id]}

    def _linked(self, name: str, key: str, value: object) -> list[str]:
        ids = []
        for other in filter(None, map(str, value if isinstance(value, list) else [value or ""])):
            if not (job_id := other if other in self._kept else self._ids.get(name_key(other))):
                if name_key(other) in self._stored:
                    raise Refusal(f"'{other}' is not in the file, so --prune would remove it.")
                hint = did_you_mean(other, list(self._ids)[:1000])
                raise Refusal(f"there is no job '{other[:200]}', here or in the file.{hint}")
            ids.append(job_id)
        if key == "collect_from" and self._jobs[name][0] in ids:
            raise Refusal("a job cannot collect from itself. Use continuity = true.")
        return ids

    def _would_slide(self, schedule: object, old: Job) -> bool:
        """Whether a one-shot is given as `in 2h` is: a time that depends on when it is read."""
        if not (isinstance(old.schedule, Once) and isinstance(schedule, str)):
            return False
        try:
            today, later = (
                parse_schedule(schedule, self._setup.zone, now, allow_past=True).schedule
                for now in (self._now, self._now + 4 * 365.25 * DAY)
            )
        except Refusal:  # Validation will name it.
            return False
        return today != later

    async def _finished(self, name: str, fields: Fields, new: Draft, old: Job | None) -> Draft:
        try:
            new = await finish_draft(self._service, new)
            is_moved_back = (
                old and new.definition.schedule != old.schedule and self._has_passed(new)
            )
            if new.review.refusals or is_moved_back:
                new = await validated(self._service, fields, old)
        except Refusal as refusal:
            raise job_refusal(name, None, refusal) from None
        return new

    def _has_passed(self, new: Draft) -> bool:
        schedule = new.definition.schedule
        return isinstance(schedule, Once) and schedule.at < self._now - PAST_GRACE

    def _links_to_the_past(self, plan: Plan) -> list[str]:
        problem = "its time has passed, so it is not created. Remove it from this list."
        return [
            str(job_refusal(change.name, key, f"'{plan.names[job_id]}': {problem}"))
            for change in (plan.changes if self._passed else ())
            if change.new
            for key in LINKS
            for job_id in self._passed.intersection(getattr(change.new.definition.spec, key))
        ]

    def _circles(self, plan: Plan) -> list[str]:
        """The first circle of `after` links that the home would have, if any."""
        changed = {c.job_id: c.new.definition.spec for c in plan.changes if c.new}
        specs = {job.id: job.spec for job in self._stored.values() if job.id in self._kept}
        followers: dict[str, list[str]] = defaultdict(list)
        for job_id, spec in (specs | changed).items():
            for other in spec.runs_after:
                followers[other].append(job_id)
        for job_id, spec in changed.items():
            try:
                check_no_circle(job_id, spec, followers.__getitem__, plan.names.__getitem__)
            except Refusal as refusal:
                return [str(job_refusal(plan.names[job_id], None, refusal))]
        return []

    def _warnings(self) -> list[str]:
        """One line for each kind, however many jobs share it."""
        warnings = []
        for text, (first, *others) in self._notes.items():
            more = f" and {counted(len(others), 'other')}" if others else ""
            warnings.append(f"Job '{first}'{more}: {text}")
        if (cut := len(warnings) - _MOST_WARNINGS) > 0:
            warnings[_MOST_WARNINGS:] = [f"{cut:,} more. `wakegate cron doctor` checks every job."]
        return warnings
