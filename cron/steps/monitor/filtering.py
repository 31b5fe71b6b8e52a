"""The worker in which a monitor's filters run, under a limit."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from cron.formats import FilterError
from cron.formats.kinds import format_of
from cron.records.item import MANY_ITEMS
from cron.records.job import Job
from cron.support.errors import SourceError
from cron.support.notice import Notice
from cron.support.processes.workers import LARGE_MEMORY, TooLarge, TooSlow, offload

Args = TypeVarTuple("Args")
Result = TypeVar("Result")

FILTER_DEADLINE = 30.0


async def in_worker(
    job: Job,
    function: Callable[[*Args], Result],
    *args: *Args,
    deadline: float | None = None,
    items: int = 0,
) -> Result:
    """Raises SourceError if the filters do not fit the body, or take too much time or memory.

    `items` counts those that it compares, of a list that has been read within the limit. To refuse
    it now would lose its change, and bar the edit that selects less.
    """
    timeout, memory = deadline or FILTER_DEADLINE, LARGE_MEMORY * (2 if items > MANY_ITEMS else 1)
    try:
        return await offload(function, *args, timeout=timeout, share=job.id, memory=memory)
    except FilterError as error:
        raise SourceError(str(error)) from None
    except TooLarge as error:
        cure = Notice(format_of(job.spec).FOR_LESS)
        raise SourceError.of("The source could not be compared: {}. {}.", error, cure) from None
    except TooSlow as error:
        fix = "Simplify --monitor-ignore" if job.spec.monitor_ignore else "Watch a smaller source"
        raise SourceError(f"The source could not be filtered: {error}. {fix}.") from None
