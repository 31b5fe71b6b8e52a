"""Check a job's definition against this home: its scripts, channels, model and other jobs."""

import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import anyio.to_thread
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.declare import named
from cron.definition.define import Definition, define
from cron.definition.masks import has_mask, unmask_value
from cron.definition.options import field_name, options
from cron.definition.settings import RELAY
from cron.definition.spec import JobSpec
from cron.definition.template import fields_in
from cron.formats.reader import check_reading
from cron.monitor.rules import Rules, check_fields, check_rules, view_of
from cron.records.job import Job
from cron.schedule import Manual, Once, find_zone, runs_per_month
from cron.setup import Setup
from cron.sources.checks import Review, check_here
from cron.sources.kinds import source_of
from cron.sources.script_runner import check_workdir
from cron.steps.screen import NO_JUDGE
from cron.steps.wake import NOTHING_TO_RELAY
from cron.store.tables.items import ItemFilter
from cron.support.errors import PoolDown, Refusal
from cron.support.notice import Notice, led
from cron.support.units import counted, dollars
from gateway.delivery.routing import LOCAL, Routing
from gateway.service.core import Service
from gateway.service.views import as_json, options_json

USES_RELAY = (
    "No model is set up for this job, so it uses the built-in relay: what its gate finds is sent "
    "as it is. `wakegate init --provider openai --model NAME` sets one up."
)
_NO_PROMPT = Notice(
    "A prompt is required: what should the model do on a wake? A job that calls no model takes "
    "{--no-agent} with a {--script}, or a {--message}."
)
# A guess at a wake's size, until the job has had a real one.
_PREAMBLE_TOKENS, _FINDING_TOKENS, _REPLY_TOKENS = 100, 500, 200
_AT_ONCE = 100

Given = TypeVar("Given")
Begun = TypeVar("Begun")


class Draft(Struct, frozen=True):
    """A checked definition, ready to store."""

    definition: Definition
    review: Review
    wake_usd: float | None


async def draft(
    service: Service, given: Mapping[str, Any], old: Job | None, *, allow_past: bool = False
) -> Draft:
    """Raises Refusal for fields that make no sense. What this home lacks is in its review."""
    work = partial(begin_draft, service, given, old, allow_past=allow_past)
    return await finish_draft(service, await anyio.to_thread.run_sync(work))


def begin_draft(
    service: Service, given: Mapping[str, Any], old: Job | None, *, allow_past: bool = False
) -> Draft:
    """Blocks. All of `draft` but the model's part, so that one thread can do it for many jobs."""
    return reviewed(service, defined(service, given, old, allow_past=allow_past))


def defined(
    service: Service, given: Mapping[str, Any], old: Job | None, *, allow_past: bool = False
) -> Definition:
    """Blocks. What the fields mean in this home."""
    setup, now, routing = service.setup, service.clock.now(), service.loaded.routing
    given = {field_name(key): value for key, value in given.items()}
    pins_model = bool(given.get("model"))
    if old or has_mask(given.get("monitor_url")):
        given = _with_secrets_restored(given, old, setup)
    deliver = str(given.get("deliver") or "").strip().lower()
    # `origin` is the chat that a Hermes job was made in. The nearest thing here is the default.
    if deliver == "origin" or (not deliver and not old):
        given["deliver"] = setup.settings.deliver
    definition = define(
        _with_folder_marked(given, old), old, setup.zone, now, allow_past=allow_past
    )
    spec = _with_canonical_channels(definition.spec, routing)
    if pins_model and not spec.provider and setup.settings.provider != RELAY:
        # A model's name means nothing to another provider, so pinning one pins both.
        kept = old.spec.provider if old and old.spec.model == spec.model else None
        spec = replace(spec, provider=kept or setup.settings.provider)
    is_unasked = spec.needs_agent and not (spec.prompt.strip() or spec.skills)
    if is_unasked and (setup.calls_model(spec) or not (spec.has_gate or spec.is_triggered)):
        raise Refusal(_NO_PROMPT, field="prompt")
    return replace(definition, spec=spec)


def reviewed(service: Service, definition: Definition) -> Draft:
    """Blocks."""
    found = _review_sources(definition.spec, service.setup, service.loaded.routing)
    found.warnings[:0] = definition.warnings
    return Draft(definition, found, None)


async def in_batches(
    begin: Callable[[Given], Begun], jobs: Iterable[Given]
) -> AsyncIterator[tuple[Given, Begun | Refusal]]:
    """Many to a thread, since going to one and back costs more than a job's checks."""

    def attempt(job: Given) -> tuple[Given, Begun | Refusal]:
        try:
            return job, begin(job)
        except Refusal as refusal:
            return job, refusal

    rest = map(attempt, jobs)
    while batch := await anyio.to_thread.run_sync(lambda: list(islice(rest, _AT_ONCE))):
        for pair in batch:
            yield pair


async def finish_draft(service: Service, new: Draft) -> Draft:
    setup, spec, wake_usd = service.setup, new.definition.spec, None
    await _review_on_worker(service, spec, new.review)
    await _review_models(setup, spec, new.review)
    if setup.calls_model(spec):
        tokens = _PREAMBLE_TOKENS + len(spec.prompt) // 4 + _FINDING_TOKENS * spec.has_gate
        wake_usd = await setup.agent.price(spec, tokens, _REPLY_TOKENS)
    return replace(new, wake_usd=wake_usd)


async def validated(service: Service, given: Mapping[str, Any], old: Job | None) -> Draft:
    return await accepted(service, await draft(service, given, old), old)


async def accepted(service: Service, new: Draft, old: Job | None) -> Draft:
    """Raises Refusal. An edit is not refused for what was already wrong, but warned of it."""
    known = (await review(service, old.spec)).problems if old and new.review.refusals else []
    for refusal in new.review.refusals:
        if str(refusal) not in known:
            raise refusal
    new.review.warnings += new.review.problems
    if old and (spec := new.definition.spec).message != old.spec.message:
        await _check_message(service, old, spec)
    return new


async def _check_message(service: Service, old: Job, spec: JobSpec) -> None:
    """Against the items that the job has. If it will read others, their first look does this."""
    reads_the_same = view_of(spec) == view_of(old.spec) and spec.monitor_url == old.spec.monitor_url
    if reads_the_same and fields_in(spec.message):
        wanted = ItemFilter(is_gone=None)
        rows, _ = await service.read(lambda tx: tx.items.page(old.id, wanted, 0, 1000))
        check_fields([row.item for row in rows], Rules(spec).listed_in_message, "message")


async def review(service: Service, spec: JobSpec) -> Review:
    return (await reviews(service, [spec]))[0]


async def reviews(service: Service, specs: Iterable[JobSpec]) -> list[Review]:
    setup, done = service.setup, []
    begin = partial(_review_sources, setup=setup, routing=service.loaded.routing)
    async for spec, found in in_batches(begin, specs):
        if isinstance(found, Refusal):
            raise found
        await _review_on_worker(service, spec, found)
        await _review_models(setup, spec, found)
        done.append(found)
    return done


async def _review_models(setup: Setup, spec: JobSpec, found: Review) -> None:
    try:
        found.warnings += await setup.agent.check(spec)
    except Refusal as refusal:
        found.refusals.append(refusal)
    if spec.screen_if:
        await _review_judge(setup, spec, found)


async def _review_judge(setup: Setup, spec: JobSpec, found: Review) -> None:
    judge = setup.judge_for(spec)
    if not setup.calls_model(judge):
        found.refusals.append(Refusal(NO_JUDGE, field="screen_if"))
        return
    try:
        found.warnings += [w for w in await setup.agent.check(judge) if w not in found.warnings]
    except Refusal as refusal:
        found.refusals.append(
            Refusal.of("The judge of {--if}: {}", refusal, field="screen_provider")
        )


def advice(service: Service, new: Draft) -> list[str]:
    """What is worth knowing about a new job that works as it is."""
    setup, spec, schedule = service.setup, new.definition.spec, new.definition.schedule
    notes: list[str] = []
    if spec.needs_agent and setup.agent.identify(spec).provider == RELAY:
        if not (spec.has_gate or spec.is_triggered):
            notes.append(NOTHING_TO_RELAY)
        elif not spec.provider:  # With --provider relay, it is what they asked for.
            notes.append(USES_RELAY)
    elif spec.needs_agent and not spec.has_gate and not isinstance(schedule, Once | Manual):
        zone = find_zone(spec.tz) if spec.tz else setup.zone
        calls = runs_per_month(schedule, zone, service.clock.now())
        calls = min(calls, spec.repeat or calls)
        cost = (
            "at an unknown price"
            if new.wake_usd is None
            else f"roughly {dollars(calls * new.wake_usd)}"
        )
        notes.append(
            Notice(
                "This job has no gate, so every tick wakes the model: {} a month, {}. A {--script}"
                " or a monitor makes quiet ticks free.",
                counted(calls, "model call"),
                cost,
            )
        )
    if spec.deliver == LOCAL and (channels := service.loaded.routing.directory.names):
        notes.append(
            Notice(
                "This job is local-only: its reports go to a file and no further. {--deliver} {} "
                "sends them.",
                channels[0],
            )
        )
    return notes


def check_expressions(spec: JobSpec) -> None:
    """Raises Refusal for a bad selector, pattern or condition, with which no tick could run."""
    check_reading(spec)
    check_rules(spec)


def _review_sources(spec: JobSpec, setup: Setup, routing: Routing) -> Review:
    found = Review() if spec.run_on else check_here(spec, setup)
    if source := source_of(spec):
        found.check(source.OPTION, lambda: check_reading(spec))
        found.check("when", lambda: check_rules(spec))
    if spec.run_on and spec.tools:  # They stay on this machine.
        found.check("workdir", lambda: check_workdir(spec))
    found.check("deliver", lambda: routing.canonical(spec.deliver))
    if spec.alert_to:
        found.check("alert_to", lambda: routing.canonical(spec.alert_to))
    if spec.hook_secret_env:
        found.warnings += setup.secrets.unset([spec.hook_secret_env])
    return found


async def _review_on_worker(service: Service, spec: JobSpec, found: Review) -> None:
    if not spec.run_on:
        return
    try:
        checked = await (await service.loaded.pools.get(spec.run_on)).check(spec)
    except Refusal as refusal:
        found.refusals.append(Refusal(refusal, field="run_on"))
    except PoolDown as error:
        found.warnings.append(str(error))
    else:
        found.refusals += [Refusal(text, field=field) for field, text in checked.refusals]
        found.warnings += checked.warnings


def _with_secrets_restored(given: dict[str, Any], old: Job | None, setup: Setup) -> dict[str, Any]:
    """A value may come back as it was shown, or edited around the secrets masked in it."""
    spec, restored = old.spec if old else JobSpec(), {}
    names = given.keys() & options() if old else ()
    shown = options_json(spec, setup, names) if has_mask(given) else as_json(spec, names)

    def mask(text: str) -> str:  # Few values need it, so the secrets are found only then.
        return (setup.secrets_in(spec) if old else setup.secrets).mask(text)

    for name, value in given.items():
        if value and value == shown.get(name):
            continue
        try:
            is_masked = name in options() and (old or name == "monitor_url")
            restored[name] = unmask_value(name, value, spec, mask) if is_masked else value
        except Refusal as refusal:
            raise Refusal(led(named(name), refusal), field=name) from None
    return restored


def _with_folder_marked(given: dict[str, Any], old: Job | None) -> dict[str, Any]:
    """Blocks. A job's definition tells a folder from a file by its last slash."""
    path = given.get("monitor_path")
    is_here = not given.get("run_on", old and old.spec.run_on)
    if is_here and isinstance(path, str) and os.path.isdir(os.path.expanduser(path.strip())):
        return given | {"monitor_path": f"{path.strip()}/"}
    return given


def _with_canonical_channels(spec: JobSpec, routing: Routing) -> JobSpec:
    try:
        alert_to = spec.alert_to and routing.canonical(spec.alert_to)
        return replace(spec, deliver=routing.canonical(spec.deliver), alert_to=alert_to)
    except Refusal:  # The review names it.
        return spec
