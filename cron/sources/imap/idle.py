"""Hearing from the server, by IDLE, that mail has come."""

from collections.abc import Callable

import anyio

from cron.ports import SourceRequest
from cron.sources.imap.address import Address
from cron.sources.imap.connection import connected
from cron.support.units import MINUTE

# RFC 2177 allows 29 minutes, but routers forget a silent connection much sooner.
_RENEW_EVERY = 5 * MINUTE
_PAUSE = 0.5


async def listen(
    request: SourceRequest, address: Address, token: str | None, on_change: Callable[[], object]
) -> None:
    """Returns if the server has no IDLE. No thread waits meanwhile. Raises SourceError."""
    async with connected(request, address, token) as connection:
        client, before = connection.client, None
        while True:
            # A word from the server may be about a flag, or only keep the connection open.
            folder = await connection.call(connection.examine)
            if not before or folder[:2] != before[:2] or folder.mails > before.mails:
                on_change()
            if not await connection.call(client.has_capability, "IDLE"):
                return
            before = folder
            await connection.call(client.idle)
            with anyio.move_on_after(_RENEW_EVERY):
                await anyio.wait_readable(client.socket())
            await anyio.sleep(_PAUSE)
            await connection.call(client.idle_done)
