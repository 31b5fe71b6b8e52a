"""The gateway's pools, by name. Nothing of Temporal is loaded until a job uses one."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import anyio.to_thread

from cron.records.task import Answer, Task
from cron.support.errors import PoolDown, Refusal
from cron.support.memory.spool import Spool
from cron.support.secrets import Secrets
from gateway.config.workers import WorkersSettings

if TYPE_CHECKING:
    from gateway.pools.pool import Pool


class WorkerJson(TypedDict):
    name: str
    version: str | None
    tasks: int
    # Why it is given no work.
    problem: str | None


class TemporalPools:
    def __init__(self, settings: WorkersSettings, secrets: Secrets, home: Path) -> None:
        self._settings, self._secrets, self._home = settings, secrets, home
        self._pools: dict[str, Pool] = {}

    async def get(self, name: str) -> "Pool":
        """Raises Refusal if this home lacks what it needs."""
        if name not in self._pools:
            from gateway.pools.access import access_to
            from gateway.pools.pool import Pool

            access = await anyio.to_thread.run_sync(
                access_to, name, self._settings, self._secrets, self._home
            )
            temporal = await anyio.to_thread.run_sync(import_module, "gateway.pools.temporal")
            self._pools.setdefault(name, Pool(name, temporal.Link(access), self._settings.patience))
        return self._pools[name]

    async def roster(self, name: str) -> tuple[list[WorkerJson], str | None]:
        """The pool's workers, and why it cannot be used if it cannot."""
        from gateway.pools.roster import roster

        try:
            return await roster(await self.get(name))
        except Refusal as refusal:
            return [], str(refusal)

    async def perform(
        self, task: Task, given: Spool | None, is_repeatable: bool, note: Callable[[str], object]
    ) -> Answer:
        try:
            pool = await self.get(task.job.spec.run_on or "")
        except Refusal as refusal:
            raise PoolDown(str(refusal)) from None
        return await pool.perform(task, given, is_repeatable, note)
