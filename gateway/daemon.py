"""The gateway process: wires the parts into one task group, and takes them down in order."""

import fcntl
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress

import anyio
import anyio.to_thread
import structlog

from cron.file_events import FileEvents
from cron.ports import Clock
from cron.source_events import SourceEvents
from cron.store.tidy import keep_tidy, tidy
from cron.support.clock import SystemClock
from cron.support.errors import Refusal, WakegateError, first_error
from cron.ticker import HEARTBEAT, Ticker
from gateway import __version__
from gateway.api.server import serving
from gateway.api.token import read_token
from gateway.chat.door import Door
from gateway.config import logs
from gateway.config.home import Home
from gateway.delivery.pinger import ping_while_healthy
from gateway.service.admin.backups import back_up_on_schedule
from gateway.service.admin.health import is_healthy
from gateway.service.core import Service, open_service
from gateway.service.propose.tighten import Tightener
from gateway.system.notify import Notifier
from gateway.system.process import DRAIN, clear_scratch, tune_process

_LAST_MAIL = 3.0

log = structlog.get_logger()


def run(
    home: Home,
    *,
    verbose: bool = False,
    log_format: str | None = None,
    on_ready: Callable[[Service], None] | None = None,
    clock: Clock | None = None,
) -> None:
    """Returns after a clean stop. Raises WakegateError if it cannot start."""

    async def main() -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async with open_service(home, clock or SystemClock()) as service:
                _start_logging(service, log_format, verbose or sys.stderr.isatty())
                service.tasks.start_soon(_obey, service, signals)
                await serve(service, on_ready)

    home.create()
    with _only_gateway(home):
        with suppress(Refusal):  # Made before the config loads, so that it is masked at once.
            read_token(home.token)
        tune_process()
        try:
            anyio.run(main, backend_options={"use_uvloop": True})
        except ExceptionGroup as group:
            raise first_error(group) from group


async def serve(service: Service, on_ready: Callable[[Service], None] | None = None) -> None:
    """Until `service.stopping` is set. If the ticker dies, so does everything else."""
    notifier = Notifier(service.environ)
    heartbeat = min(HEARTBEAT, notifier.watchdog_interval or HEARTBEAT)
    ticker = service.ticker = Ticker(service.runner, notifier.feed_watchdog, heartbeat)
    service.store.on_rewriting = lambda: notifier.feed_watchdog(service.clock.monotonic())
    await ticker.prepare()
    await service.store.drop_cache()
    await service.store.watch_for_overwrites()
    await anyio.to_thread.run_sync(clear_scratch, service.setup.scratch)
    service.tasks.start_soon(service.courier.run)
    async with serving(service):
        async with anyio.create_task_group() as ticking:
            ticking.start_soon(ticker.run)
            ticking.start_soon(FileEvents(service.runner).run)
            ticking.start_soon(SourceEvents(service.runner).run)
            ticking.start_soon(Door(service).run)
            ticking.start_soon(ping_while_healthy, service.clock, lambda: _ping_url(service))
            ticking.start_soon(back_up_on_schedule, service)
            ticking.start_soon(Tightener(service).run)
            ticking.start_soon(keep_tidy, service.store)
            notifier.ready(f"Watching {service.home.root}")
            log.info(
                "started",
                version=__version__,
                pid=os.getpid(),
                home=str(service.home.root),
                panel=service.panel_url,
            )
            if on_ready:
                on_ready(service)
            await service.stopping.wait()
            ticking.cancel_scope.cancel()
        notifier.stopping()
        log.info("stopping", live_runs=len(service.runner.live))
        await service.runner.drain(DRAIN)
        with anyio.move_on_after(_LAST_MAIL), suppress(WakegateError):
            await service.write(lambda tx: tx.uptime.mark_alive(service.clock.now()))
            await service.courier.wind_down()
            await service.pinger.wind_down()
            await tidy(service.store)
    log.info("stopped")


def _ping_url(service: Service) -> str | None:
    is_well = is_healthy(service) and not service.reload_error
    return service.loaded.config.gateway.ping_url if is_well else None


async def _obey(service: Service, signals: AsyncIterator[signal.Signals]) -> None:
    async for received in signals:
        if received == signal.SIGHUP:
            try:
                await service.reload()
            except WakegateError as error:
                log.error("reload_failed", error=f"{error} The old config stays.")
        elif service.stopping.is_set():  # A second Ctrl-C.
            service.runner.interrupt_all()
        else:
            service.stopping.set()


def _start_logging(service: Service, style: str | None, verbose: bool) -> None:
    style = style or service.loaded.config.gateway.log_format
    level = logging.DEBUG if verbose else logging.INFO
    logs.configure(style, level, lambda text: service.setup.secrets.mask(text))
    service.store.listeners.append(logs.run_logger(quiet_too=verbose))


@contextmanager
def _only_gateway(home: Home) -> Iterator[None]:
    with open(home.lock, "r+" if home.lock.exists() else "a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(
                f"A gateway is already running on {home.root}, with pid {home.gateway_pid()}. "
                "Stop it with `wakegate gateway stop`."
            ) from None
        lock.write(f"{os.getpid():<10}")
        lock.flush()
        yield
