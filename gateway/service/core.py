"""A home, opened: its config, store, runner and courier. With a ticker it is a gateway."""

import copy
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import anyio
import anyio.to_thread
import structlog
from anyio.abc import TaskGroup

from cron.engine import Engine
from cron.ledger.runs.recover import follow_config
from cron.ports import Clock
from cron.runner import Runner
from cron.setup import Setup
from cron.sources.web.browser import shared_browser
from cron.store import Changes, Event, Tx, open_store
from cron.support.errors import Refusal
from cron.support.http.client import use_network
from cron.support.owner import Owner
from cron.ticker import Ticker
from gateway.config.home import Home
from gateway.delivery.courier import Courier
from gateway.delivery.listening import Listening
from gateway.delivery.pinger import JobPinger
from gateway.loader import Loaded, load
from gateway.service.disk import DiskMeter

Result = TypeVar("Result")

NOT_RUNNING = (
    "The gateway is not running, so jobs will not fire. Start it with `wakegate gateway run`, "
    "or install it as a service with `wakegate gateway install`."
)

log = structlog.get_logger()


@dataclass
class Service:
    home: Home
    loaded: Loaded
    runner: Runner
    tasks: TaskGroup
    environ: Mapping[str, str]
    ticker: Ticker | None = None
    # The panel's address, once it is served.
    panel_url: str | None = None
    # Why the last reload was refused, until one works.
    reload_error: str | None = None
    # When the database was last found deleted, and put back.
    restored_at: float | None = None
    listening: Listening = field(default_factory=Listening)
    _with_each_write: Callable[[Tx], None] | None = None
    stopping: anyio.Event = field(default_factory=anyio.Event)

    def __post_init__(self) -> None:
        self.engine = self.runner.engine
        self.store, self.clock = self.engine.store, self.engine.clock
        self.courier = Courier(self.engine, lambda: self.loaded)
        self.disk = DiskMeter(self.home)
        self.pinger = JobPinger(self.tasks)
        self.store.listeners.append(self.pinger.hear)
        self.store.on_restored = self._after_restore
        use_network(self.loaded.network)

    @property
    def setup(self) -> Setup:
        return self.loaded.setup

    @property
    def warnings(self) -> list[str]:
        return [] if self.ticker else [NOT_RUNNING]

    @property
    def listener_problem(self) -> str | None:
        settings = self.loaded.config.gateway
        if not self.ticker or not settings.address or self.panel_url:
            return None
        return (
            f"Nothing listens on {settings.listen}, so the panel, the API and hooks are off. "
            "Free that port or change [gateway] listen, then restart the gateway."
        )

    async def read(self, query: Callable[[Tx], Result]) -> Result:
        return await self.store.read(query)

    async def write(self, work: Callable[[Tx], Result]) -> Result:
        if not (first := self._with_each_write):
            return await self.store.write(work)

        def both(tx: Tx) -> Result:
            first(tx)
            return work(tx)

        return await self.store.write(both)

    def also_writing(self, work: Callable[[Tx], None]) -> "Service":
        """For a door that must record a request in the very commit of the operation's one write."""
        view = copy.copy(self)
        view._with_each_write = work
        return view

    async def read_config(self) -> Loaded:
        return await anyio.to_thread.run_sync(load, self.home, self.clock, self.environ)

    async def reload(self) -> None:
        """Raises Refusal for a bad file, and leaves the old config running."""
        try:
            self.loaded, self.reload_error = await self.read_config(), None
        except Refusal as refusal:
            self.reload_error = self.setup.secrets.mask(str(refusal))
            raise
        finally:  # The panel shows a refusal too.
            for hear in self.store.listeners:
                hear(Changes([Event("config_reloaded")]))
        use_network(self.loaded.network)
        self.engine.use(self.setup)
        self.listening.announce_change()
        await self.write(lambda tx: follow_config(tx, self.setup, self.clock.now()))
        log.info("config_reloaded")

    def _after_restore(self) -> None:
        self.restored_at = self.clock.now()
        self.home.create()
        self.runner.owner.renew()


@asynccontextmanager
async def open_service(
    home: Home, clock: Clock, environ: Mapping[str, str] = os.environ
) -> AsyncIterator[Service]:
    """Raises Refusal for a bad config, and StoreError for a bad database."""
    await anyio.to_thread.run_sync(home.create)
    loaded = await anyio.to_thread.run_sync(load, home, clock, environ)
    async with open_store(home.database) as store:
        with Owner(home.owners).present() as owner:
            async with anyio.create_task_group() as tasks:
                runner = Runner(Engine(store, clock, loaded.setup), owner, tasks)
                try:
                    yield Service(home, loaded, runner, tasks, environ)
                finally:
                    use_network(None)
                    shared_browser().close()
                tasks.cancel_scope.cancel()
