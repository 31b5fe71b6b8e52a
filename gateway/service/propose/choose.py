"""Choosing a job's filters: by the grammar, or by asking a model and trying what it says."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, TypeVarTuple

import anyio
from msgspec import Struct

from cron.definition.consistency import check_consistent
from cron.definition.define import with_fields
from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.ledger.setup_meter import SetupMeter
from cron.ports import Wake
from cron.propose import request
from cron.propose.answer import Choice, read_answer, reports_in
from cron.propose.grammar import asks_for_everything
from cron.propose.tasks import preview
from cron.propose.views import Preview, Proposal, Reading
from cron.records.conversation import AgentError, OverBudget, Prompt
from cron.records.job import Job
from cron.support.errors import Refusal
from cron.support.memory import bodies
from cron.support.processes.workers import TooSlow, offload
from cron.support.text import one_line
from gateway.service.core import Service
from gateway.service.operation import Json

Args = TypeVarTuple("Args")
Result = TypeVar("Result")

READ_DEADLINE = 30.0
_TRIES = 2  # for an answer that can be used. One more call shows the model what it matched.


class Chosen(Struct):
    """`fields` are the reading's own, and those that say which of its changes count."""

    reading: Reading
    fields: Json
    # The part of the wish that they take no account of.
    uncovered: str
    by_model: bool = False
    calls: int = 0
    cost_usd: float | None = 0.0
    warnings: list[str] = []


class _NoNotes:
    """A call with no tools reaches no notepad."""

    async def all(self) -> dict[str, str]:
        return {}

    async def set(self, key: str, value: str) -> None:
        raise Refusal("There is no notepad.")

    async def delete(self, key: str) -> bool:
        return False


async def in_worker(function: Callable[[*Args], Result], *args: *Args) -> Result:
    """Raises Refusal."""
    given = (each for arg in args for each in (arg if isinstance(arg, list) else [arg]))
    size = sum(len(each.raw) for each in given if isinstance(each, Document))
    try:
        # With a place for it, a large body is not first tried in a worker that is too small.
        with bodies.scope(Path()):  # Nothing is spooled.
            await bodies.reserve(size)
            return await offload(function, *args, timeout=READ_DEADLINE, share="watch")
    except FilterError as error:
        raise Refusal(error) from None
    except TooSlow as error:
        fix = "Give --monitor-css or --monitor-json to `wakegate cron create`"
        raise Refusal(f"The source could not be read: {error}. {fix}.") from None


async def checked_preview(spec: JobSpec, look: list[Document]) -> Preview:
    """What these options make of the source. Raises Refusal."""
    check_consistent(spec)
    return await in_worker(preview, spec, look)


def by_rules(proposal: Proposal) -> Chosen:
    reading = proposal.readings[proposal.best]
    unread = "" if asks_for_everything(reading.unread) else reading.unread
    return Chosen(reading, reading.fields | reading.usual, unread)


async def by_model(
    service: Service,
    job: Job,
    wish: str,
    proposal: Proposal,
    tried: Callable[[Json], Awaitable[tuple[Preview, str]]],
    *,
    is_fixed: bool,
) -> Chosen:
    """If the model fails, the rules choose.

    `tried` gives a choice's preview and any backtest's summary, or raises Refusal.
    """
    meter, chosen = SetupMeter(service.engine, job), by_rules(proposal)
    readings = request.offered(proposal, is_fixed=is_fixed)
    asked = prompt = request.question(wish, proposal, readings)
    problem, failures = "", 0
    choice: Choice | None = None
    while failures < _TRIES:
        try:
            reply = await _ask(service, job.spec, prompt, meter)
        except (AgentError, OverBudget, TimeoutError) as error:
            problem = str(error) or f"It gave no answer in {job.spec.timeout}."
            break
        try:
            if (latest := read_answer(reply, readings)) == choice:
                break
            shown, backtest = await tried(latest.fields)
        except Refusal as refusal:
            if choice:  # A correction that cannot be used leaves the answer that could.
                break
            problem, failures = str(refusal), failures + 1
            prompt = request.refusal(asked, reply, problem)
            continue
        was_shown, choice = choice is not None, latest
        if was_shown or not ("when" in choice.fields or shown.doubts or backtest):
            break
        prompt = request.review(asked, reply, shown, backtest)
    if choice:
        chosen = Chosen(choice.reading, choice.fields, choice.uncovered, by_model=True)
    if most := chosen.fields.pop("max_reports", None):
        with suppress(AgentError, OverBudget, TimeoutError):
            if most == reports_in(
                await _ask(service, job.spec, request.about_stopping(wish), meter)
            ):
                chosen.fields["max_reports"] = most
    spent = meter.spent
    chosen.calls, chosen.cost_usd = spent.calls, None if spent.unknown_calls else spent.known_usd
    chosen.warnings += meter.warnings
    if not chosen.by_model:
        chosen.warnings.append(
            "The model did not turn the wish into flags, so these were chosen without it. "
            + service.setup.secrets_for(job.spec).mask(one_line(problem, 500))
        )
    return chosen


def setup_spec(spec: JobSpec) -> JobSpec:
    """The options for a set-up call: the job's model, even if its own wakes call none."""
    names = ("provider", "model", "reasoning_effort")
    return with_fields(JobSpec(), {name: getattr(spec, name) for name in names})


async def _ask(service: Service, spec: JobSpec, prompt: Prompt, meter: SetupMeter) -> str:
    agent, secrets = service.setup.agent, service.setup.secrets_for(spec).for_others()
    prompt = Prompt(prompt.system, secrets.mask(prompt.user), prompt.schema)
    wake = Wake(setup_spec(spec), prompt, secrets.script_env, secrets, meter, _NoNotes())
    with anyio.fail_after(spec.timeout):
        async with service.engine.places.wake(agent.identify(spec).provider):
            return (await agent.answer(wake)).text
