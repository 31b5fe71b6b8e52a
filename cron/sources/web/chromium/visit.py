"""Loading one page in the browser helper, and knowing when it has finished."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace
from playwright.async_api import Browser, BrowserContext, Error, Page, ProxySettings
from playwright.async_api import TimeoutError as GaveUp
from selectolax.lexbor import LexborHTMLParser

from cron.sources.web.chromium.actions import StepFailed
from cron.sources.web.chromium.dom import page_html
from cron.sources.web.chromium.memory import MemoryGuard
from cron.sources.web.chromium.picture import masked_picture
from cron.sources.web.chromium.tab import Tab
from cron.sources.web.chromium.walk import Walk
from cron.sources.web.chromium.wire import Order, Rendered
from cron.sources.web.cookie_file import Cookie
from cron.support.http.network import NO_PROXY
from cron.support.units import MIB
from cron.support.urls import host_of, is_web_url, redirect_note, without_login

# Milliseconds. A page that polls never falls idle, and one with a clock never holds still.
_HOPE, _NETWORK_IDLE = 10_000, 10_000
_STILL_FOR, _STILL_TRIES = 0.5, 6
_TIDYING = 10.0
# Pixels. A picture of an endless page would fill the memory.
_TALLEST = 16_000
_TYPED_AS_DOTS = "input, textarea { -webkit-text-security: disc !important }"


async def load_page(browser: Browser, order: Order, guard: MemoryGuard) -> Rendered:
    """Raises only if the browser itself is broken."""
    context = await browser.new_context(
        accept_downloads=False,
        service_workers="block",
        proxy=_proxy(order.proxy),
        storage_state=order.session.storage if order.session else None,
    )
    try:
        for cookie in order.cookies:
            with suppress(Error):  # One that Chromium refuses should not cost the others.
                await context.add_cookies([_for_browser(cookie)])
        with guard.page(order.max_memory):
            return await _Visit(await Tab.open(context, order), order, guard).result()
    finally:
        with suppress(Error):
            await context.close()


class _Visit:
    def __init__(self, tab: Tab, order: Order, guard: MemoryGuard) -> None:
        self._tab, self._order, self._guard, self._kills = tab, order, guard, guard.kills
        self._walk, self._is_waiting, self._has_crashed = Walk(tab, order), False, False

    async def result(self) -> Rendered:
        order, walk, page = self._order, self._walk, self._tab.page
        result = await self._outcome()
        is_read = result.status < 300 and not result.error
        result = replace(result, sign_in="" if is_read else walk.sign_in)
        with suppress(Error, StepFailed, TimeoutError):
            async with asyncio.timeout(_TIDYING):
                result = replace(result, cookies=await _cookies_of(page.context, order))
                if walk.session:
                    storage = await page.context.storage_state()
                    result = replace(result, session=replace(walk.session, storage=storage))
                if order.steps and result.error and not self._has_crashed:
                    shoot = partial(page.screenshot, style=_TYPED_AS_DOTS)
                    result = replace(result, screenshot=await masked_picture(page, order, shoot))
        return result

    async def _outcome(self) -> Rendered:
        def on_crash(_: Page) -> None:
            self._has_crashed = True
            with suppress(RuntimeError):  # It is over already.
                deadline.reschedule(0)

        try:
            async with asyncio.timeout(self._order.deadline) as deadline:
                self._tab.page.on("crash", on_crash)
                result = await self._make()
        except TimeoutError:
            result = Rendered(error=self._why_too_slow())
        except StepFailed as failure:
            result = Rendered(error=str(failure), may_pass=failure.may_pass)
        except Error as error:
            self._has_crashed |= "crashed" in error.message
            result = _failed(error)
        if self._has_crashed and self._guard.kills > self._kills:
            return Rendered(
                error=f"The page took more than {self._order.max_memory // MIB} MiB of memory. "
                "Watch a lighter page, or raise max_memory_mb under [browser] in config.toml.",
                may_pass=False,
            )
        return Rendered(error="The page crashed the browser.") if self._has_crashed else result

    async def _make(self) -> Rendered:
        order, tab = self._order, self._tab
        await tab.load(without_login(order.url))
        # A form to sign in may come with a refusal's status.
        if order.steps and (tab.status < 300 or tab.status in (401, 403)):
            await self._walk.take_all()
        if tab.status < 300:
            await self._wait(tab.page)
        if (response := tab.response) and not response.ok:
            wait = response.headers.get("retry-after", "")
            return Rendered(url=response.url, status=response.status, retry_after=wait)
        if not is_web_url(tab.page.url):
            return Rendered(error="The page left for an address that could not be loaded.")
        return Rendered(await self._still_body(tab.page), tab.page.url)

    def _why_too_slow(self) -> str:
        order, seconds = self._order, f"{self._order.deadline:g} s"
        if not (self._is_waiting and self._tab.response):
            return f"The page did not finish loading in {seconds}."
        return (
            f"Nothing matched --monitor-wait {order.required!r} in {seconds}. Check the page and "
            f"the selector.{redirect_note(order.url, self._tab.response.url)}"
        )

    async def _wait(self, page: Page) -> None:
        order = self._order
        if order.required:
            self._is_waiting = True
            await self._until_there(order.required)
            self._is_waiting = False
            return
        with suppress(GaveUp):
            await page.wait_for_load_state("networkidle", timeout=_NETWORK_IDLE)
        if order.hoped_for:
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(_HOPE / 1000):
                    await self._until_there(order.hoped_for)

    async def _until_there(self, selector: str) -> None:
        """What will be read has more than the browser's own selectors reach."""
        while not await self._tab.find(f"css={selector}", 1, is_seen=False):
            with suppress(Error):  # The page may be on its way to another.
                html = await self._body(self._tab.page, None)
                if html is None or LexborHTMLParser(html).css_first(selector):
                    return

    async def _still_body(self, page: Page) -> bytes | None:
        """A list that is being drawn would look like one that has lost its end."""
        before = None
        for _ in range(_STILL_TRIES):
            if (body := await self._body(page, self._order.picture)) in (before, None):
                break
            before = body
            await asyncio.sleep(_STILL_FOR)
        return body

    async def _body(self, page: Page, picture: str | None) -> bytes | None:
        limit = self._order.limit
        if picture is not None:
            body = await self._picture(page, picture)
        elif await page.evaluate("document.documentElement.outerHTML.length") > limit:
            return None
        else:
            body = (await page_html(page)).encode(errors="replace")
        return body if len(body) <= limit else None

    async def _picture(self, page: Page, selector: str) -> bytes:
        with suppress(GaveUp):
            await page.wait_for_load_state("load", timeout=_NETWORK_IDLE)
        if not selector:
            clip: Any = {"x": 0, "y": 0, "width": _TALLEST, "height": _TALLEST}
            shoot = partial(page.screenshot, full_page=True, clip=clip, animations="disabled")
        elif element := await self._tab.find(f"css={selector}", self._order.patience):
            shoot = partial(element.screenshot, animations="disabled")
        else:
            raise StepFailed(f"Nothing that can be seen matches {selector!r}. Check the selector.")
        return await masked_picture(page, self._order, shoot)


def _proxy(url: str | None) -> ProxySettings | None:
    if not url:
        return None
    if url == NO_PROXY:  # With none at all, Chromium would take the environment's.
        return ProxySettings(server="http://127.0.0.1:9", bypass="*")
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
