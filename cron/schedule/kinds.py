"""The four kinds of schedule."""

from typing import NamedTuple

from msgspec import Struct


class Interval(Struct, frozen=True, tag_field="kind", tag="interval"):
    """Real elapsed time, on a fixed grid."""

    seconds: int


class Cron(Struct, frozen=True, tag_field="kind", tag="cron"):
    """Wall-clock times. `zone` comes from a CRON_TZ= prefix, and overrides the job's."""

    expression: str
    zone: str | None = None


class Once(Struct, frozen=True, tag_field="kind", tag="once"):
    """One whole second, with the offset (seconds east of UTC) in which it was given."""

    at: float
    offset: int = 0


class Manual(Struct, frozen=True, tag_field="kind", tag="manual"):
    """Never fires."""


Schedule = Interval | Cron | Once | Manual


class Parsed(NamedTuple):
    schedule: Schedule
    warnings: list[str]
