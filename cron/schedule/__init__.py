"""Text -> schedule -> next time. Pure: times are epoch seconds, and are always passed in."""

from cron.schedule.describe import display, explain, zone_of
from cron.schedule.hours import ActiveHours, parse_hours
from cron.schedule.kinds import Cron, Interval, Manual, Once, Parsed, Schedule
from cron.schedule.moments import parse_moment
from cron.schedule.parse import PAST_GRACE, parse_schedule
from cron.schedule.slots import (
    first_slot,
    is_fixed_time,
    next_slot,
    runs_per_month,
    slots_due,
    upcoming,
)
from cron.schedule.zones import find_zone

__all__ = [
    "PAST_GRACE",
    "ActiveHours",
    "Cron",
    "Interval",
    "Manual",
    "Once",
    "Parsed",
    "Schedule",
    "display",
    "explain",
    "find_zone",
    "first_slot",
    "is_fixed_time",
    "next_slot",
    "parse_hours",
    "parse_moment",
    "parse_schedule",
    "runs_per_month",
    "slots_due",
    "upcoming",
    "zone_of",
]
