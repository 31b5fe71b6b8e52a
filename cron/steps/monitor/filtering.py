"""The worker in which a monitor's filters run, under a limit."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from cron.definition.spec import JobSpec
from cron.formats import FilterError
from cron.formats.kinds import format_of
from cron.monitor.comparison import Visit
from cron.records.job import Job
from cron.records.look import Past
from cron.steps.monitor.for_store import try_first_look
from cron.support.errors import SourceError
from cron.support.notice import Notice
from cron.support.processes.workers import LARGE_MEMORY, TooLarge, TooSlow, offload

Args = TypeVarTuple("Args")
Result = TypeVar("Result")

FILTER_DEADLINE = 30.0
_TO_COMPARE = 4


async def in_worker(
    job: Job,
    function: Callable[[*Args], Result],
    *args: *Args,
    deadline: float | None = None,
    look: tuple[JobSpec, Visit, Past] | None = None,
) -> Result:
    """Raises SourceError if the filters do not fit the body, or take too much time or memory.

    `look` is the one that it compares with an earlier one. If that fits in memory by itself, the
    comparison gets more, since a refusal would lose the change.
    """
    timeout = deadline or FILTER_DEADLINE

    async def within(memory: int) -> Result:
        return await offload(function, *args, timeout=timeout, share=job.id, memory=memory)

    try:
        try:
            return await within(LARGE_MEMORY)
        except TooLarge:
            if not (look and job.memory.monitor.seen):
                raise
        await offload(try_first_look, *look, timeout=timeout, lane="large", memory=LARGE_MEMORY)
        return await within(_TO_COMPARE * LARGE_MEMORY)
    except FilterError as error:
        raise SourceError(str(error)) from None
    except TooLarge as error:
        cure = Notice(format_of(job.spec).FOR_LESS)
        raise SourceError.of("The source could not be compared: {}. {}.", error, cure) from None
    except TooSlow as error:
        fix = "Simplify --monitor-ignore" if job.spec.monitor_ignore else "Watch a smaller source"
        raise SourceError(f"The source could not be filtered: {error}. {fix}.") from None
