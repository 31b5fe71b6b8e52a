"""One tab of the browser: its headers, its last answer, and whether it is at rest."""

import asyncio
import time
from base64 import b64encode
from contextlib import suppress
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from playwright.async_api import BrowserContext, ElementHandle, Error, Page, Request, Response

from cron.sources.web.chromium.wire import Order
from cron.support.urls import host_of

# Seconds. A page is at rest when no request has begun or ended for a while.
_QUIET, _POLL = 0.4, 0.1


class Tab:
    def __init__(self, page: Page, patience: float) -> None:
        self.page, self._patience = page, patience
        # The newest answer for the page itself. A script may have moved on from the first.
        self.response: Response | None = None
        self._requests, self._last_heard = set[Request](), 0.0
        page.set_default_timeout(0)
        page.on("response", self._hear_answer)
        page.on("request", lambda request: self._hear(request, is_open=True))
        page.on("requestfinished", lambda request: self._hear(request, is_open=False))
        page.on("requestfailed", lambda request: self._hear(request, is_open=False))

    @classmethod
    async def open(cls, context: BrowserContext, order: Order) -> Self:
        tab = cls(await context.new_page(), order.patience)
        await _send_headers(tab.page, order)
        return tab

    @property
    def status(self) -> int:
        return self.response.status if self.response else 200

    async def load(self, url: str) -> None:
        before = self.response
        try:
            await self.page.goto(url, wait_until="domcontentloaded")
        except Error:
            if self.response is before or self.status < 300:  # An error with no body is an answer.
                raise

    async def go(self, url: str) -> None:
        await self.load(url)
        await self.rest()

    async def rest(self) -> None:
        """Waits for what the last step set off. A request that stays open is given up on."""
        self._last_heard = start = time.monotonic()
        while (now := time.monotonic()) < start + self._patience:
            if not self._requests and now - self._last_heard >= _QUIET:
                return
            await asyncio.sleep(_POLL)
        self._requests.clear()

    async def find(
        self, selector: str, seconds: float = 0, *, is_seen: bool = True
    ) -> ElementHandle | None:
        """The first match in any frame. Raises Error for a bad selector."""
        end, selector = time.monotonic() + seconds, selector + " >> visible=true" * is_seen
        while True:
            for frame in self.page.frames:
                try:
                    if found := await frame.query_selector(selector):
                        return found
                except Error as error:
                    if "selector" in error.message.split(": ", 1)[-1].splitlines()[0].lower():
                        raise  # Any other is of a frame that is going away.
            if time.monotonic() >= end:
                return None
            await asyncio.sleep(_POLL)

    def _hear_answer(self, response: Response) -> None:
        if response.request.is_navigation_request() and response.frame is self.page.main_frame:
            self.response = response

    def _hear(self, request: Request, *, is_open: bool) -> None:
        if request.resource_type in ("document", "script", "xhr", "fetch"):
            (self._requests.add if is_open else self._requests.discard)(request)
            self._last_heard = time.monotonic()


async def _send_headers(page: Page, order: Order) -> None:
    """To the job's own site alone. Playwright's routes would send them on after a redirect."""
    parts, private = urlsplit(order.url), dict(order.headers)
    if parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
        private["Authorization"] = f"Basic {b64encode(login).decode()}"
    if not private:
        return
    session, names = await page.context.new_cdp_session(page), set(map(str.lower, private))

    async def add(paused: dict[str, Any]) -> None:
        usual = {k: v for k, v in paused["request"]["headers"].items() if k.lower() not in names}
        headers = [{"name": name, "value": value} for name, value in (usual | private).items()]
        with suppress(Error):
            order = {"requestId": paused["requestId"], "headers": headers}
            await session.send("Fetch.continueRequest", order)

    session.on("Fetch.requestPaused", add)
    host = host_of(order.url).lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    patterns = [{"urlPattern": f"{scheme}://{host}/*"} for scheme in {parts.scheme, "https"}]
    await session.send("Fetch.enable", {"patterns": patterns})
