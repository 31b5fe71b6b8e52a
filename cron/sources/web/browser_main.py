"""The browser helper: one Chromium, and a fresh context for each page. See `browser`."""

import asyncio
import shutil
import socket
import sys
from contextlib import suppress

import msgspec
from playwright.async_api import Browser, Error, Playwright, async_playwright

from cron.sources.web.browser_page import load_page
from cron.sources.web.browser_wire import Order, Rendered
from cron.support.units import MIB

# So that it contacts nothing but the page, and draws as little as it can.
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--blink-settings=imagesEnabled=false",
]
_LONGEST_ORDER = 64 * MIB


class _Server:
    def __init__(self, playwright: Playwright) -> None:
        self._playwright, self._launching = playwright, asyncio.Lock()
        self._browser: Browser | None = None

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Closing with no answer, as on any surprise, makes the gateway start a new helper."""
        try:
            order = msgspec.json.decode(await reader.readline(), type=Order)
            work = asyncio.create_task(self._render(order))
            hung_up = asyncio.create_task(reader.read())
            hung_up.add_done_callback(lambda _: work.cancel())
            writer.write(msgspec.msgpack.encode(await work))
            await writer.drain()
        finally:
            writer.close()

    async def _render(self, order: Order) -> Rendered:
        try:
            browser = await self._launched(order)
        except Error as error:
            return Rendered(error=_why_no_browser(error.message), is_broken=True)
        return await load_page(browser, order)

    async def _launched(self, order: Order) -> Browser:
        async with self._launching:
            if not (self._browser and self._browser.is_connected()):
                self._browser = await self._playwright.chromium.launch(
                    executable_path=order.program,
                    args=_FLAGS,
                    chromium_sandbox=order.sandbox,
                    timeout=50_000,
                )
            return self._browser


def _why_no_browser(message: str) -> str:
    if "xecutable doesn't exist" in message:
        return (
            "There is no Chromium. Install your system's `chromium`, or run "
            "`playwright install chromium`, or set CHROMIUM in .env to a browser's path."
        )
    if "sandboxing failed" in message or "No usable sandbox" in message:
        return (
            "Chromium cannot start its sandbox here. Allow user namespaces or, if you trust the "
            "pages, set WAKEGATE_NO_SANDBOX=1 in .env."
        )
    return f"Chromium could not start: {message.splitlines()[0][:300]}"


async def _main(listener: socket.socket) -> None:
    async with async_playwright() as playwright:
        serve = _Server(playwright).serve
        server = await asyncio.start_unix_server(serve, sock=listener, limit=_LONGEST_ORDER)
        await asyncio.to_thread(sys.stdin.buffer.read)
        server.close()


if __name__ == "__main__":
    with suppress(Error):
        asyncio.run(_main(socket.socket(fileno=int(sys.argv[1]))))
    shutil.rmtree(sys.argv[2], ignore_errors=True)  # The gateway may have been killed.
