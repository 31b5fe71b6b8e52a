"""Ask a job's sources, cheapest first, until a gate closes. Nothing is recorded here."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio.to_thread

from cron.attempt import Attempt
from cron.gates.decide import Look
from cron.gates.wake_line import WakeLine, read_wake_line
from cron.records.run import Gate, Step
from cron.steps.collect import collect
from cron.steps.monitor import Reading, read_source, watch
from cron.support.cancel import Stopped
from cron.support.errors import Refusal, SourceError
from cron.support.text import decode, one_line
from cron.support.units import KIB

Result = TypeVar("Result")

# Someone is waiting for a manual run, so it sits through no longer delay than this.
_MANUAL_PATIENCE = 10
_PARSED_ON_THE_LOOP = 64 * KIB


class GateError(Exception):
    def __init__(self, gate: Gate, reason: str, error: str) -> None:
        self.gate, self.reason, self.error = gate, reason, error


async def look_at_sources(attempt: Attempt) -> tuple[Look, Reading | None]:
    """Raises GateError or Stopped."""
    spec, run, look, reading = attempt.job.spec, attempt.run, Look(), None
    if run.trigger == "retry":
        return look, None
    if spec.collect_from:
        look.collected = await collect(attempt)
        if not (look.collected.finding or run.force):
            return look, None
    if spec.has_monitor:
        reading = await _with_retries(attempt, "monitor", lambda: _monitor(attempt))
        look.monitor = reading.verdict
        if not (reading.verdict.status == "changed" or run.force):
            return look, reading
    if script := spec.script:
        look.script = await _with_retries(
            attempt, "script", lambda: _script(attempt, script, reading)
        )
    return look, reading


async def _monitor(attempt: Attempt) -> Reading:
    page = await _with_place(attempt, lambda: read_source(attempt))
    with attempt.cancel.scope():
        return await watch(attempt, page)
    raise Stopped


async def _script(attempt: Attempt, script: str, reading: Reading | None) -> WakeLine:
    given = {"previous": reading.previous, "current": reading.current} if reading else {}
    given |= {"context": attempt.run.context} if attempt.run.context else {}
    stdout = await _with_place(attempt, lambda: attempt.run_script(script, given))
    if len(stdout) > _PARSED_ON_THE_LOOP:
        return await anyio.to_thread.run_sync(_read_output, attempt, stdout)
    return _read_output(attempt, stdout)


def _read_output(attempt: Attempt, stdout: bytes) -> WakeLine:
    try:
        line = read_wake_line(decode(stdout), attempt.secrets.mask)
    except Refusal as refusal:
        raise SourceError(str(refusal), printed=stdout) from None
    attempt.detail.script_output = line.text or None
    return line


async def _with_place(attempt: Attempt, source: Callable[[], Awaitable[Result]]) -> Result:
    """Waits for one of `max_scripts` places."""
    places = attempt.engine.scripts
    try:
        places.acquire_nowait()
    except anyio.WouldBlock:
        with attempt.cancel.scope() as waiting:
            await places.acquire()
        if waiting.cancelled_caught:
            raise Stopped from None
    try:
        if attempt.cancel.why:
            raise Stopped
        return await source()
    finally:
        places.release()


async def _with_retries(
    attempt: Attempt, gate: Gate, source: Callable[[], Awaitable[Result]]
) -> Result:
    """Tries a failed source again after each of its --retry-source delays."""
    delays = _retry_delays(attempt, gate)
    while True:
        try:
            return await source()
        except SourceError as failure:
            error = attempt.secrets.mask(str(failure))
            attempt.detail.script_output = (
                attempt.secrets.mask(decode(failure.printed)).strip() or None
            )
            if attempt.cancel.why:
                raise Stopped from None
            if not (failure.may_pass and delays):
                attempt.step(Step(gate, "error", one_line(error)))
                timed_out = gate == "script" and failure.timed_out
                reason = "script_timeout" if timed_out else f"{gate}_error"
                raise GateError(gate, reason, error) from None
        attempt.warn(f"The {gate} failed, and was tried again: {one_line(error)}")
        attempt.detail.script_output = None
        with attempt.cancel.scope():
            await attempt.engine.clock.sleep(delays.pop(0))


def _retry_delays(attempt: Attempt, gate: Gate) -> list[float]:
    spec = attempt.job.spec
    default = attempt.setup.settings.retry_source if gate == "monitor" and spec.monitor_url else ()
    delays = default if spec.retry_source is None else spec.retry_source
    is_manual = attempt.run.trigger == "manual"
    return [delay for delay in delays if not is_manual or delay <= _MANUAL_PATIENCE]
