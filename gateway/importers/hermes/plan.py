"""Everything that an import will do, worked out with nothing written. Blocking IO."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal

from cron.definition.spec import OnEmpty
from cron.schedule import find_zone
from cron.store.tables.jobs import name_key
from cron.support.errors import Refusal
from cron.support.secrets import Secrets
from cron.support.text import one_line
from cron.support.units import HOUR, counted
from gateway.config.home import Home
from gateway.importers.additions import Additions, numbered
from gateway.importers.hermes import past
from gateway.importers.hermes.copies import copy_tree
from gateway.importers.hermes.delivery import Targets
from gateway.importers.hermes.providers import Providers
from gateway.importers.hermes.record import Record, names
from gateway.importers.hermes.schedule import schedule_for
from gateway.importers.hermes.scripts import Scripts
from gateway.importers.hermes.skills import Skills
from gateway.importers.hermes.source import Hermes
from gateway.importers.hermes.tools import tools_for
from gateway.importers.notes import ImportNotes
from gateway.loader import Loaded

STAND_IN_PROMPT = "Report what was found."
_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\0-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class PlannedJob:
    """A Hermes job that is not here yet. `fields` are those that `cron create` takes."""

    record: Record
    zone: ZoneInfo
    fields: dict[str, Any]
    notes: ImportNotes
    runs: list[past.PastRun]
    notepad: dict[str, str]
    baseline: bytes | None


class Plan:
    """`present` has the names of this home's jobs, by id. Raises Refusal."""

    def __init__(
        self,
        hermes: Hermes,
        home: Home,
        loaded: Loaded,
        environ: Mapping[str, str],
        present: dict[str, str],
        now: float,
        *,
        allow_shell: bool,
        on_empty: OnEmpty,
    ) -> None:
        self.hermes, self._home, self._setup, self._now = hermes, home, loaded.setup, now
        self._allow_shell, self._on_empty = allow_shell, on_empty
        self.additions = Additions(home, environ, "hermes", has_jobs=bool(present))
        self.scripts = Scripts(hermes, home.scripts, self.additions)
        self.skills = Skills(hermes, home.skills)
        self.secrets = Secrets({}, hidden=hermes.secrets)
        self._providers = Providers(hermes, self.additions, loaded.config.cron.provider)
        self._targets = Targets(hermes, self.additions)
        self._notepads = past.read_notepads(hermes)
        self._ids = {*present, *(job.id for job in hermes.jobs)}
        self._names = set(map(name_key, present.values()))
        self._zone_name = hermes.variable("HERMES_TIMEZONE") or hermes.text("timezone")
        self.planned_jobs = [self._planned_job(job) for job in hermes.jobs if job.id not in present]

    def write_files(self) -> None:
        """Each step can be repeated, so an import that is cut short is finished by the next."""
        if self.scripts.used:
            copy_tree(self.scripts.tree, self._home.scripts / self.scripts.folder)
        for name, tree in self.skills.trees.items():
            copy_tree(tree, self._home.skills / name)
        for planned in self.planned_jobs:
            for run in planned.runs:
                run.copy(self._home.output, self.secrets.mask)
        self.additions.write()

    def added(self) -> dict[str, list[str]]:
        folder = Path(self.scripts.folder) if self.scripts.used else None
        scripts = [folder / inside for inside in self.scripts.tree] if folder else []
        return self.additions.summary() | {
            "scripts": [str(path) for path in scripts if not (self._home.scripts / path).exists()],
            "skills": [
                name for name in self.skills.trees if not (self._home.skills / name).exists()
            ],
        }

    def _planned_job(self, job: Record) -> PlannedJob:
        notes, folder = ImportNotes(), past.output_folder(self.hermes, job.id)
        zone, notepad = self._zone(job, notes), self._notepads.get(job.id, {})
        if self._zone_name and not job.timezone:
            self.additions.default("timezone", zone.key)
        fields = {
            "name": self._name(job, notes),
            "prompt": job.prompt,
            "tz": zone.key,
            "schedule": schedule_for(job.schedule, zone, self._now, notes),
            "repeat": job.count[0],
            "catch_up": "skip" if self.hermes.value("cron", "catch_up_missed") is False else None,
            **self._gate_fields(job, notes),
            **({} if job.no_agent else self._model_fields(job, bool(notepad), notes)),
            "deliver": self._targets.channels(job, job.deliver, notes),
        }
        if job.failure_deliver:
            fields["alert_to"] = self._targets.channels(job, job.failure_deliver, notes)
        if job.unknown:
            notes.differs(f"These fields have no counterpart: {', '.join(job.unknown[:20])}.")
        for key in job.unreadable:
            notes.blocks(f"Its '{key}' in jobs.json cannot be read. `wakegate cron edit` sets it.")
        runs = past.read_runs(folder, job, zone, self._setup.settings, self.secrets.mask, notes)
        return PlannedJob(job, zone, fields, notes, runs, notepad, past.read_baseline(folder, job))

    def _gate_fields(self, job: Record, notes: ImportNotes) -> dict[str, Any]:
        fields = self.scripts.fields(job, notes)
        if job.script or job.monitor_script:
            given = self.hermes.variable("HERMES_CRON_SCRIPT_TIMEOUT") or self.hermes.text(
                "cron", "script_timeout_seconds"
            )
            is_valid = re.fullmatch(r"[1-9][0-9]{0,7}(\.[0-9]+)?", given)
            fields["script_timeout"] = f"{given if is_valid else HOUR}s"
        if job.script and not job.no_agent:
            fields["on_empty"] = self._on_empty
        return fields | {
            "no_agent": job.no_agent,
            "monitor_url": job.monitor_url,
            "interpreter": job.interpreter,
            "workdir": job.workdir,
        }

    def _model_fields(self, job: Record, has_notepad: bool, notes: ImportNotes) -> dict[str, Any]:
        sources = names(job.context_from)
        own = [source for source in sources if source == job.id or source.lower() == "self"]
        for gone in (s for s in sources if s not in own and s not in self._ids):
            notes.differs(f"It read the output of job {gone}, which Hermes no longer has.")
        effort, turns = job.reasoning_effort.lower(), self.hermes.text("agent", "max_turns")
        if effort == "ultra":
            notes.differs("Its reasoning effort is 'max', as there is no 'ultra'.")
        fields = self._providers.fields(job, notes) | {
            "reasoning_effort": "max" if effort == "ultra" else effort,
            "skills": self.skills.names_for(job, notes),
            "tools": tools_for(self.hermes, job, self._allow_shell, notes)
            + ["notepad"] * has_notepad,
            "max_turns": min(int(turns), 500) if re.fullmatch(r"[1-9][0-9]{0,8}", turns) else None,
            "continuity": bool(own) or job.continuity,
            "context_from": [s for s in sources if s not in own and s in self._ids],
        }
        if not (job.prompt.strip() or fields["skills"]):
            fields["prompt"] = STAND_IN_PROMPT
            has_gate = job.script or job.monitor_script or job.monitor_url
            tell = notes.differs if has_gate else notes.blocks
            tell(f"It had no prompt, and was given '{STAND_IN_PROMPT}' --prompt sets another.")
        return fields

    def _name(self, job: Record, notes: ImportNotes) -> str:
        given = one_line(job.name, 150) or one_line(job.prompt, 50)
        base = " ".join(_CONTROLS.sub("", given).split()) or job.id
        name = next(
            each
            for each in numbered(base)
            if name_key(each) not in self._names
            and (each == job.id or each.lower() not in self._ids)
        )
        self._names.add(name_key(name))
        if name != base:
            notes.differs(f"Names are unique here, and '{base}' was taken.")
        return name

    def _zone(self, job: Record, notes: ImportNotes) -> ZoneInfo:
        try:
            if name := job.timezone or self._zone_name:
                return find_zone(name)
        except Refusal as refusal:
            notes.blocks(f"Its zone is unknown. {refusal} Set `wakegate cron edit JOB --tz`.")
        try:
            zone = find_zone(tzlocal.get_localzone_name() or "UTC")
        except (ZoneInfoNotFoundError, ValueError, Refusal):
            zone = self._setup.zone
        if not name and _is_another_zone(job.last_run_at or job.created_at, zone):
            notes.differs(
                f"Hermes names no zone, and its times are not in this machine's, {zone.key}, "
                "which the job now uses. `wakegate cron edit JOB --tz` sets another."
            )
        return zone

    def left_behind(self) -> list[str]:
        """What Hermes has, beside its jobs, that is not imported."""
        hermes, told = self.hermes, []
        for path, instead in (
            (("mcp_servers",), "Add [mcp.NAME] tables, and name them in --tools."),
            (("fallback_providers",), "Set `fallback` in the provider's table."),
            (("fallback_model",), "Set `fallback` in the provider's table."),
            (("agent", "reasoning_effort"), "Give a job --reasoning-effort."),
        ):
            if hermes.value(*path):
                told.append(f"Hermes's {'.'.join(path)} is not imported. {instead}")
        kept = set(self.additions.dotenv.values())
        if unused := [name for name, value in hermes.env.items() if value not in kept]:
            told.append(
                f"No job was seen to need these from Hermes's .env, so they were not copied: "
                f"{one_line(', '.join(unused), 400)}. A script gets one from .env with --env NAME."
            )
        output, ids = hermes.root / "cron" / "output", {job.id for job in hermes.jobs}
        if strays := [p for p in output.glob("*") if p.is_dir() and p.name not in ids]:
            told.append(f"The output of {counted(len(strays), 'removed job')} stays in {output}.")
        return told


def _is_another_zone(stamp: str, zone: ZoneInfo) -> bool:
    try:
        moment = datetime.fromisoformat(stamp)
        return moment.utcoffset() not in (None, moment.astimezone(zone).utcoffset())
    except (ValueError, OverflowError):
        return False
