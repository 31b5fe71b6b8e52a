"""When something outside is expected: a period after the last time, or at a schedule's next."""

from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from cron.schedule.describe import display, explain
from cron.schedule.kinds import Cron, Interval
from cron.schedule.parse import NoSchedule, parse_schedule
from cron.schedule.slots import END_OF_TIME, next_slot, upcoming
from cron.support.errors import Refusal
from cron.support.text import one_line
from cron.support.units import DAY, Duration

Cadence = Duration | Cron

# A cadence means the same at any time, so it is read as of a fixed one.
_UTC, _SOME_TIME = ZoneInfo("UTC"), 1_800_000_000
_FORMS = "Give a period such as 1d, or a schedule such as '0 3 * * 1-5' or 'weekdays at 3am'."


@lru_cache(maxsize=1024)
def parse_cadence(text: str) -> Cadence:
    """Raises Refusal."""
    period = None
    with suppress(Refusal):
        period = Duration.parse(text)
    if period is not None:
        if period <= 0:
            raise Refusal("it must be longer than 0s.")
        return period
    try:
        schedule = parse_schedule(text, _UTC, _SOME_TIME, allow_past=True).schedule
    except NoSchedule as refusal:
        raise Refusal(refusal.problem + f" {_FORMS}") from None
    match schedule:
        case Interval(seconds):
            return Duration(seconds)
        case Cron() as times:
            return times
    raise Refusal(f"'{one_line(text, 60)}' does not repeat. {_FORMS}")


def tidy_cadence(text: str) -> str:
    cadence = parse_cadence(text)
    return display(cadence) if isinstance(cadence, Cron) else str(cadence)


def in_words(cadence: Cadence, zone: ZoneInfo) -> str:
    words = explain(cadence, zone) if isinstance(cadence, Cron) else f"every {cadence}"
    return words[0].lower() + words[1:]


def next_after(cadence: Cadence, zone: ZoneInfo, last: float) -> float:
    if isinstance(cadence, Cron):
        return next_slot(cadence, zone, last) or END_OF_TIME
    return last + cadence


@lru_cache(maxsize=1024)
def shortest_gap(cadence: Cadence) -> float:
    if not isinstance(cadence, Cron):
        return cadence
    slots = upcoming(cadence, _UTC, _SOME_TIME, 25)
    return min((later - earlier for earlier, later in pairwise(slots)), default=DAY)
