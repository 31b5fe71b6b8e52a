"""Two uvicorn servers: one on the Unix socket, which is trusted, and a guarded one on TCP.

They share routes and nothing else, so no header can make a request trusted, and no crowd on TCP
can use up the socket's connections.
"""

import asyncio
import errno
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import cast

import anyio
import anyio.to_thread
import structlog
from starlette.types import ASGIApp

from cron.support.errors import Refusal
from gateway.api.app import build_app, build_routes
from gateway.api.connection import MAX_CONNECTIONS, Connections
from gateway.api.events import EventStream
from gateway.api.guard import Guard
from gateway.api.metrics import Metrics
from gateway.api.prefix import PathPrefix
from gateway.api.signin import SignIn
from gateway.api.token import read_token
from gateway.api.uvicorn_parts import Config, Server
from gateway.config.address import authority, local_url
from gateway.config.home import Home
from gateway.panel.routes import read_only_paths
from gateway.service.admin.health import is_healthy
from gateway.service.core import Service

_MAX_HEAD = 64 * 1024

log = structlog.get_logger()


@asynccontextmanager
async def _listening(app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    is_tcp, bounded = listener.family != socket.AF_UNIX, Connections(app)
    config = Config(
        bounded if is_tcp else app,
        http=cast("type[asyncio.Protocol]", bounded.protocol) if is_tcp else "h11",
        backlog=MAX_CONNECTIONS if is_tcp else 2048,
        # Requests outlive clients that hang up, so they need a bound of their own.
        limit_concurrency=2 * MAX_CONNECTIONS if is_tcp else None,
        h11_max_incomplete_event_size=_MAX_HEAD,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,  # A sign-in link holds the token.
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    config.load()
    # Not `serve`: it would take the daemon's signals, and wake an idle gateway ten times a second.
    server = Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    try:
        yield
    finally:
        with anyio.CancelScope(shield=True):
            await server.shutdown([listener])


@asynccontextmanager
async def serving(service: Service) -> AsyncIterator[None]:
    events, metrics = EventStream(service.stopping, lambda: is_healthy(service)), Metrics(service)
    service.store.listeners += [events.hear, metrics.hear]
    service.tasks.start_soon(events.end_on_stop)
    routes = build_routes(service, events, metrics)
    servers = [_listening(build_app(service, routes), _admin_socket(service.home))]
    if (address := service.loaded.config.gateway.address) and (
        listener := await anyio.to_thread.run_sync(_tcp_socket, service.home, *address)
    ):
        sign_in = SignIn(service.home)
        app = build_app(service, [*sign_in.routes(), *routes])
        guarded = Guard(app, service, sign_in, address[0], read_only_paths(routes))
        servers.append(_listening(PathPrefix(guarded, service), listener))
        service.panel_url = local_url(address[0], listener.getsockname()[1])
    service.engine.is_deaf = bool(address) and not service.panel_url
    async with AsyncExitStack() as stack:
        for server in reversed(servers):  # Once the socket answers, so does TCP.
            await stack.enter_async_context(server)
        stack.callback(service.home.socket.unlink, missing_ok=True)
        yield


def _admin_socket(home: Home) -> socket.socket:
    """The caller holds the home's lock, so a socket that is there is a dead gateway's."""
    home.socket.unlink(missing_ok=True)
    admin = socket.socket(socket.AF_UNIX)
    home.at_socket(admin.bind)
    os.chmod(home.socket, 0o600)  # Nobody can connect before it listens.
    return admin


def _tcp_socket(home: Home, host: str, port: int) -> socket.socket | None:
    """Blocks. A gateway that cannot listen still schedules."""
    try:
        read_token(home.token)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        address = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0][4]
        return socket.create_server(address, family=family)
    except Refusal as refusal:
        cause = str(refusal)
    except (OSError, UnicodeError) as error:
        is_taken = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = (
            f"Cannot listen on {authority(host, port)}: "
            f"{'the port is already in use' if is_taken else error}. "
            "Set listen under [gateway] in config.toml to another address."
        )
    effect = "Jobs still run, but the panel, hooks and the API on TCP are off until a restart."
    log.error("panel_unavailable", error=f"{cause} {effect}")
    return None
