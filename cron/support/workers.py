"""Work on untrusted text that could run for ever or hold the GIL goes to a worker process."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import anyio
import anyio.to_process

from cron.support.errors import WakegateError

Args = TypeVarTuple("Args")
Result = TypeVar("Result")


class TooSlow(WakegateError):
    pass


async def offload(function: Callable[[*Args], Result], *args: *Args, timeout: float) -> Result:
    """Call a module-level function in a worker, which is killed after `timeout` seconds."""
    # The clock starts once a worker is free, so that a slow job cannot fail the ones behind it.
    async with anyio.to_process.current_default_process_limiter():
        try:
            with anyio.fail_after(timeout):
                return await anyio.to_process.run_sync(
                    function, *args, cancellable=True, limiter=anyio.CapacityLimiter(1)
                )
        except TimeoutError:
            raise TooSlow(f"it took more than {timeout:g} s") from None
        except anyio.BrokenWorkerProcess:
            raise TooSlow("its worker process died, perhaps out of memory") from None
