"""uvicorn, on sockets that are already bound."""

import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import anyio
import uvicorn

from gateway.api.app import build_app
from gateway.home import Home
from gateway.service.core import Service


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.listening, self.closing = anyio.Event(), anyio.Event()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # They are the daemon's.

    async def main_loop(self) -> None:
        # uvicorn's own loop wakes ten times a second, which would be most of an idle gateway's CPU.
        self.listening.set()
        await self.closing.wait()


@asynccontextmanager
async def serving(service: Service) -> AsyncIterator[None]:
    config = uvicorn.Config(
        build_app(service),
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    server, sockets = _Server(config), [_admin_socket(service.home)]
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(server.serve, sockets)
        await server.listening.wait()
        try:
            yield
        finally:
            service.home.socket.unlink(missing_ok=True)
            server.closing.set()


def _admin_socket(home: Home) -> socket.socket:
    """The caller holds the home's lock, so a socket that is there is a dead gateway's."""
    home.socket.unlink(missing_ok=True)
    admin = socket.socket(socket.AF_UNIX)
    home.at_socket(admin.bind)
    os.chmod(home.socket, 0o600)  # Nobody can connect before it listens.
    return admin
