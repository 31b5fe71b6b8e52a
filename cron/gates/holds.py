"""A wake is never lost: findings are held from the gate's verdict until a reply is recorded."""

from collections.abc import Iterable, Sequence
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.records.memory import Finding, Hold, HoldReason, Memory
from cron.schedule import parse_hours

MAX_FINDINGS = 200
# Everything held may take this many times the room of one finding.
HELD_ROOM = 4
MAX_FRUITLESS_WAKES = 10
LONGEST_MESSAGE = 1_000_000


def room_for(spec: JobSpec) -> int:
    """The characters kept of one finding."""
    return spec.max_input if spec.needs_agent else LONGEST_MESSAGE


def keep(memory: Memory, found: Iterable[Finding], room: int) -> Memory:
    """Add findings. Repeats collapse, and past the bounds the oldest are only counted."""
    findings = list(memory.findings)
    for new in found:
        twin = next((old for old in findings if _supersedes(new, old)), None)
        if twin:
            findings.remove(twin)
            same = (twin.text, twin.snapshot, twin.reverted) == (
                new.text,
                new.snapshot,
                new.reverted,
            )
            times = twin.times + 1 if same and new.kind != "slot" else 1
            urgent = new.urgent or twin.urgent
            if new.snapshot and not same:
                new = replace(new, replaces=twin.replaces + (not new.reverted))
            new = replace(new, times=times, told=twin.told and same, urgent=urgent)
        if new.current:  # Only the newest output is still current.
            findings = [replace(old, current="") if old.current else old for old in findings]
        findings.append(new)
    overflow = memory.overflow
    while len(spare := [f for f in findings if not f.snapshot]) > 1 and (
        len(spare) > MAX_FINDINGS or sum(len(f.text) for f in spare) > HELD_ROOM * room
    ):
        findings.remove(spare[0])
        overflow += 1
    return replace(memory, findings=tuple(findings), overflow=overflow)


def _supersedes(new: Finding, old: Finding) -> bool:
    # A monitor's diff runs from the reported baseline, so the newer one includes the older.
    if new.snapshot and old.snapshot:
        return True
    return (new.kind, new.text) == (old.kind, old.text)


def blocking(
    memory: Memory, spec: JobSpec, zone: ZoneInfo, now: float, *, manual: bool, force: bool
) -> Hold | None:
    """The hold that keeps the findings from the model just now, if any."""
    if memory.hold and now < memory.hold.not_before and not manual:
        return memory.hold
    if force or any(finding.urgent for finding in memory.findings):
        return None
    cool_at = now
    if spec.cooldown and memory.replied_at is not None:
        cool_at = max(now, memory.replied_at + spec.cooldown)
    hours = parse_hours(spec.active_hours) if spec.active_hours else None
    if hours and not hours.contains(cool_at, zone):
        reason: HoldReason = "cooldown" if hours.contains(now, zone) else "outside_hours"
        return Hold(reason, 0, hours.next_opening(cool_at, zone))
    return Hold("cooldown", 0, cool_at) if cool_at > now else None


def released(memory: Memory) -> Memory:
    """Nothing is held any more, and the monitor's baseline is what its finding showed."""
    reported = next((f.snapshot for f in memory.findings if f.snapshot), memory.reported)
    return replace(memory, findings=(), overflow=0, hold=None, retries_used=0, reported=reported)


def after_reply(memory: Memory, now: float) -> Memory:
    return replace(released(memory), replied_at=now, fruitless_wakes=0)


def after_failure(
    memory: Memory,
    now: float,
    retry_after: Sequence[float],
    *,
    permanent: bool = False,
    may_have_cost: bool = False,
    unsafe_to_repeat: bool = False,
) -> Memory:
    last = len(retry_after) - 1
    step = max(memory.retries_used, last) if permanent else memory.retries_used
    until = now + (retry_after[min(step, last)] if retry_after else 0)
    if unsafe_to_repeat:
        hold = Hold("backoff", 0, None)
    else:
        hold = Hold("backoff", until, until if 0 <= step <= last else None, permanent)
    fruitless = memory.fruitless_wakes + may_have_cost
    return replace(memory, hold=hold, retries_used=step + 1, fruitless_wakes=fruitless)


def over_budget(memory: Memory, until: float, *, unsafe_to_repeat: bool) -> Memory:
    release_at = None if unsafe_to_repeat else until
    return replace(memory, hold=Hold("budget", until, release_at, not unsafe_to_repeat))


def for_next_slot(memory: Memory, now: float) -> Memory:
    """After a cancel: a release that is still ahead stands, and otherwise a slot must come."""
    release_at = memory.hold.release_at if memory.hold else None
    if not memory.findings or (release_at is not None and release_at > now):
        return memory
    return replace(memory, hold=Hold("backoff", 0, None))


def release_now(memory: Memory, now: float) -> Memory:
    if not memory.findings:
        return memory
    return replace(memory, hold=Hold(memory.hold.reason if memory.hold else "backoff", 0, now))


def shifted(memory: Memory, seconds: float) -> Memory:
    """Every remembered time, moved with a clock that was set back."""

    def move(time: float | None) -> float | None:
        return None if time is None else time + seconds

    hold, watch = memory.hold, memory.watch
    if hold and hold.reason in ("backoff", "cooldown"):
        hold = replace(hold, not_before=hold.not_before + seconds, release_at=move(hold.release_at))
    if settling := watch.settling:
        watch = replace(watch, settling=replace(settling, deadline=settling.deadline + seconds))
    replied_at, explained_at = move(memory.replied_at), move(memory.error_explained_at)
    return replace(
        memory, hold=hold, watch=watch, replied_at=replied_at, error_explained_at=explained_at
    )
