"""The worker process: it reads for one pool, and keeps nothing."""

import logging
import os
import secrets
import signal
import sys
from collections.abc import AsyncIterator

import anyio
import anyio.to_thread
import structlog

from cron.sources.web.browser import shared_browser
from cron.support.clock import SystemClock
from cron.support.errors import Refusal
from cron.support.http.client import use_network
from gateway import __version__
from gateway.config import logs
from gateway.config.home import Home
from gateway.loader import Loaded, load
from gateway.pools import wire
from gateway.pools.access import Access, access_to
from gateway.pools.desk import Desk
from gateway.pools.faults import NoServer
from gateway.system.notify import Notifier
from gateway.system.process import DRAIN, clear_scratch, tune_process

# A full worker keeps no more offers than this from the others.
_OFFERS_AT_ONCE = 4
# Each task has one exchange waiting, or a few if some were cut off.
_EXCHANGES_AT_ONCE = 4096
_CHECK_EVERY = 5.0

log = structlog.get_logger()


def run(home: Home, pool: str, name: str, *, verbose: bool = False) -> None:
    """Returns after a clean stop. Raises Refusal if it cannot start."""
    home.create()
    loaded = load(home, SystemClock())
    access = access_to(pool, loaded.config.workers, loaded.setup.secrets, home.root)
    worker = Worker(home, loaded, access, name)
    level = logging.DEBUG if verbose or sys.stderr.isatty() else logging.INFO
    logs.configure(loaded.config.gateway.log_format, level, worker.mask)
    clear_scratch(loaded.setup.scratch)
    tune_process()
    anyio.run(worker.serve, backend_options={"use_uvloop": True})


class Worker:
    def __init__(self, home: Home, loaded: Loaded, access: Access, name: str) -> None:
        from gateway.pools.temporal import Link  # Only now is it known to be installed.

        self._home, self._loaded, self._name, self._pool = home, loaded, name, access.pool
        identity = f"{name}/{secrets.token_hex(6)}"
        self._link, self._queue = Link(access, identity), wire.worker_queue(access.pool, identity)
        self._notifier = Notifier(os.environ)

    def mask(self, text: str) -> str:
        return self._loaded.setup.secrets.mask(text)

    async def serve(self) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async with anyio.create_task_group() as tasks:
                desk = Desk(
                    self._name, self._queue, SystemClock(), tasks, lambda: self._loaded.setup
                )
                self._use(desk, self._loaded)
                tasks.start_soon(self._feed_watchdog)
                tasks.start_soon(self._tell_of_the_server)
                tasks.start_soon(self._poll, self._queue, desk, _EXCHANGES_AT_ONCE)
                async with anyio.create_task_group() as offers:
                    offers.start_soon(
                        self._poll, wire.pool_queue(self._pool), desk, _OFFERS_AT_ONCE
                    )
                    self._notifier.ready(f"Serving pool {self._pool}")
                    log.info("started", version=__version__, pool=self._pool, name=self._name)
                    await self._until_stopped(signals, desk)
                    offers.cancel_scope.cancel()
                self._notifier.stopping()
                log.info("stopping", tasks=desk.room.borrowed_tokens)
                tasks.start_soon(self._interrupt_when_told, signals, desk)
                await desk.drain(DRAIN)
                tasks.cancel_scope.cancel()
        shared_browser().close()
        log.info("stopped")

    def _use(self, desk: Desk, loaded: Loaded) -> None:
        self._loaded, settings = loaded, loaded.setup.settings
        use_network(loaded.network)
        desk.room.total_tokens = loaded.config.workers.max_tasks
        desk.places.resize(settings.max_scripts, settings.max_wakes)
        desk.places.hosts.resize(settings.max_per_host)

    async def _until_stopped(self, signals: AsyncIterator[signal.Signals], desk: Desk) -> None:
        while await anext(signals) == signal.SIGHUP:
            try:
                self._use(desk, await anyio.to_thread.run_sync(load, self._home, SystemClock()))
                log.info("config_reloaded")
            except Refusal as refusal:
                log.error("reload_failed", error=f"{refusal} The old config stays.")

    async def _interrupt_when_told(
        self, signals: AsyncIterator[signal.Signals], desk: Desk
    ) -> None:
        await self._until_stopped(signals, desk)
        desk.interrupt_all()

    async def _poll(self, queue: str, desk: Desk, at_once: int) -> None:
        while True:
            try:
                await self._link.serve(queue, desk.reply, at_once)
            except NoServer:  # `_tell_of_the_server` says so.
                await anyio.sleep(1)

    async def _tell_of_the_server(self) -> None:
        """The SDK tries again for ever, and in silence."""
        known: bool | None = None
        while True:
            try:
                await self._link.pollers(self._queue, _CHECK_EVERY)
            except NoServer as fault:
                if known is not False:
                    log.error("no_server", error=f"{fault} This worker keeps trying.")
                known = False
            else:
                if not known:
                    log.info("connected")
                known = True
            await anyio.sleep(_CHECK_EVERY * (6 if known else 1))

    async def _feed_watchdog(self) -> None:
        while True:
            self._notifier.feed_watchdog(anyio.current_time())
            await anyio.sleep(self._notifier.watchdog_interval or 60)
