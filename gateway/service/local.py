"""The service, opened inside a command because the gateway is down."""

import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import anyio
from anyio.from_thread import start_blocking_portal

from cron.store import Changes
from cron.store.tidy import tidy
from cron.support.clock import SystemClock
from gateway.config import logs
from gateway.config.home import Home
from gateway.service.client import Json, Transport
from gateway.service.core import Service, open_service
from gateway.service.dispatch import dispatch

_CANCEL_POLL = 0.2
_LAST_MAIL = 45.0
_LAST_TIDYING = 2.0


@contextmanager
def local_service(home: Home) -> Iterator[Transport]:
    with start_blocking_portal(backend_options={"use_uvloop": True}) as portal:
        opened = portal.wrap_async_context_manager(_session(home))
        service = opened.__enter__()

        def transport(method: str, path: str, given: Json) -> tuple[int, bytes]:
            status, body = portal.call(dispatch, service, method, path, given)
            return status, body

        try:
            yield transport
        except KeyboardInterrupt:
            for run_id in list(service.runner.live):
                portal.call(service.runner.cancel, run_id)
            raise
        finally:
            # An error is not passed in: the session's task group would wrap it, and drop its runs.
            opened.__exit__(None, None, None)


@asynccontextmanager
async def _session(home: Home) -> AsyncIterator[Service]:
    async with open_service(home, SystemClock()) as service:
        logs.configure("console", logging.ERROR, service.setup.secrets.mask)
        commits: list[Changes] = []
        service.store.listeners.append(commits.append)
        service.tasks.start_soon(_obey_cancels, service)
        yield service
        while service.runner.live:
            await service.runner.wait(next(iter(service.runner.live)), _LAST_MAIL)
        if any(changes.has_mail for changes in commits):
            await service.courier.flush(_LAST_MAIL)
        with anyio.move_on_after(_LAST_MAIL):
            await service.pinger.wind_down()
        if any(changes.is_untidy for changes in commits):
            with anyio.move_on_after(_LAST_TIDYING):
                await tidy(service.store)


async def _obey_cancels(service: Service) -> None:
    """Another process can only ask through the database."""
    while True:
        await anyio.sleep(_CANCEL_POLL)
        for run_id in await service.read(
            lambda tx: list(filter(tx.runs.should_stop, list(service.runner.live)))
        ):
            service.runner.cancel(run_id)
