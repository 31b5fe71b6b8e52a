"""What keeps an imported job from working: on its import, and at each later one."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

from cron.definition.declare import flag
from cron.definition.define import define
from cron.definition.spec import JobSpec
from cron.ledger.runs.claim import check_resumable
from cron.records.job import Job
from cron.support.errors import Refusal
from gateway.agent.providers.base import Target
from gateway.config.home import Home
from gateway.config.providers import resolve_providers
from gateway.importers.notes import ImportNotes
from gateway.service.core import Service
from gateway.service.jobs.validation import Draft, check_expressions, review


def note_review(new: Draft, notes: ImportNotes, stage: Home, home: Home) -> None:
    """Adds what the usual checks found in the staged home, worded for the real one."""
    for refusal in _distinct(new.review.refusals):
        notes.refused(refusal.field, str(refusal).replace(str(stage.root), str(home.root)))
    for text in new.review.warnings:
        notes.differs(text.replace(str(stage.root), str(home.root)))


def _distinct(refusals: list[Refusal]) -> list[Refusal]:
    """The scripts' check and the files tool's both tell of a missing workdir."""
    echoes = [each for each in refusals if each.field == "workdir"][1:]
    return [each for each in refusals if each not in echoes]


def valid_fields(
    fields: Mapping[str, Any], notes: ImportNotes, zone: ZoneInfo, now: float
) -> dict[str, Any]:
    """As many of the fields as make sense together. Each of the rest is an obstacle."""
    kept: dict[str, Any] = {"schedule": "manual", "deliver": "local"}
    for key, value in fields.items():
        try:
            check_expressions(define(kept | {key: value}, None, zone, now, allow_past=True).spec)
            kept[key] = value
        except Refusal as refusal:
            notes.blocks(f"Its {flag(key)} was left out. {refusal}")
    return kept


async def remaining_obstacles(service: Service, job: Job) -> list[str]:
    """Those of a job from an earlier import. One that is not paused has none."""
    if not job.pause:
        return []
    refusals = _distinct((await review(service, job.spec)).refusals)
    obstacles = [*map(str, refusals), *_provider_obstacles(service, job.spec)]
    try:
        check_resumable(job, service.setup, service.clock.now())
    except Refusal as refusal:
        obstacles.append(str(refusal))
    return list(dict.fromkeys([*obstacles, *job.pause.to_settle]))


def _provider_obstacles(service: Service, spec: JobSpec) -> list[str]:
    """A missing key or model, which is only a warning when a job is saved."""
    who = service.setup.agent.identify(spec)
    settings = resolve_providers(service.loaded.config.providers).get(who.provider)
    if not (spec.needs_agent and settings):
        return []
    return Target(who.provider, settings, who.model).obstacles(service.setup.secrets)
