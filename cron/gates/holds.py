"""When held findings may go to the model: cooldowns, active hours, retries and budgets."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.records.finding import Part
from cron.records.memory import Awaited, Batch, Hold, Memory
from cron.records.reasons import Reason
from cron.schedule import parse_hours
from cron.support.units import DAY

MAX_FRUITLESS_WAKES = 10
LONGEST_PROVIDER_WAIT = DAY


def blocking(
    memory: Memory, spec: JobSpec, zone: ZoneInfo, now: float, *, manual: bool, pressing: bool
) -> Hold | None:
    """The hold that keeps the findings from the model just now. `pressing`: forced or urgent."""
    if (asked := memory.approval) and not asked.is_answered and now < asked.expires_at:
        return Hold(Reason.APPROVAL, 0, asked.expires_at)
    if memory.hold and now < memory.hold.not_before and not manual:
        return memory.hold
    if asked:  # That wake has begun, and only goes on.
        return None
    if memory.snoozed_until and now < memory.snoozed_until and not pressing:
        return Hold(Reason.SNOOZED, 0, memory.snoozed_until)
    if pressing or (memory.hold and memory.hold.reason is Reason.NEXT_PART):
        return None
    cool_at = now
    if spec.cooldown and memory.replied_at is not None and not memory.batch:
        cool_at = max(now, memory.replied_at + spec.cooldown)
    hours = parse_hours(spec.active_hours) if spec.active_hours else None
    if hours and not hours.contains(cool_at, zone):
        reason = Reason.COOLDOWN if hours.contains(now, zone) else Reason.OUTSIDE_HOURS
        return Hold(reason, 0, hours.next_opening(cool_at, zone))
    return Hold(Reason.COOLDOWN, 0, cool_at) if cool_at > now else None


def after_release(memory: Memory, part: Part, now: float, *, replied: bool) -> Memory:
    """The part is done with. What remains is due at once, though a later batch may then be held."""
    if replied:
        memory = replace(memory, replied_at=now, fruitless_wakes=0)
    if not (part.rest and memory.ready):
        hold = Hold(Reason.COOLDOWN, 0, now) if memory.ready else None
        return replace(memory, hold=hold, batch=None, retries_used=0)
    most = memory.batch.most_findings if memory.batch else None
    batch = Batch(part.through, part.number, part.total, most)
    if replied and most == 1:  # The search for a refused finding has gone as far as it can.
        batch = Batch(part.through, part.number)
    return replace(memory, hold=Hold(Reason.NEXT_PART, 0, now), batch=batch, retries_used=0)


def after_refusal(memory: Memory, part: Part, now: float, *, unsafe_to_repeat: bool) -> Memory:
    """Several findings were refused together, so half as many are offered next."""
    batch = Batch(part.through, part.number - 1, 0, len(part.shown) // 2)
    hold = Hold(Reason.BACKOFF, 0, None) if unsafe_to_repeat else Hold(Reason.NEXT_PART, 0, now)
    return replace(memory, hold=hold, batch=batch)


def recounted(memory: Memory) -> Memory:
    """After a drop or an edit, the parts that are left may be fewer or more."""
    return replace(memory, batch=replace(memory.batch, total=0)) if memory.batch else memory


def after_failure(
    memory: Memory,
    now: float,
    retry_after: Sequence[float],
    *,
    permanent: bool = False,
    may_have_cost: bool = False,
    unsafe_to_repeat: bool = False,
    asked_until: float = 0.0,
) -> Memory:
    """`asked_until` is the end of the provider's own Retry-After."""
    last = len(retry_after) - 1
    step = max(memory.retries_used, last) if permanent else memory.retries_used
    until = now + (retry_after[min(step, last)] if retry_after else 0)
    until = max(until, min(asked_until, now + LONGEST_PROVIDER_WAIT))
    if unsafe_to_repeat:
        hold = Hold(Reason.BACKOFF, 0, None)
    else:
        hold = Hold(Reason.BACKOFF, until, until if 0 <= step <= last else None, permanent)
    fruitless = memory.fruitless_wakes + may_have_cost
    return replace(memory, hold=hold, retries_used=step + 1, fruitless_wakes=fruitless)


def has_given_up(memory: Memory) -> bool:
    """So many wakes in a row gave no reply that the job pauses itself, until it is resumed."""
    return memory.fruitless_wakes >= MAX_FRUITLESS_WAKES


def over_budget(memory: Memory, until: float, *, unsafe_to_repeat: bool) -> Memory:
    release_at = None if unsafe_to_repeat else until
    return replace(memory, hold=Hold(Reason.BUDGET, until, release_at, not unsafe_to_repeat))


def until_resumed(memory: Memory, now: float) -> Memory:
    """A paused job is never due, so this release waits for the resume, or finds it already done."""
    return replace(memory, hold=Hold(Reason.PAUSED, 0, now))


def until_answered(memory: Memory, approval: Awaited) -> Memory:
    hold = Hold(Reason.APPROVAL, 0, approval.expires_at)
    return replace(memory, approval=approval, hold=hold, retries_used=0)


def snoozed(memory: Memory, until: float | None, now: float) -> Memory:
    """With None, a snooze ends now. Any other hold runs its course first."""
    if memory.hold and memory.hold.reason is Reason.SNOOZED:
        memory = replace(memory, hold=Hold(Reason.SNOOZED, 0, until or now))
    return replace(memory, snoozed_until=until)


def for_next_slot(memory: Memory, now: float, reason: Reason = Reason.BACKOFF) -> Memory:
    """A release that is still ahead stands, and otherwise a slot must come."""
    release_at = memory.hold.release_at if memory.hold else None
    if not memory.ready or (release_at is not None and release_at > now):
        return memory
    return replace(memory, hold=Hold(reason, 0, None))


def release_now(memory: Memory, now: float) -> Memory:
    if not memory.ready:
        return memory
    return replace(memory, hold=Hold(memory.hold.reason if memory.hold else Reason.BACKOFF, 0, now))


def shifted(memory: Memory, seconds: float) -> Memory:
    """Every remembered time, moved with a clock that was set back."""

    def move(time: float | None) -> float | None:
        return None if time is None else time + seconds

    hold, state = memory.hold, memory.monitor
    if hold and hold.reason in (Reason.BACKOFF, Reason.COOLDOWN):
        hold = replace(hold, not_before=hold.not_before + seconds, release_at=move(hold.release_at))
    if settling := state.settling:
        state = replace(state, settling=replace(settling, deadline=settling.deadline + seconds))
    replied_at, explained_at = move(memory.replied_at), move(memory.error_explained_at)
    return replace(
        memory, hold=hold, monitor=state, replied_at=replied_at, error_explained_at=explained_at
    )
