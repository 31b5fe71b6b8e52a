"""Loading one page in the browser helper, and knowing when it has finished."""

import asyncio
from base64 import b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace
from playwright.async_api import Browser, BrowserContext, Error, Page, ProxySettings, Response
from playwright.async_api import TimeoutError as GaveUp

from cron.sources.web.browser_wire import Order, Rendered
from cron.sources.web.cookie_file import Cookie
from cron.support.urls import host_of, is_web_url, redirect_note, without_login

# Milliseconds. A page that polls never falls idle, and one with a clock never holds still.
_HOPE, _NETWORK_IDLE = 10_000, 10_000
_STILL_FOR, _STILL_TRIES = 0.5, 6


async def load_page(browser: Browser, order: Order) -> Rendered:
    """Raises only if the browser itself is broken."""
    context = await browser.new_context(
        accept_downloads=False, service_workers="block", proxy=_proxy(order.proxy)
    )
    try:
        visit = _Visit(order)
        try:
            async with asyncio.timeout(order.deadline):
                result = await visit.make(context)
        except TimeoutError:
            result = Rendered(error=visit.why_too_slow())
        except Error as error:
            result = _failed(error)
        with suppress(Error):
            result = replace(result, cookies=await _cookies_of(context, order))
        return result
    finally:
        with suppress(Error):
            await context.close()


class _Visit:
    def __init__(self, order: Order) -> None:
        self._order, self._is_waiting = order, False
        # The newest answer for the page itself. A script may have moved on from the first.
        self._response: Response | None = None

    async def make(self, context: BrowserContext) -> Rendered:
        order = self._order
        for cookie in order.cookies:
            with suppress(Error):  # One that Chromium refuses should not cost the others.
                await context.add_cookies([_for_browser(cookie)])
        page = await context.new_page()
        page.set_default_timeout(0)
        page.on("response", lambda response: self._hear(page, response))
        await _send_headers(page, order)
        try:
            await page.goto(without_login(order.url), wait_until="domcontentloaded")
        except Error:
            if not self._response or self._response.ok:  # An error with no body is an answer.
                raise
        if self._response and self._response.ok:
            await self._wait(page)
        if (response := self._response) and not response.ok:
            wait = response.headers.get("retry-after", "")
            return Rendered(url=response.url, status=response.status, retry_after=wait)
        if not is_web_url(page.url):
            return Rendered(error="The page left for an address that could not be loaded.")
        return Rendered(await self._still_html(page), page.url)

    def why_too_slow(self) -> str:
        order, seconds = self._order, f"{self._order.deadline:g} s"
        if not (self._is_waiting and self._response):
            return f"The page did not finish loading in {seconds}."
        return (
            f"Nothing matched --monitor-wait {order.required!r} in {seconds}. Check the page and "
            f"the selector.{redirect_note(order.url, self._response.url)}"
        )

    def _hear(self, page: Page, response: Response) -> None:
        if response.request.is_navigation_request() and response.frame is page.main_frame:
            self._response = response

    async def _wait(self, page: Page) -> None:
        order = self._order
        if order.required:
            self._is_waiting = True
            await page.wait_for_selector(f"css={order.required}", state="attached")
            self._is_waiting = False
            return
        with suppress(GaveUp):
            await page.wait_for_load_state("networkidle", timeout=_NETWORK_IDLE)
        if order.hoped_for:
            with suppress(Error):
                selector = f"css={order.hoped_for}"
                await page.wait_for_selector(selector, state="attached", timeout=_HOPE)

    async def _still_html(self, page: Page) -> bytes | None:
        """A list that is being drawn would look like one that has lost its end."""
        before, limit = None, self._order.limit
        for _ in range(_STILL_TRIES):
            if await page.evaluate("document.documentElement.outerHTML.length") > limit:
                return None
            if (html := (await page.content()).encode(errors="replace")) == before:
                break
            before = html
            await asyncio.sleep(_STILL_FOR)
        return html if len(html) <= limit else None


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


def _proxy(url: str | None) -> ProxySettings | None:
    if not url:
        return None
    parts = urlsplit(url)
    settings = ProxySettings(server=f"{parts.scheme.removesuffix('h')}://{host_of(url)}")
    if parts.username:
        settings["username"] = unquote(parts.username)
        settings["password"] = unquote(parts.password or "")
    return settings


def _for_browser(cookie: Cookie) -> Any:
    fields = {name: getattr(cookie, name) for name in ("name", "value", "domain", "path", "secure")}
    return fields | {"expires": min(cookie.expires or -1, 2**37)}


async def _cookies_of(context: BrowserContext, order: Order) -> list[Cookie]:
    """Chromium shortens long lives, so a cookie with its old value is the old cookie."""
    sent = {(*cookie.key, cookie.value): cookie for cookie in order.cookies}
    found = []
    for each in await context.cookies():
        names = (each["domain"], each["path"], each["name"], each["value"])
        expires = int(each["expires"]) if each["expires"] > 0 else None
        old = sent.get(names)
        is_longer = old and old.expires and (expires or 0) > old.expires
        found.append(old if old and not is_longer else Cookie(*names, each["secure"], expires))
    return found


def _failed(error: Error) -> Rendered:
    cause = error.message.splitlines()[0].split(": ", 1)[-1].split(" at http")[0]
    return Rendered(error=f"The browser could not load the page: {cause[:300]}")
