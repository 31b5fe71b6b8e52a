"""From what the sources gave this tick, and what the job remembers, to wake or not."""

from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.gates import backlog, holds
from cron.records.finding import Finding, Findings
from cron.records.look import Collected, Look, MonitorVerdict, WakeLine
from cron.records.memory import Memory
from cron.records.reasons import Reason, Verdict
from cron.records.run import Gate, Outcome, Step, Trigger
from cron.support.notice import Code, Notice
from cron.support.text import one_line
from cron.support.units import roughly

EMPTY_WARNING = (
    'The script printed nothing, which wakes the model. Print {"wakeAgent": false} when there is '
    "no news, or set --on-empty skip."
)


class Tick(Struct, frozen=True):
    now: float
    zone: ZoneInfo
    trigger: Trigger
    empty_wakes: bool
    force: bool = False
    context: str | None = None
    file: str | None = None


class Decision(Struct, frozen=True):
    """`outcome` is None for a wake. `findings` is everything that the job now holds."""

    memory: Memory
    findings: Findings
    outcome: Outcome | None
    reason: Reason | None
    steps: tuple[Step, ...]
    warnings: tuple[str, ...] = ()


class _Tally(Struct):
    """`found` joins `findings` only if every gate opens."""

    memory: Memory
    findings: Findings
    found: list[Finding] = []
    supersedes: bool = False
    steps: list[Step] = []
    warnings: list[str] = []
    quiet: tuple[Outcome, Reason | None] | None = None


def decide(spec: JobSpec, memory: Memory, findings: Findings, look: Look, tick: Tick) -> Decision:
    tally = _Tally(memory, findings)
    if tick.trigger != "retry":
        _pass_gates(tally, spec, look, tick)
    findings, steps, warnings = tally.findings, tally.steps, tuple(tally.warnings)
    memory = backlog.summarised(tally.memory, findings)
    outcome, reason = tally.quiet or ("silent", Reason.NOTHING_HELD)
    if memory.ready:
        pressing = tick.force or any(finding.urgent for finding in findings)
        manual = tick.trigger == "manual"
        hold = holds.blocking(memory, spec, tick.zone, tick.now, manual=manual, pressing=pressing)
        if hold and hold.release_at is None and tick.trigger not in ("schedule", "catch_up"):
            # No retry is left, and no later event may come, so this one's turn is kept for it.
            hold = replace(hold, release_at=hold.not_before)
        memory = replace(memory, hold=hold)
        if hold is None:
            if tally.quiet or tick.trigger == "retry":
                steps.append(Step("hold", Verdict.OPEN, f"released {memory.ready} held earlier"))
            return Decision(memory, findings, None, None, tuple(steps), warnings)
        steps.append(Step("hold", Verdict.HELD, f"{memory.held} held ({hold.reason})", hold.reason))
        if tally.quiet is None:
            outcome, reason = "held", hold.reason
    return Decision(memory, findings, outcome, reason, tuple(steps), warnings)


def _pass_gates(tally: _Tally, spec: JobSpec, look: Look, tick: Tick) -> None:
    before = tally.memory
    if look.heartbeat:
        _heartbeat_gate(tally, look.heartbeat, tick)
    if look.collected:
        _collect_gate(tally, look.collected, tick)
    if look.monitor:
        _monitor_gate(tally, look.monitor, tick)
    if look.script:
        _script_gate(tally, look.script, tick, spec.when_for or 0)
    is_first = before.monitor.seen is None if spec.has_monitor else not before.has_looked
    only_records = is_first and spec.first_run == "record" and spec.has_gate
    if only_records and not (tick.force or tick.context):
        tally.quiet = ("silent", Reason.FIRST_RUN)
    if not before.has_looked:
        tally.memory = replace(tally.memory, has_looked=True)
    if look.collected and tally.quiet in (None, ("silent", Reason.FIRST_RUN)):
        tally.memory = replace(tally.memory, cursors=look.collected.cursors)
    if tally.quiet is None:
        _hold_found(tally, spec, tick)
    elif tick.context and not look.script:
        tally.warnings.append("A gate closed, so the context was not used. --force opens it.")


def _hold_found(tally: _Tally, spec: JobSpec, tick: Tick) -> None:
    found, findings = tally.found, tally.findings
    # With no model to read it, a context is for the script, unless nothing else has spoken.
    if tick.context and (spec.needs_agent or not found):
        found.append(Finding.of("context", tick.context, tick.now))
    if tally.supersedes:
        ticks = 1 + sum(finding.ticks for finding in findings if finding.net)
        found = [replace(f, ticks=ticks) if f.kind in ("change", "interim") else f for f in found]
        findings = tuple(finding for finding in findings if not finding.net)
    # What must be split goes last, so that --max-parts never costs the tick its short findings.
    found.sort(key=lambda finding: finding.size > spec.max_input)
    found = found or [Finding.of("slot", "", tick.now)]
    tally.findings = backlog.add(findings, (replace(f, file=f.file or tick.file) for f in found))


def _heartbeat_gate(tally: _Tally, standing: str, tick: Tick) -> None:
    """A late or failed ping starts a run of its own, and is that run's context."""
    if tick.trigger == "heartbeat":
        tally.steps.append(Step("heartbeat", Verdict.OPEN, one_line(tick.context or "", 160)))
    elif not tick.context:
        _close(tally, tick, "heartbeat", standing, Reason.HEARTBEAT_QUIET)
        if tick.force:
            tally.found.append(Finding.of("context", standing, tick.now))


def _collect_gate(tally: _Tally, collected: Collected, tick: Tick) -> None:
    if collected.finding:
        tally.found.append(collected.finding)
        tally.steps.append(Step("collect", Verdict.OPEN, "there are new reports or failures"))
    else:
        _close(tally, tick, "collect", "nothing new to collect", Reason.NOTHING_NEW)


def _monitor_gate(tally: _Tally, verdict: MonitorVerdict, tick: Tick) -> None:
    first = None if tally.memory.monitor.seen else Reason.FIRST_RUN
    tally.memory = replace(tally.memory, monitor=verdict.state)
    found = _still_settling(backlog.unsettled(tally.findings), verdict.found, tick)
    tally.findings, tally.supersedes = backlog.ready(tally.findings), verdict.supersedes
    if verdict.state.settling and found:
        tally.findings += found
        tally.steps.append(Step("monitor", Verdict.HELD, verdict.detail, Reason.SETTLING))
        tally.quiet = ("held", Reason.SETTLING)
        return
    tally.found += backlog.settled(found)
    if verdict.status == "changed":
        tally.steps.append(Step("monitor", Verdict.OPEN, verdict.detail, first))
    else:
        reason = Reason.FIRST_RUN if verdict.status == "recorded" else None
        _close(tally, tick, "monitor", verdict.detail, reason)


def _still_settling(waiting: Findings, found: Findings, tick: Tick) -> Findings:
    """Added lines pile up. A net change is worked out afresh on every tick."""
    digests = {finding.digest for finding in found}
    kept = tuple(finding for finding in waiting if not finding.is_net or finding.digest in digests)
    same = {finding.digest for finding in kept if finding.is_net}
    new = (replace(f, state="settling", file=tick.file) for f in found if f.digest not in same)
    return backlog.add(kept, new)


def _script_gate(tally: _Tally, line: WakeLine, tick: Tick, wait: float) -> None:
    memory = tally.memory
    key = None if line.closed else line.key
    state = memory.state if line.state is None else None if line.state == "null" else line.state
    pending = _pending(memory, key, tick.now, 0 if line.urgent or tick.force else wait)
    told = memory.key if pending else key
    tally.memory = replace(memory, state=state, key=told, pending_key=pending, script_errors=0)
    if memory.key and not key and (line.closed or not line.text) and memory.ready:
        cleared = Finding.of(
            "script", f"Since then, '{memory.key}' has cleared.", tick.now, screened=True
        )
        tally.findings = backlog.add(tally.findings, [cleared])
    if line.warning:
        tally.warnings.append(Notice("{}", line.warning, code=Code.GATE_LINE))
    if line.closed:
        _close(tally, tick, "script", "wakeAgent is false", Reason.WAKE_GATE)
    elif not line.text and not tick.empty_wakes:
        _close(tally, tick, "script", "it printed nothing", Reason.EMPTY_OUTPUT)
    elif pending:
        held = f"'{key}' has held for {roughly(tick.now - pending[1])} of {roughly(wait)}"
        _close(tally, tick, "script", held, Reason.PENDING)
    elif key and key == memory.key:
        _close(tally, tick, "script", f"'{key}' still holds", Reason.SAME_KEY)
    else:
        said = one_line(line.text, 80) or "it printed nothing"
        tally.steps.append(Step("script", Verdict.OPEN, said))
        if not line.text:
            tally.warnings.append(Notice("{}", EMPTY_WARNING, code=Code.EMPTY_OUTPUT))
    if tally.quiet is None:
        tally.found.append(Finding.of("script", line.text, tick.now, urgent=line.urgent))


def _pending(memory: Memory, key: str | None, now: float, wait: float) -> tuple[str, float] | None:
    """A new key and its start, until --for has passed. One key after another is one trouble."""
    if not key or key == memory.key:
        return None
    since = min(memory.pending_key[1], now) if memory.pending_key else now
    return (key, since) if now - since < wait else None


def _close(tally: _Tally, tick: Tick, gate: Gate, detail: str, reason: Reason | None) -> None:
    tally.steps.append(Step(gate, Verdict.FORCED if tick.force else Verdict.CLOSED, detail))
    if not tick.force:
        tally.quiet = ("silent", reason) if reason else ("no_change", None)
