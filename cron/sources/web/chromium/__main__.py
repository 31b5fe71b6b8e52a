"""The browser helper: one Chromium, and a fresh context for each page. See `web.browser`."""

import asyncio
import re
import shutil
import socket
import sys
from contextlib import suppress

import msgspec
from playwright.async_api import Browser, Error, Playwright, async_playwright

from cron.sources.web.chromium.memory import MemoryGuard
from cron.sources.web.chromium.visit import load_page
from cron.sources.web.chromium.wire import Launch, Order, Rendered
from cron.support.units import MIB
from cron.support.urls import host_of

# So that it contacts nothing but the page, and draws as little as it can.
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--disable-gpu",
    "--disable-software-rasterizer",
]
_LONGEST_ORDER = 64 * MIB
_LAUNCH = 50_000  # milliseconds


class _Server:
    def __init__(self, playwright: Playwright) -> None:
        self._playwright, self._launching = playwright, asyncio.Lock()
        self._browsers, self._guard = dict[Launch, Browser](), MemoryGuard()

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
            browser = await self._launched(order.launch)
        except Error as error:
            return Rendered(error=_why_no_browser(error.message, order.launch), is_broken=True)
        return await load_page(browser, order, self._guard)

    async def _launched(self, launch: Launch) -> Browser:
        async with self._launching:
            browser, chromium = self._browsers.get(launch), self._playwright.chromium
            if browser and browser.is_connected():
                return browser
            if launch.endpoint:
                browser = await chromium.connect_over_cdp(launch.endpoint, timeout=_LAUNCH)
            else:
                # A frame or a picture far down the page must load without being scrolled to.
                settings = f"imagesEnabled={str(launch.loads_images).lower()},lazyLoadEnabled=false"
                browser = await chromium.launch(
                    executable_path=launch.program,
                    args=[*_FLAGS, f"--blink-settings={settings}"],
                    chromium_sandbox=launch.sandbox,
                    timeout=_LAUNCH,
                )
            self._browsers[launch] = browser
            return browser


def _why_no_browser(message: str, launch: Launch) -> str:
    if launch.endpoint:  # Its address may hold a token, which the message would repeat.
        cause = re.search(r"\bE[A-Z_]{4,}\b|\b[45]\d\d\b(?![.:/])|Timeout", message.splitlines()[0])
        return (
            f"The browser at {host_of(launch.endpoint)} cannot be reached"
            f"{f' ({cause[0]})' if cause else ''}. Start it, or correct endpoint under [browser] "
            "in config.toml."
        )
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
