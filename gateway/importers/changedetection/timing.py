"""When a watch is checked: its interval, and the hours to which that is limited."""

from msgspec import Struct, convert

from cron.support.units import DAY, HOUR, MINUTE
from gateway.importers.changedetection.records import Entry, Globals
from gateway.importers.watch import Watch

_SECONDS = {"weeks": 7 * DAY, "days": DAY, "hours": HOUR, "minutes": MINUTE, "seconds": 1}
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class _Day(Struct):
    enabled: bool = False
    start_time: str = "00:00"
    duration: dict[str, str | int | None] = {}


def carry_timing(watch: Watch, entry: Entry, shared: Globals) -> None:
    """Raises msgspec.ValidationError."""
    # Old versions have no such switch, and use a watch's own time if it has one.
    is_own = not entry.time_between_check_use_default
    seconds = seconds_between(entry) * is_own or seconds_between(shared)
    if seconds:
        watch.fields["schedule"] = f"every {seconds}s"
    limit = (entry if is_own else shared).time_schedule_limit
    if not limit.get("enabled"):
        return
    days = [convert(limit.get(name, {}), _Day) for name in _DAYS]
    windows = {_window(day) for day in days if day.enabled}
    if len(windows) != 1 or not all(day.enabled for day in days):
        watch.drops("The choice of days in time_schedule_limit", "Every day is alike.")
    if len(windows) == 1 and (hours := windows.pop()):
        watch.fields["active_hours"] = hours
        watch.notes.differs("It is checked all day, and changes outside its hours wait for them.")
        if zone := limit.get("timezone") or shared.scheduler_timezone_default or shared.timezone:
            watch.fields["tz"] = zone


def seconds_between(settings: Entry | Globals) -> int:
    parts = settings.time_between_check
    return int(sum((parts.get(unit) or 0) * length for unit, length in _SECONDS.items()))


def _window(day: _Day) -> str | None:
    """None for the whole day."""
    hour, _, minute = day.start_time.partition(":")
    start = _minutes(hour, minute)
    length = _minutes(day.duration.get("hours"), day.duration.get("minutes"))
    if not 0 < length < 24 * 60:
        return None
    return "-".join(f"{at // 60 % 24:02}:{at % 60:02}" for at in (start, start + length))


def _minutes(hours: object, minutes: object) -> int:
    whole, part = (
        convert(str(n or 0).lstrip("0") or 0, int, strict=False) for n in (hours, minutes)
    )
    return whole * 60 + part
