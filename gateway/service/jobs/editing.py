"""Editing jobs, and saying what changed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from msgspec.structs import replace

from cron.definition.declare import flag
from cron.definition.options import in_order, options_set
from cron.definition.spec import LINKS, SOURCE_OPTIONS
from cron.definition.tags import tidy_tags
from cron.definition.validate import convert
from cron.ledger.jobs import change_job, linked
from cron.records.job import Job
from cron.store import Tx
from cron.support.errors import Conflict, Refusal, did_you_mean
from cron.support.notice import Notice, message_of
from gateway.service.core import Service
from gateway.service.jobs.manage import Controls, Described, described, split_input
from gateway.service.jobs.matching import now_matching
from gateway.service.jobs.pausing import pause_job, resume_job
from gateway.service.jobs.selection import Confirmed
from gateway.service.jobs.validation import (
    Draft,
    accepted,
    advice,
    begin_draft,
    finish_draft,
    in_batches,
)
from gateway.service.operation import Json, operation
from gateway.service.replies import Named
from gateway.service.views import options_json

_EDIT_TRIES = 3
# A change of these may change what a job costs.
_COSTLY = ("schedule", "provider", "script", "no_agent", *SOURCE_OPTIONS)


class OptionChange(Named):
    option: str
    flag: str
    old: Any
    new: Any


class Edited(Described):
    count: int
    changes: list[OptionChange]
    # For one job: the items that the edit has made match, which its next look will tell of.
    now_matching: list[str]


@operation("POST", "/api/crons/update")
async def update(service: Service, given: Json) -> Edited:
    """Change the given fields of `job_id`. An empty string clears one; the others stay.

    With `tag` and `count`, all the tag's jobs change, or none. `dry_run` changes nothing.
    """
    chosen = {key: given.pop(key, None) for key in Confirmed.__struct_fields__}
    query = convert({key: value for key, value in chosen.items() if value}, Confirmed)
    fields, controls, warnings = split_input(given)
    fields = {k: v for k, v in fields.items() if v is not None or k in ("model", "provider")}
    for _ in range(_EDIT_TRIES):
        query.check_count(olds := await service.read(query.jobs), "edit")
        edits = await _drafts(service, fields, controls, olds)
        work = partial(_commit, service, edits, controls, dry_run=query.dry_run)
        if done := await (service.read if query.dry_run else service.write)(work):
            jobs, changes = done
            for (old, new), job in zip(edits, jobs, strict=True):
                warnings += new.review.warnings
                warnings += advice(service, new) if fields.keys() & _COSTLY else []
                if fields.get("env") not in (None, "", [""]):
                    warnings += _dropped_variables(old, job)
            first = described(service, jobs[0], list(dict.fromkeys(warnings)))
            matching = [] if jobs[1:] else await now_matching(service, jobs[0])
            return {**first, "count": len(jobs), "changes": changes, "now_matching": matching}
    raise Conflict("Someone else keeps editing this job. Try again.")


async def _drafts(
    service: Service, fields: Json, controls: Controls, olds: list[Job]
) -> list[tuple[Job, Draft]]:
    def begin(old: Job) -> Draft:
        return begin_draft(service, _with_lists_edited(fields, controls, old, olds), old)

    edits = []
    async for old, begun in in_batches(begin, olds):
        with _naming(old, among=olds):
            if isinstance(begun, Refusal):
                raise begun
            edits.append((old, await accepted(service, await finish_draft(service, begun), old)))
    return edits


@contextmanager
def _naming(job: Job, among: list[Job]) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if len(among) == 1:
            raise
        text = f"No job was changed, because of '{job.name}'. " + message_of(refusal)
        raise type(refusal)(text, field=refusal.field) from None


def _commit(
    service: Service, edits: list[tuple[Job, Draft]], controls: Controls, tx: Tx, *, dry_run: bool
) -> tuple[list[Job], list[OptionChange]] | None:
    """None if another edit came between."""
    olds = [tx.jobs.find(old.id) for old, _ in edits]
    if any(job.spec != old.spec for job, (old, _) in zip(olds, edits, strict=True)):
        return None
    jobs, changes, now = [], list[OptionChange](), service.clock.now()
    for old, (_, new) in zip(olds, edits, strict=True):
        with _naming(old, among=olds):
            if dry_run:
                spec = replace(new.definition.spec, name=new.definition.spec.name or old.name)
                job = replace(old, spec=linked(tx, old.id, spec))
            else:
                job = change_job(tx, service.setup, old, new.definition, now, new.wake_usd)
                if controls.wants_pause:
                    until = job.pause.until if job.pause else None
                    job = pause_job(tx, job, now, controls.paused_reason, until)
                elif controls.wants_pause is False:
                    job = resume_job(tx, service, job)
        jobs.append(job)
        changes += _changes(tx, service, old, job)
    return jobs, changes


def _changes(tx: Tx, service: Service, old: Job, new: Job) -> Iterator[OptionChange]:
    """Secrets are masked, so a change of one alone reads the same before and after."""
    names = in_order(options_set(new.spec, old.spec))
    shown = [options_json(job.spec, service.setup, names) for job in (old, new)]
    for name in names:
        values = [each[name] for each in shown]
        if name in LINKS:
            values = [[tx.jobs.find(other).name for other in ids] for ids in values]
        job: Named = {"job_id": new.id, "name": new.name}
        yield {**job, "option": name, "flag": flag(name), "old": values[0], "new": values[1]}


def _dropped_variables(old: Job, new: Job) -> list[str]:
    before, after = ({entry.partition("=")[0] for entry in job.spec.env} for job in (old, new))
    gone = ", ".join(sorted(before - after))
    warning = Notice("{--env} replaces the list, so {} is gone. 'NAME=***' keeps one.", gone)
    return [warning] if gone else []


def _with_lists_edited(fields: Json, controls: Controls, old: Job, all_jobs: list[Job]) -> Json:
    """What is to be removed must be in at least one of the jobs."""
    tidiers: dict[str, Callable[[Any], tuple[str, ...]]] = {"skill": tuple, "tag": tidy_tags}
    for noun, tidy in tidiers.items():
        name = f"{noun}s"
        add, remove = (tidy(getattr(controls, f"{verb}_{noun}")) for verb in ("add", "remove"))
        if not (add or remove):
            continue
        values = fields.get(name, getattr(old.spec, name)) or ()
        values = tidy(map(str, values) if isinstance(values, list | tuple) else [str(values)])
        for gone in set(remove).difference(values):
            if not any(gone in getattr(job.spec, name) for job in all_jobs):
                hint = did_you_mean(gone, values)
                raise Refusal(f"The job has no {noun} '{gone}'.{hint}", field=name)
        fields = fields | {name: [*(each for each in values if each not in remove), *add]}
    return fields
