"""The gates said wake: turn the held findings into a message, with a model or without."""

from collections.abc import Callable
from dataclasses import dataclass

import anyio
import anyio.to_thread
from msgspec.structs import replace

from cron.attempt import Attempt
from cron.definition.settings import RELAY
from cron.definition.spec import JobSpec, Silence
from cron.gates.reply import Reading, read_reply, without_reasoning
from cron.ports import Wake
from cron.records.conversation import AgentError, OverBudget, Prompt, Reply, Section
from cron.records.result import RunResult, failed
from cron.records.run import Step
from cron.render.message import free_message, what_was_cut
from cron.render.prompt import build_prompt, error_sections, finding_sections
from cron.steps.meter import RunMeter
from cron.store import Store, Tx
from cron.support.cancel import Stopped
from cron.support.text import clip, fenced, local_time, one_line
from cron.support.units import HOUR

MAX_RECALLED = 8000
SILENT_ON_A_PART = (
    "The model stayed silent on a finding of which it saw only a part. Raise --max-input, or have "
    "the source print less."
)
NOTHING_TO_RELAY = (
    "This job has no gate, so the built-in relay has nothing to pass on. Set up a model with "
    "`wakegate init --provider openai --model NAME`, or give the job a --message."
)


@dataclass(frozen=True)
class _Notepad:
    store: Store
    job_id: str
    mask: Callable[[str], str]

    async def all(self) -> dict[str, str]:
        return await self.store.read(lambda tx: tx.notes.all(self.job_id))

    async def set(self, key: str, value: str) -> None:
        await self.store.write(lambda tx: tx.notes.set(self.job_id, key, self.mask(value)))

    async def delete(self, key: str) -> bool:
        return await self.store.write(lambda tx: tx.notes.delete(self.job_id, key))


def relay(attempt: Attempt) -> RunResult:
    """The findings are the message."""
    job, setup = attempt.job, attempt.setup
    message = free_message(job.spec, job.memory, attempt.engine.clock.now(), job.zone(setup.zone))
    if job.spec.needs_agent:
        attempt.run = replace(
            attempt.run, spend=replace(attempt.run.spend, provider=RELAY, model=None)
        )
        if not message and not job.spec.has_gate:
            return replace(failed("model", "blocked_config", NOTHING_TO_RELAY), permanent=True)
        attempt.step(
            Step("model", "open", "relay: no model answers, so the finding is the message")
        )
    if not message:
        return RunResult("silent", "empty_output", replied=True)
    return _report(attempt, message)


async def prompt_for(attempt: Attempt) -> Prompt:
    """Raises AgentError if a skill cannot be read."""
    job, setup = attempt.job, attempt.setup
    briefing = await setup.agent.briefing(job.spec)
    recalled = await attempt.engine.store.read(lambda tx: _recall(tx, attempt))
    findings = finding_sections(job.memory, job.zone(setup.zone))
    return _compose(attempt, [*briefing, *recalled, *findings])


async def ask_model(attempt: Attempt, meter: RunMeter) -> RunResult:
    """Raises Stopped."""
    spec = attempt.job.spec
    try:
        reply = await _answer(attempt, meter, spec, await prompt_for(attempt))
    except OverBudget as cap:
        attempt.step(Step("budget", "held", str(cap)))
        return RunResult("held", "budget", error=str(cap), stage="budget", until=cap.until)
    except TimeoutError:
        error = f"The wake took longer than {spec.timeout}. --timeout sets the limit."
        return _model_failed(attempt, "timeout", error)
    except AgentError as error:
        result = _model_failed(attempt, error.reason, attempt.secrets.mask(str(error)))
        return replace(result, permanent=error.permanent, overflow=error.overflow)
    if reply.relayed:
        result = relay(attempt)
        if result.outcome != "ok":  # With no finding to pass on, the prompt is what they asked for.
            result = _model_failed(attempt, "model_error", "\n".join(attempt.run.warnings))
        return result
    return _judge_reply(attempt, reply, await _read(attempt, reply, spec.silence))


async def explain_error(attempt: Attempt, meter: RunMeter, error: str) -> str | None:
    """The model's view of a script error, if this one is worth a call. Raises Stopped."""
    spec, memory, setup = attempt.job.spec, attempt.job.memory, attempt.setup
    is_alerted_first = memory.script_errors + 1 == (spec.alert_after or setup.settings.alert_after)
    is_recent = attempt.engine.clock.now() - (memory.error_explained_at or 0) < HOUR
    if spec.on_error == "alert" or not setup.calls_model(spec) or not is_alerted_first or is_recent:
        return None
    toolless = replace(spec, tools=(), max_turns=1)
    try:
        reply = await _answer(attempt, meter, toolless, _compose(attempt, error_sections(error)))
    except (AgentError, OverBudget, TimeoutError) as failure:
        cause = str(failure) or "it timed out."
        attempt.warn(f"The model could not be asked about the error: {cause}")
        return ""
    return (await _read(attempt, reply, "exact")).text


async def _answer(attempt: Attempt, meter: RunMeter, spec: JobSpec, prompt: Prompt) -> Reply:
    secrets, engine = attempt.secrets, attempt.engine
    notepad = _Notepad(engine.store, attempt.job.id, secrets.mask)
    wake = Wake(spec, prompt, attempt.environment(), secrets, meter, notepad)
    with attempt.cancel.scope():
        async with engine.wakes:
            with anyio.fail_after(spec.timeout):
                return await attempt.setup.agent.answer(wake)
    raise Stopped


async def _read(attempt: Attempt, reply: Reply, silence: Silence) -> Reading:
    def read() -> Reading:
        text = attempt.detail.response = attempt.secrets.mask(without_reasoning(reply.text).strip())
        return read_reply(text, silence, cut_off=reply.cut_off)

    return await anyio.to_thread.run_sync(read)


def _judge_reply(attempt: Attempt, reply: Reply, reading: Reading) -> RunResult:
    spend = attempt.run.spend
    if reading.meaning == "empty":
        cause = " It used up max_output_tokens first: raise that." if reply.cut_off else ""
        return _model_failed(attempt, "empty_response", f"The model's reply was empty.{cause}")
    attempt.step(Step("model", "open", f"{spend.model or 'it'} answered, through {spend.provider}"))
    if reading.warning:
        attempt.warn(reading.warning)
    if reading.meaning == "failure":
        attempt.step(Step("reply", "error", "it starts with [CRON_FAILURE]"))
        error = reading.text or "The model says that it could not do the task."
        return replace(failed("task", "failure_marker", error), replied=True)
    if reading.meaning == "silent":
        attempt.step(Step("reply", "closed", "it is a silence marker"))
        if attempt.job.memory.overflow or any(f.cut for f in attempt.job.memory.findings):
            attempt.warn(SILENT_ON_A_PART)
        return RunResult("silent", "silent_marker", replied=True)
    attempt.step(Step("reply", "open", "there is a report"))
    return _report(attempt, reading.text)


def _report(attempt: Attempt, text: str) -> RunResult:
    note = what_was_cut(attempt.job.memory, attempt.setup.output_dir(attempt.job.id))
    if (template := attempt.job.spec.message) and "finding" not in template.lower():
        note = ""
    return RunResult("ok", message=attempt.secrets.mask(text) + note, replied=True)


def _model_failed(attempt: Attempt, reason: str, error: str) -> RunResult:
    attempt.step(Step("model", "error", one_line(error)))
    return failed("model", reason, error)


def _compose(attempt: Attempt, sections: list[Section]) -> Prompt:
    job, now = attempt.job, attempt.engine.clock.now()
    prompt = build_prompt(job.spec, now, job.zone(attempt.setup.zone), sections)
    prompt = replace(prompt, user=attempt.secrets.mask(prompt.user))
    attempt.detail.prompt = prompt.text
    return prompt


def _recall(tx: Tx, attempt: Attempt) -> list[Section]:
    """The notepad, and the reports that --continuity and --context-from ask for."""
    job, sections = attempt.job, []
    if notes := tx.notes.all(job.id):
        sections.append(
            Section("Notepad", fenced("\n".join(f"{k}: {v}" for k, v in notes.items())))
        )
    for job_id in dict.fromkeys([job.id] * job.spec.continuity + list(job.spec.context_from)):
        source, report = tx.jobs.get(job_id), tx.runs.last_report(job_id)
        if source and report:
            whose = "Your Last Report" if job_id == job.id else f"Last Report of {source.name}"
            when = local_time(report.started_at, job.zone(attempt.setup.zone))
            sections.append(
                Section(f"{whose} ({when})", fenced(clip(report.message or "", MAX_RECALLED)))
            )
    return sections
