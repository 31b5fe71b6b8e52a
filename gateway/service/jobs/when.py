"""What a schedule means, before a job has it."""

from typing import Annotated, TypedDict

import anyio.to_thread
from msgspec import Meta, Struct

from cron.definition.declare import Text
from cron.schedule import (
    display,
    explain,
    find_zone,
    parse_moment,
    parse_schedule,
    upcoming,
    zone_of,
)
from gateway.service.core import Service
from gateway.service.operation import operation
from gateway.service.replies import Time
from gateway.service.views import iso


class When(Struct):
    schedule: Text
    tz: Text = ""
    start: Text = ""
    count: Annotated[int, Meta(ge=1, le=1000)] = 3


class Times(TypedDict):
    kind: str
    display: str
    meaning: str
    timezone: str
    next: list[Time]
    warnings: list[str]


@operation("GET", "/api/crons/when")
async def when(service: Service, query: When) -> Times:
    """A schedule's meaning and its next times, from now or from `start`."""

    def compute() -> Times:
        zone, now = find_zone(query.tz) if query.tz else service.setup.zone, service.clock.now()
        now = parse_moment(query.start, zone, now) if query.start else int(now)
        schedule, warnings = parse_schedule(query.schedule, zone, now)
        shown = zone_of(schedule, zone)
        return {
            "kind": str(schedule.__struct_config__.tag),
            "display": display(schedule),
            "meaning": explain(schedule, zone),
            "timezone": str(shown),
            "next": [iso(slot, shown) for slot in upcoming(schedule, zone, now, query.count)],
            "warnings": list(warnings),
        }

    return await anyio.to_thread.run_sync(compute)
