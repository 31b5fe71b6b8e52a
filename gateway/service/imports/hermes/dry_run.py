"""The usual checks on each Hermes job, in the home as it will be. A dry run is this alone."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio.to_thread

from cron.setup import Setup
from cron.support.errors import Refusal
from gateway.config.home import Home
from gateway.importers.hermes.copies import copy_tree
from gateway.importers.hermes.plan import STAND_IN_PROMPT, Plan, PlannedJob
from gateway.service.core import Service
from gateway.service.imports.obstacles import note_review, valid_fields
from gateway.service.imports.staging import staged_home
from gateway.service.jobs.validation import Draft, draft

_SKILL = Path("SKILL.md")


async def check_jobs(service: Service, plan: Plan) -> tuple[list[Draft], Setup]:
    """A draft for each planned job, whose notes get what the checks found. Raises Refusal."""
    copy_files = partial(_copy_files, service.home, plan)
    async with staged_home(service, plan.additions, copy_files) as staged:
        drafts = [await _draft(staged, planned) for planned in plan.planned_jobs]
    for planned, new in zip(plan.planned_jobs, drafts, strict=True):
        note_review(new, planned.notes, staged.home, service.home)
    return drafts, staged.setup


def _copy_files(home: Home, plan: Plan, stage: Home) -> None:
    if used := {inside: plan.scripts.tree[inside] for inside in plan.scripts.used}:
        copy_tree(used, stage.scripts / plan.scripts.folder)
    for name, tree in plan.skills.trees.items():
        copy_tree({_SKILL: tree[_SKILL]}, stage.skills / name)
    for ours in home.skills.iterdir():
        with suppress(FileExistsError):
            (stage.skills / ours.name).symlink_to(ours)


async def _draft(service: Service, planned: PlannedJob) -> Draft:
    try:
        return await draft(service, planned.fields, None, allow_past=True)
    except Refusal:
        kept = await anyio.to_thread.run_sync(
            valid_fields, planned.fields, planned.notes, planned.zone, service.clock.now()
        )
    if not (kept.get("no_agent") or kept.get("prompt", "").strip()):
        kept["prompt"] = STAND_IN_PROMPT
    return await draft(service, kept, None, allow_past=True)
