"""The worker in which a monitor's filters run, under a limit."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from cron.formats import FilterError
from cron.records.job import Job
from cron.support.errors import SourceError
from cron.support.processes.workers import TooSlow, offload

Args = TypeVarTuple("Args")
Result = TypeVar("Result")

FILTER_DEADLINE = 30.0


async def in_worker(
    job: Job, function: Callable[[*Args], Result], *args: *Args, deadline: float | None = None
) -> Result:
    """Raises SourceError if the filters do not fit the body, or take too long."""
    try:
        return await offload(function, *args, timeout=deadline or FILTER_DEADLINE, share=job.id)
    except FilterError as error:
        raise SourceError(str(error)) from None
    except TooSlow as error:
        fix = "Simplify --monitor-ignore" if job.spec.monitor_ignore else "Watch a smaller source"
        raise SourceError(f"The source could not be filtered: {error}. {fix}.") from None
