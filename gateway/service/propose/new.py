"""`watch`: from a source and a wish to a job, showing each choice on the way."""

import itertools
from contextlib import suppress
from typing import Annotated

import anyio.to_thread
from msgspec import Meta, Struct
from msgspec.structs import replace

from cron.definition.declare import Text
from cron.definition.define import with_fields
from cron.definition.options import field_name, option_table
from cron.definition.settings import RELAY
from cron.definition.spec import JobSpec
from cron.definition.validate import convert
from cron.ledger.setup_meter import NO_JOB_YET
from cron.propose.grammar import topic_of
from cron.propose.options import FORMAT_OPTIONS, as_flags
from cron.propose.tasks import for_new_job
from cron.propose.views import Preview, Proposal
from cron.records.job import Job
from cron.sources.kinds import option_for, source_of
from cron.store import Tx
from cron.support.errors import Refusal
from gateway.service.core import Service
from gateway.service.jobs import manage
from gateway.service.jobs.validation import advice, validated
from gateway.service.operation import Json, operation
from gateway.service.propose.choose import (
    Chosen,
    by_model,
    by_rules,
    checked_preview,
    in_worker,
    setup_spec,
)
from gateway.service.propose.report import about_the_wish, cautions_about, coverage, survey_json
from gateway.service.propose.samples import Sample, sample_of
from gateway.service.runs.control import Running, run_now

SCHEDULE = "every 15m"
# A search may cost money, and its results change slowly.
_SEARCH_SCHEDULE = "every 6h"
PROMPT = "Say briefly what is new or has changed."
_GROUPS, _BESIDE = (
    ("filter", "items"),
    ("screen_if", "max_reports", "monitor_search", "monitor_search_age"),
)
# These need a list, which is yet to be chosen when the source is first checked.
_OF_A_LIST = ("monitor_id", "monitor_watch", "monitor_on", "mute", "when", "clear_when")


class Watching(Struct):
    """What `watch` takes beside a job's options. `list` counts from 1."""

    url: Text | None = None
    wish: Text = ""
    ask_model: bool = True
    public_only: bool = False
    sample_id: Text | None = None
    list: Annotated[int, Meta(ge=1)] | None = None
    point: Text | None = None
    create: bool = False


@operation("POST", "/api/crons/watch")
async def watch(service: Service, given: Json) -> Json:
    """Fetch a source, find its lists, and choose the flags for `wish`. `create` saves the job."""
    own = {k: v for k in Watching.__struct_fields__ if (v := given.pop(k, None)) not in (None, "")}
    query, (fields, controls, warnings) = convert(own, Watching), manage.split_input(given)
    fields = await _with_defaults(
        service, query, {k: v for k, v in fields.items() if v is not None}
    )
    job = await _to_sample(service, fields)
    sample, found, shown = await _surveyed(service, query, job, fields)
    if _needs_browser(query, fields, found):
        with suppress(Refusal):  # as without the extra; a warning then says what to try
            rendered = await _to_sample(service, fields | {"monitor_render": True})
            sample, found, shown = await _surveyed(service, query, rendered, fields)
            job, fields = rendered, fields | {"monitor_render": True}
    chosen = await _choose(service, query, job, fields, sample, found)
    fields = _merged(chosen.fields, fields)
    draft = await validated(service, fields, None)
    spec = draft.definition.spec
    shown = shown or await checked_preview(spec, sample.look)
    cautions = [*chosen.warnings, *cautions_about(spec, shown, found, chosen)]
    warnings += [*cautions, *shown.doubts, *about_the_wish(chosen)]
    shown_options = ("monitor_render", "monitor_tail", *filter_options())
    answer = survey_json(service, sample, found, chosen, draft, shown) | {
        "chosen_by": "model" if chosen.by_model else "you" if _is_fixed(query, job) else "rules",
        "fields": fields,
        "flags": as_flags({name: fields[name] for name in shown_options if name in fields}),
        "coverage": coverage(spec, chosen),
        "job": None,
        "source_warnings": cautions,
        "warnings": warnings + draft.review.warnings + advice(service, draft),
    }
    if not query.create:
        return answer
    pause = {"paused": controls.wants_pause, "paused_reason": controls.paused_reason}
    created = await manage.create(service, fields | pause)
    if not controls.wants_pause:  # so that what changes before its first slot is news
        await run_now(service, Running(job_id=created["job"]["id"]))
    return answer | created | {"warnings": warnings + created["warnings"]}


def filter_options() -> list[str]:
    return [*(o["name"] for o in option_table() if o["group"] in _GROUPS), *_BESIDE]


async def _with_defaults(service: Service, query: Watching, fields: Json) -> Json:
    source = source_at(query.url.strip()) if query.url else {}
    fields = source | fields
    given = await anyio.to_thread.run_sync(with_fields, JobSpec(), fields)
    if fields.get("monitor_search") or (query.wish.strip() and not given.has_monitor):
        fields = _for_a_search(service, given, query.wish.strip()) | fields
    fields = {"schedule": SCHEDULE, "prompt": query.wish or PROMPT} | fields
    if query.public_only and fields.get("monitor_url"):
        fields["monitor_public"] = True
    if fields.get("name"):
        return fields
    base = _name_for(await anyio.to_thread.run_sync(with_fields, JobSpec(), fields))

    def unused(tx: Tx) -> str:
        taken = {job.name.casefold() for job in tx.jobs.page(base, None, 0, -1)[0]}
        names = (f"{base}-{number}" if number > 1 else base for number in itertools.count(1))
        return next(name for name in names if name.casefold() not in taken)

    return fields | {"name": await service.read(unused)}


def _for_a_search(service: Service, given: JobSpec, wish: str) -> Json:
    """No field of a result can answer a question, so a judge reads the page behind each."""
    fields: Json = {"schedule": _SEARCH_SCHEDULE}
    if not given.has_monitor:
        fields |= {"monitor_search": topic_of(wish), "monitor_search_age": "month"}
    if wish and service.setup.agent.identify(service.setup.judge_for(given)).provider != RELAY:
        question = f"It reports what this wish is waiting for: {wish}"
        fields |= {"monitor_follow": True, "screen_if": question}
    return fields


def source_at(address: str) -> Json:
    if option := option_for(address):
        return {option: address}
    # As an address bar shows it, a URL has no scheme.
    return {"monitor_url": address if "://" in address else f"https://{address}"}


def _name_for(spec: JobSpec) -> str:
    source = source_of(spec)
    return ((source and source.name) or "watch")[:100]


async def _to_sample(service: Service, fields: Json) -> Job:
    """A job to look at the source with. All that can be refused unpaid for is refused here."""
    if not with_fields(JobSpec(), fields).has_monitor:
        raise Refusal(
            "Give the URL to watch, or a wish to search the web for.", field="monitor_url"
        )
    is_listed = {"monitor_items": True} if fields.keys() & {*_OF_A_LIST, "monitor_field"} else {}
    new = (await validated(service, fields | is_listed, None)).definition
    spec = replace(new.spec, monitor_items=with_fields(JobSpec(), fields).monitor_items)
    return Job(NO_JOB_YET, spec, new.schedule, service.clock.now())


async def _surveyed(
    service: Service, query: Watching, job: Job, fields: Json
) -> tuple[Sample, Proposal, Preview | None]:
    """With the preview too, if nobody has anything to add to the proposal."""
    sample = await sample_of(service, job, query.sample_id)
    is_open = query.list or _asks_model(service, query, job) or fields.keys() & {*filter_options()}
    asked = (job.spec, sample.look, query.wish, query.point, not is_open)
    found, shown = await in_worker(for_new_job, *asked)
    if query.list and query.list > len(found.readings):
        raise Refusal(f"There are only {len(found.readings)} lists.", field="list")
    return sample, replace(found, best=query.list - 1) if query.list else found, shown


def _needs_browser(query: Watching, fields: Json, found: Proposal) -> bool:
    is_open = "monitor_url" in fields and "monitor_render" not in fields
    return found.is_bare and is_open and not query.sample_id


def _is_fixed(query: Watching, job: Job) -> bool:
    return bool(
        query.list or query.point or any(getattr(job.spec, name) for name in FORMAT_OPTIONS)
    )


def _asks_model(service: Service, query: Watching, job: Job) -> bool:
    return bool(query.wish and query.ask_model and service.setup.calls_model(setup_spec(job.spec)))


async def _choose(
    service: Service, query: Watching, job: Job, fields: Json, sample: Sample, found: Proposal
) -> Chosen:
    if fields.get("monitor_search"):
        return Chosen(found.readings[0], {}, "" if fields.get("screen_if") else query.wish)
    if not _asks_model(service, query, job):
        return by_rules(found)

    async def tried(chosen: Json) -> tuple[Preview, str]:
        draft = await validated(service, _merged(chosen, fields), None)
        return await checked_preview(draft.definition.spec, sample.look), ""

    # A fault in the given flags is not the model's to repair.
    if fields.keys() & {*filter_options()}:
        await tried(by_rules(found).fields)
    return await by_model(service, job, query.wish, found, tried, is_fixed=_is_fixed(query, job))


def _merged(chosen: Json, given: Json) -> Json:
    """What was given wins, and takes with it the choices that depended on what it replaces."""
    displaced = {
        "when": ("clear_when", "when_for", "once", "monitor_on", "first_run"),
        "monitor_only": ("monitor_on",),
        "monitor_watch": ("mute", "monitor_on"),
    }
    gone = {name for key in given for name in displaced.get(field_name(key), ())}
    if given.get("monitor_items") is False:
        gone |= {*_OF_A_LIST, "monitor_field", "once", "when_for"}
    fields = {name: value for name, value in chosen.items() if name not in gone} | given
    spec = with_fields(JobSpec(), fields)
    # Its owner has just seen the source, so the first look is no news.
    return (
        fields
        if spec.when or spec.monitor_items or spec.monitor_tail or fields.get("monitor_search")
        else {"first_run": "record"} | fields
    )
