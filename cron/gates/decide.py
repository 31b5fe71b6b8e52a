"""From what the sources gave this tick, and what the job remembers, to wake or not."""

from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.gates import holds
from cron.gates.monitor import MonitorVerdict
from cron.gates.wake_line import WakeLine
from cron.records.memory import Finding, Memory
from cron.records.run import Outcome, Step, Trigger
from cron.support.text import clip, one_line

EMPTY_WARNING = (
    'The script printed nothing, which wakes the model. Print {"wakeAgent": false} when there is '
    "no news, or set --on-empty skip."
)


class Collected(Struct, frozen=True):
    finding: Finding | None
    cursors: dict[str, int]


class Look(Struct):
    """Filled in gate by gate. A gate behind a closed one stays None."""

    collected: Collected | None = None
    monitor: MonitorVerdict | None = None
    script: WakeLine | None = None


class Tick(Struct, frozen=True):
    now: float
    zone: ZoneInfo
    trigger: Trigger
    empty_wakes: bool
    force: bool = False
    context: str | None = None
    file: str | None = None


class Decision(Struct, frozen=True):
    """`outcome` is None for a wake."""

    memory: Memory
    outcome: Outcome | None
    reason: str | None
    steps: tuple[Step, ...]
    warnings: tuple[str, ...] = ()


class _Tally(Struct):
    memory: Memory
    found: list[Finding] = []
    steps: list[Step] = []
    warnings: list[str] = []
    quiet: tuple[Outcome, str | None] | None = None


def decide(spec: JobSpec, memory: Memory, look: Look, tick: Tick) -> Decision:
    tally = _Tally(memory)
    if tick.trigger != "retry":
        _pass_gates(tally, spec, look, tick)
    memory, steps, warnings = tally.memory, tally.steps, tuple(tally.warnings)
    outcome, reason = tally.quiet or ("silent", "nothing_held")
    if memory.findings:
        manual = tick.trigger == "manual"
        hold = holds.blocking(memory, spec, tick.zone, tick.now, manual=manual, force=tick.force)
        memory = replace(memory, hold=hold)
        if hold is None:
            if tally.quiet or tick.trigger == "retry":
                steps.append(Step("hold", "open", f"released {memory.held} held earlier"))
            return Decision(memory, None, None, tuple(steps), warnings)
        steps.append(Step("hold", "held", f"{memory.held} held ({hold.reason})"))
        if tally.quiet is None:
            outcome, reason = "held", hold.reason
    elif memory.hold:  # Its findings were dropped meanwhile.
        memory = replace(memory, hold=None)
    return Decision(memory, outcome, reason, tuple(steps), warnings)


def _pass_gates(tally: _Tally, spec: JobSpec, look: Look, tick: Tick) -> None:
    before = tally.memory
    if look.collected:
        _collect_gate(tally, look.collected, tick)
    if look.monitor:
        _monitor_gate(tally, look.monitor, tick)
    if look.script:
        _script_gate(tally, spec, look.script, tick)
    is_first = before.watch.seen is None if spec.has_monitor else not before.has_looked
    if (
        is_first
        and spec.first_run == "record"
        and spec.has_gate
        and not (tick.force or tick.context)
    ):
        tally.quiet = ("silent", "first_run")
    memory = tally.memory if before.has_looked else replace(tally.memory, has_looked=True)
    if look.collected and tally.quiet in (None, ("silent", "first_run")):
        memory = replace(memory, cursors=look.collected.cursors)
    if tally.quiet is None:
        memory = _hold_findings(memory, tally.found, spec, tick)
    elif look.monitor and not memory.findings:
        memory = replace(memory, reported=memory.watch.seen)
    if tick.context and tally.quiet and not look.script:
        tally.warnings.append("A gate closed, so the context was not used. --force opens it.")
    tally.memory = memory


def _hold_findings(memory: Memory, found: list[Finding], spec: JobSpec, tick: Tick) -> Memory:
    # With no model to read it, a context is for the script, unless nothing else has spoken.
    if tick.context and (spec.needs_agent or not found):
        found = [*found, Finding("context", tick.context, tick.now)]
    room = holds.room_for(spec)
    fitted = [
        replace(f, text=clip(f.text, room), cut=f.cut or len(f.text) > room, file=tick.file)
        for f in found or [Finding("slot", "", tick.now)]
    ]
    return holds.keep(memory, fitted, room)


def _collect_gate(tally: _Tally, collected: Collected, tick: Tick) -> None:
    if collected.finding:
        tally.found.append(collected.finding)
        tally.steps.append(Step("collect", "open", "there are new reports or failures"))
    else:
        _close(tally, tick, Step("collect", "closed", "nothing new to collect"), "nothing_new")


def _monitor_gate(tally: _Tally, verdict: MonitorVerdict, tick: Tick) -> None:
    tally.memory = replace(tally.memory, watch=verdict.watch)
    if verdict.finding:
        tally.found.append(verdict.finding)
    if verdict.status == "changed":
        tally.steps.append(Step("monitor", "open", verdict.detail))
    elif verdict.status == "settling":
        tally.steps.append(Step("monitor", "held", verdict.detail))
        tally.quiet = ("held", "settling")
    else:
        _close(tally, tick, Step("monitor", "closed", verdict.detail), None)


def _script_gate(tally: _Tally, spec: JobSpec, line: WakeLine, tick: Tick) -> None:
    memory = tally.memory
    key = None if line.closed else line.key
    state = memory.state if line.state is None else None if line.state == "null" else line.state
    tally.memory = replace(memory, state=state, key=key, script_errors=0)
    if memory.key and not key and memory.findings:
        cleared = Finding("script", f"Since then, '{memory.key}' has cleared.", tick.now)
        tally.memory = holds.keep(tally.memory, [cleared], holds.room_for(spec))
    if line.warning:
        tally.warnings.append(line.warning)
    if line.closed:
        _close(tally, tick, Step("script", "closed", "wakeAgent is false"), "wake_gate")
    elif not line.text and not tick.empty_wakes:
        _close(tally, tick, Step("script", "closed", "it printed nothing"), "empty_output")
    elif key and key == memory.key:
        _close(tally, tick, Step("script", "closed", f"'{key}' still holds"), "same_key")
    else:
        tally.steps.append(Step("script", "open", one_line(line.text, 80) or "it printed nothing"))
        if not line.text:
            tally.warnings.append(EMPTY_WARNING)
    tally.found.append(Finding("script", line.text, tick.now, urgent=line.urgent))


def _close(tally: _Tally, tick: Tick, step: Step, reason: str | None) -> None:
    if tick.force:
        tally.steps.append(replace(step, verdict="forced"))
    else:
        tally.steps.append(step)
        tally.quiet = ("silent", reason) if reason else ("no_change", None)


def give_up_settling(memory: Memory, spec: JobSpec, now: float) -> Memory:
    """A change still unsettled at its deadline is held like any other, and released at once."""
    settling = memory.watch.settling
    if not settling or not settling.finding or settling.deadline > now:
        return memory
    memory = replace(memory, watch=settling.candidate)
    return holds.keep(memory, [settling.finding], holds.room_for(spec))
