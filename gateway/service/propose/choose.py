"""Choosing a job's filters: by rules, or by asking a model once and checking what it says."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import anyio
from msgspec import Struct

from cron.definition.consistency import check_consistent
from cron.definition.define import with_fields
from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.ledger.setup_meter import SetupMeter
from cron.ports import Wake
from cron.propose.watch import wish as wishes
from cron.propose.watch.tasks import preview
from cron.propose.watch.views import Preview, Reading, Survey
from cron.records.conversation import AgentError, OverBudget, Prompt
from cron.records.job import Job
from cron.support.errors import Refusal
from cron.support.processes.workers import TooSlow, offload
from cron.support.text import one_line
from gateway.service.core import Service
from gateway.service.operation import Json

Args = TypeVarTuple("Args")
Result = TypeVar("Result")

READ_DEADLINE = 30.0
_TRIES = 2


class Chosen(Struct):
    """`fields` are the reading's own, and those that say which of its changes count."""

    reading: Reading
    fields: Json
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
    try:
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


def by_rules(survey: Survey) -> Chosen:
    reading = survey.readings[survey.best]
    return Chosen(reading, reading.fields | reading.usual)


async def by_model(
    service: Service,
    job: Job,
    wish: str,
    survey: Survey,
    look: list[Document],
    applied: Callable[[Json], JobSpec],
    *,
    is_fixed: bool,
) -> Chosen:
    """`applied` gives the job with a choice's fields. If the model fails, the rules choose."""
    meter, chosen = SetupMeter(service.engine, job), by_rules(survey)
    readings = wishes.offered(survey, is_fixed=is_fixed)
    asked = prompt = wishes.question(wish, readings)
    problem = ""
    for _ in range(_TRIES):
        try:
            reply = await _ask(service, job.spec, prompt, meter)
        except (AgentError, OverBudget, TimeoutError) as error:
            problem = str(error) or f"It gave no answer in {job.spec.timeout}."
            break
        try:
            choice = wishes.read_answer(reply, wish, readings)
            fields = choice.reading.fields | choice.fields
            await checked_preview(applied(fields), look)
        except Refusal as refusal:
            problem, prompt = str(refusal), wishes.repair(asked, reply, str(refusal))
        else:
            chosen = Chosen(choice.reading, fields, by_model=True)
            break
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
    agent, secrets = service.setup.agent, service.setup.secrets_for(spec)
    prompt = Prompt(prompt.system, secrets.mask(prompt.user), prompt.schema)
    wake = Wake(setup_spec(spec), prompt, secrets.script_env, secrets, meter, _NoNotes())
    with anyio.fail_after(spec.timeout):
        async with service.engine.places.wake(agent.identify(spec).provider):
            return (await agent.answer(wake)).text
