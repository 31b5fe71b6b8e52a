"""The findings that a job holds: adding to them, and their bounds. Nothing here loses one."""

from collections.abc import Iterable

from msgspec.structs import replace

from cron.records.finding import Finding, Findings
from cron.records.memory import Memory
from cron.support.units import MIB

# At either bound the job pushes back: its sources are not read, and hooks are refused.
MAX_FINDINGS = 5000
MAX_CHARACTERS = 64 * MIB


def is_full(memory: Memory, more: int = 0, more_characters: int = 0) -> bool:
    return (
        memory.held + more >= MAX_FINDINGS or memory.held_size + more_characters >= MAX_CHARACTERS
    )


def add(findings: Findings, found: Iterable[Finding]) -> Findings:
    """A repeat moves its twin to the end, and is counted there."""
    for new in found:
        twin = next((old for old in findings if _is_repeat(new, old)), None)
        if twin:
            times = 1 if new.kind == "slot" else twin.times + 1
            urgent = new.urgent or twin.urgent
            new = replace(new, id=twin.id, times=times, told=twin.told, urgent=urgent)
        if new.net and new.state == "held":  # Only the newest diff can be extended.
            findings = tuple(replace(f, net=None) if f.net else f for f in findings)
        findings = (*(old for old in findings if not (twin and _is_repeat(new, old))), new)
    return findings


def _is_repeat(new: Finding, old: Finding) -> bool:
    is_same = (new.digest, new.kind, new.state) == (old.digest, old.kind, old.state)
    return is_same and new.reverted == old.reverted and not (old.read or old.parts)


def ready(findings: Findings) -> Findings:
    return tuple(finding for finding in findings if finding.state == "held")


def unsettled(findings: Findings) -> Findings:
    return tuple(finding for finding in findings if finding.state == "settling")


def settled(findings: Iterable[Finding]) -> Findings:
    """Findings that wait no longer for their source, ready to join the end of the others."""
    return tuple(replace(finding, state="held", rank=0) for finding in findings)


def stop_settling(memory: Memory, findings: Findings) -> tuple[Memory, Findings]:
    """Takes the source as it last looked, and holds what was settling like any other finding."""
    memory = replace(memory, monitor=replace(memory.monitor, settling=None))
    findings = add(ready(findings), settled(unsettled(findings)))
    return summarised(memory, findings), findings


def summarised(memory: Memory, findings: Findings) -> Memory:
    """The memory with its counts in step. With nothing ready, nothing is left to wait for."""
    if not (findings or memory.held or memory.hold):
        return memory
    size = sum(finding.size for finding in findings)
    memory = replace(memory, held=len(findings), unsettled=len(unsettled(findings)), held_size=size)
    if not memory.ready:
        return replace(memory, hold=None, batch=None, retries_used=0)
    if (batch := memory.batch) and not any(0 < f.rank <= batch.through for f in ready(findings)):
        return replace(memory, batch=None)
    return memory
