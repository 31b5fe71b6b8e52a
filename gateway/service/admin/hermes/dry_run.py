"""The usual checks, against a stand-in for the home as it will be. A dry run is this alone."""

import copy
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio.to_thread

from cron.definition.define import define
from cron.definition.options import flag
from cron.setup import Setup
from cron.support.errors import Refusal
from cron.support.files import write_file
from gateway.config.home import Home
from gateway.hermes.copies import copy_tree
from gateway.hermes.plan import STAND_IN_PROMPT, Plan, PlannedJob
from gateway.loader import load
from gateway.service.core import Service
from gateway.service.jobs.validation import Draft, draft

_SKILL = Path("SKILL.md")


async def rehearse(service: Service, plan: Plan) -> tuple[list[Draft], Setup]:
    """A draft for each planned, whose import_notes get what the checks found. Raises Refusal."""
    folder = await anyio.to_thread.run_sync(tempfile.TemporaryDirectory)
    try:
        staged = await anyio.to_thread.run_sync(_stage, service, plan, Home(folder.name))
        drafts = [await _draft(staged, planned) for planned in plan.planned_jobs]
    except Refusal as refusal:
        raise Refusal(str(refusal).replace(folder.name, str(service.home.root))) from None
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(folder.cleanup)
    for planned, new in zip(plan.planned_jobs, drafts, strict=True):
        # The scripts' check and the files tool's both tell of a missing workdir.
        workdir = new.definition.spec.workdir
        echoes = [text for text in new.review.problems if workdir and f"{workdir} is no" in text][
            1:
        ]
        for text in (each for each in new.review.problems if each not in echoes):
            planned.import_notes.refused(text.replace(folder.name, str(service.home.root)))
        for text in new.review.warnings:
            planned.import_notes.differs(text.replace(folder.name, str(service.home.root)))
    return drafts, staged.setup


def _stage(service: Service, plan: Plan, stage: Home) -> Service:
    stage.create()
    write_file(str(stage.config), plan.additions.config())
    if used := {inside: plan.scripts.tree[inside] for inside in plan.scripts.used}:
        copy_tree(used, stage.scripts / plan.scripts.folder)
    for name, tree in plan.skills.trees.items():
        copy_tree({_SKILL: tree[_SKILL]}, stage.skills / name)
    for ours in service.home.skills.iterdir():
        with suppress(FileExistsError):
            (stage.skills / ours.name).symlink_to(ours)
    staged = copy.copy(service)
    # The variables are passed in memory, so that no key is written outside .env.
    environ = plan.additions.dotenv | {k: v for k, v in service.environ.items() if v}
    staged.home, staged.loaded = stage, load(stage, service.clock, environ)
    return staged


async def _draft(service: Service, planned: PlannedJob) -> Draft:
    try:
        return await draft(service, planned.fields, None, allow_past=True)
    except Refusal:
        fields = await anyio.to_thread.run_sync(_salvaged, planned, service.clock.now())
        return await draft(service, fields, None, allow_past=True)


def _salvaged(planned: PlannedJob, now: float) -> dict[str, Any]:
    """As many of the fields as make sense together. Each of the rest is an obstacle."""
    kept: dict[str, Any] = {"schedule": "manual", "deliver": "local"}
    for key, value in planned.fields.items():
        try:
            define(kept | {key: value}, None, planned.zone, now, allow_past=True)
            kept[key] = value
        except Refusal as refusal:
            planned.import_notes.blocks(f"Its {flag(key)} was left out. {refusal}")
    if not (kept.get("no_agent") or kept.get("prompt", "").strip()):
        kept["prompt"] = STAND_IN_PROMPT
    return kept
