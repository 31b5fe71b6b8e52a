"""Who serves a pool: Temporal lists its pollers, and each is asked how it is."""

import anyio

from cron.support.text import one_line
from gateway import __version__
from gateway.pools import wire
from gateway.pools.faults import OTHER_KEY, Misfit, Silence
from gateway.pools.pool import SHORT_WAIT, Pool, other_version
from gateway.pools.pools import WorkerJson

_MOST_ASKED = 200


async def roster(pool: Pool) -> tuple[list[WorkerJson], str | None]:
    try:
        pollers = await pool.link.pollers(wire.pool_queue(pool.name), SHORT_WAIT)
    except Silence as fault:
        return [], str(pool.down(fault))
    workers: list[WorkerJson] = []
    async with anyio.create_task_group() as tasks:
        for identity in pollers[:_MOST_ASKED]:
            tasks.start_soon(_greet, pool, identity, workers)
    workers.sort(key=lambda worker: worker["name"])
    if all(problems := [worker["problem"] for worker in workers]):
        return workers, str(pool.down(Misfit(problems[0]) if problems else Silence()))
    return workers, None


async def _greet(pool: Pool, identity: str, workers: list[WorkerJson]) -> None:
    """One that has gone stays in Temporal's list for a while, and is left out of ours."""
    queue = wire.worker_queue(pool.name, identity)
    try:
        got, reply = await pool.ask(queue, wire.Hello(), SHORT_WAIT / 2, SHORT_WAIT)
    except Misfit:
        name = one_line(identity.rpartition("/")[0], 64)
        problem = f"Worker '{name}' {OTHER_KEY}"
        workers.append({"name": name, "version": None, "tasks": 0, "problem": problem})
    except Silence:
        return
    else:
        workers.append(
            {
                "name": got.worker,
                "version": got.version,
                "tasks": reply.tasks if isinstance(reply, wire.Presence) else 0,
                "problem": None if got.version == __version__ else other_version(got),
            }
        )
