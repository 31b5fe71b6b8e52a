"""Ask a job's sources, cheapest first, until a gate closes. Nothing is recorded here."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from cron.gates import backlog
from cron.ports import Ledger
from cron.records.look import Look
from cron.records.reasons import Reason, Verdict
from cron.records.result import RunResult, failed
from cron.records.run import Detail, Gate, Run, Step, Trace
from cron.render.alerts import backlog_full
from cron.render.heartbeat import standing
from cron.sources.kinds import source_of
from cron.steps.collect import collect
from cron.steps.context import Context
from cron.steps.monitor.watch import watch
from cron.steps.reading import read_script
from cron.steps.script import script_input
from cron.support.cancel import Stopped
from cron.support.errors import SourceError
from cron.support.memory import bodies
from cron.support.memory.spool import Spool
from cron.support.text import decode, one_line

Answer = TypeVar("Answer")

# Someone is waiting for a manual run, so it sits through no longer delay than this.
_LONGEST_MANUAL_DELAY = 10


async def look_at_sources(context: Context, ledger: Ledger) -> Look:
    """Raises Stopped."""
    job, run, look = ledger.job, ledger.run, Look()
    spec = job.spec
    given: dict[str, object] = {"context": run.context} if run.context else {}
    if run.trigger == "retry":
        return look
    if backlog.is_full(job.memory) and _would_add_to_backlog(ledger, context.clock.now()):
        held = RunResult("held", Reason.BACKLOG_FULL, error=backlog_full(job), stage="backlog")
        return Look(failure=held)
    if job.heartbeat:
        look = Look(heartbeat=standing(job, job.heartbeat, job.zone(context.setup.zone)))
        if not (run.context or run.force):
            return look
    if spec.is_digest:
        collected = await collect(context, ledger)
        text = collected.finding.text if collected.finding else None
        look = Look(collected, trace=Trace(detail=Detail(collected=text)))
        if not (collected.finding or run.force):
            return look
    if source := source_of(spec):
        default = context.setup.settings.retry_source if source.IS_REMOTE else ()
        delays = _delays(default if spec.retry_source is None else spec.retry_source, run)
        seen, look = await _retried(
            context, look, "monitor", delays, lambda: watch(context, ledger, source)
        )
        if seen is None:
            return look
        look = replace(
            look, monitor=seen.verdict, sighting=seen.sighting, trace=look.trace + seen.trace
        )
        if not (seen.verdict.status == "changed" or run.force):
            return look
        given = seen.script_input | given
        del seen
    if not spec.script:
        return look
    if not (given or look.collected or look.heartbeat):
        return await _script_look(context, ledger, None)
    # A script may take long, so what the monitor saw waits for it outside memory.
    spool = await script_input(context, given) if given else None
    take_back = await bodies.set_aside(look, bodies.admitted())
    del look, given
    asked = await _script_look(context, ledger, spool)
    return _joined(await take_back(), asked)


async def _script_look(context: Context, ledger: Ledger, given: Spool | None) -> Look:
    job, run = ledger.job, ledger.run
    delays = _delays(job.spec.retry_source or (), run)
    line, look = await _retried(
        context, Look(), "script", delays, lambda: read_script(context, job, run, given)
    )
    printed = Trace(detail=Detail(script_output=line.text or None)) if line else Trace()
    return replace(look, script=line, trace=look.trace + printed)


def _joined(look: Look, asked: Look) -> Look:
    if asked.failure:
        return Look(failure=replace(asked.failure, trace=look.trace + asked.failure.trace))
    return replace(look, script=asked.script, trace=look.trace + asked.trace)


def _would_add_to_backlog(ledger: Ledger, now: float) -> bool:
    """A queued run was promised its place, and a run that can wake will make room."""
    hold, run = ledger.job.memory.hold, ledger.run
    if not hold or run.trigger in ("webhook", "after", "heartbeat", "manual"):
        return False
    return now < max(hold.not_before, hold.release_at or 0)


def _delays(delays: Sequence[float], run: Run) -> list[float]:
    return [delay for delay in delays if run.trigger != "manual" or delay <= _LONGEST_MANUAL_DELAY]


async def _retried(
    context: Context,
    look: Look,
    gate: Gate,
    delays: list[float],
    ask: Callable[[], Awaitable[Answer]],
) -> tuple[Answer | None, Look]:
    """Tries a failed source again after each delay. With no answer, the look has the failure."""
    while True:
        try:
            return await ask(), look
        except SourceError as error:
            bodies.release()
            text = context.secrets.mask(str(error))
            if context.cancel.why:
                raise Stopped from None
            if not (error.may_pass and delays):
                return None, _failed(context, look, gate, error, text)
        warning = f"The {gate} failed, and was tried again: {one_line(text)}"
        look = replace(look, trace=look.trace + Trace(warnings=(warning,)))
        with context.cancel.scope():
            await context.clock.sleep(delays.pop(0))


def _failed(context: Context, look: Look, gate: Gate, error: SourceError, text: str) -> Look:
    printed = context.secrets.mask(decode(error.printed)).strip() or None
    trace = Trace(
        (Step(gate, Verdict.ERROR, one_line(text)),), detail=Detail(script_output=printed)
    )
    if gate == "script":
        result = failed(
            "script", Reason.SCRIPT_TIMEOUT if error.timed_out else Reason.SCRIPT_ERROR, text
        )
    else:
        result = failed("monitor", Reason.MONITOR_ERROR, text)
    return Look(failure=replace(result, trace=look.trace + trace))
