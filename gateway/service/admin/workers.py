"""The pools that jobs use, and their workers."""

from typing import TypedDict

import anyio

from gateway.pools.pools import WorkerJson
from gateway.service.core import Service
from gateway.service.operation import Nothing, operation


class PoolJson(TypedDict):
    name: str
    jobs: int
    workers: list[WorkerJson]
    # Why its jobs cannot run.
    problem: str | None


class Pools(TypedDict):
    pools: list[PoolJson]


@operation("GET", "/api/workers")
async def workers(service: Service, query: Nothing) -> Pools:
    """Each pool that a job names, with the workers that answer now. It may take some seconds."""
    pools: list[PoolJson] = []

    async def ask(name: str, jobs: int) -> None:
        found, problem = await service.loaded.pools.roster(name)
        pools.append({"name": name, "jobs": jobs, "workers": found, "problem": problem})

    counts = await service.read(lambda tx: tx.jobs.count_by_pool())
    async with anyio.create_task_group() as tasks:
        for name, jobs in counts.items():
            tasks.start_soon(ask, name, jobs)
    return {"pools": sorted(pools, key=lambda pool: pool["name"])}
