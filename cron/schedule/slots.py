"""When a schedule fires."""

from math import floor
from zoneinfo import ZoneInfo

from cron.schedule.kinds import Cron, Interval, Once, Schedule
from cron.schedule.pattern import pattern_of
from cron.schedule.timeline import HORIZON, count_in, first_in
from cron.schedule.zones import find_zone
from cron.support.units import DAY

END_OF_TIME = 253_370_764_800  # the year 9999, the last that a date can show


def clock_of(schedule: Cron, zone: ZoneInfo) -> ZoneInfo:
    return find_zone(schedule.zone) if schedule.zone else zone


def first_slot(schedule: Schedule, zone: ZoneInfo, now: float) -> float | None:
    """The first slot of a job created or resumed at `now`. A one-shot's may be past."""
    return schedule.at if isinstance(schedule, Once) else next_slot(schedule, zone, now)


def next_slot(schedule: Schedule, zone: ZoneInfo, slot: float) -> float | None:
    """The slot after this one: always strictly later."""
    if isinstance(schedule, Interval):
        return slot + schedule.seconds
    if not isinstance(schedule, Cron):
        return None
    start = floor(slot) + 1
    pattern = pattern_of(schedule.expression)
    found = first_in(pattern, clock_of(schedule, zone), start, start + HORIZON)
    return None if found is None else float(found)


def slots_due(schedule: Schedule, zone: ZoneInfo, first: float, now: float) -> tuple[int, float]:
    """How many slots lie in [first, now], and the last. `first` counts whatever its time."""
    if isinstance(schedule, Interval):
        later = max(int((now - first) // schedule.seconds), 0)
        return 1 + later, first + later * schedule.seconds
    if not isinstance(schedule, Cron):
        return 1, first
    pattern = pattern_of(schedule.expression)
    later, last = count_in(pattern, clock_of(schedule, zone), floor(first) + 1, floor(now) + 1)
    return 1 + later, first if last is None else float(last)


def upcoming(schedule: Schedule, zone: ZoneInfo, now: float, count: int) -> list[float]:
    slots: list[float] = []
    slot = first_slot(schedule, zone, now)
    while slot is not None and slot < END_OF_TIME and len(slots) < count:
        slots.append(slot)
        slot = next_slot(schedule, zone, slot)
    return slots


def is_fixed_time(schedule: Schedule) -> bool:
    """True for one-shots, and for cron whose minute and hour fields don't start with `*`."""
    if isinstance(schedule, Cron):
        return pattern_of(schedule.expression).fixed_time
    return isinstance(schedule, Once)


def runs_per_month(schedule: Schedule, zone: ZoneInfo, now: float) -> int:
    """The slots in the next 30 days."""
    first, end = first_slot(schedule, zone, now), now + 30 * DAY
    if first is None or not now <= first <= end:
        return 0
    return slots_due(schedule, zone, first, end)[0]
