"""A real Chromium, signed in to a real gateway's panel. It uses Playwright's async API, because
the sync one leaves a loop running that breaks later async tests in the same process.
"""

import asyncio
import itertools
import os
import shutil
from contextlib import asynccontextmanager

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import async_playwright, expect

# So that it contacts nothing but the gateway.
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
_PATIENCE = 20_000
PHONE = {"width": 360, "height": 740}
ADDRESS, WISH = "Address of a page, a feed or an API", "What you want to hear about"
MARKUP = '<img src=x onerror="window.pwned=1"><script>window.pwned=1</script>'


def create(gateway, name="job", schedule="manual", **fields):
    return gateway.post("/api/crons/create", name=name, schedule=schedule, **fields)["job"]


def run(gateway, job="job"):
    started = gateway.post("/api/crons/run", job_id=job)["run"]
    return gateway.get("/api/crons/wait", run_id=started["id"])["run"]


def show(gateway, job="job"):
    return gateway.get("/api/crons/show", job_id=job)["job"]


async def look_at(panel, url, wish=""):
    await panel.fill(ADDRESS, url)
    await panel.fill(WISH, wish)
    await panel.page.keyboard.press("Enter")
    await expect(panel.card("3. Check it")).to_contain_text("Written by")


def need_chromium():
    names = [os.environ.get("CHROMIUM") or "chromium", "chromium-browser"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        give_up = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        give_up("Tests with a browser need `chromium` on PATH, or its path in $CHROMIUM.")
    return program


@asynccontextmanager
async def chromium(*more_flags):
    program = need_chromium()
    # Drawing through an emulated GPU costs more than all the rest of a test.
    flags = [*_FLAGS, "--disable-gpu", "--disable-software-rasterizer", *more_flags]
    expect.set_options(timeout=_PATIENCE)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        await browser.close()


class Panel:
    """`problems` has script errors and policy violations; `requests` has every URL asked for."""

    def __init__(self, page, link):
        self.page, self.link, self.root = page, link, link.partition("/signin")[0]
        self.problems, self.requests = [], []
        page.set_default_timeout(_PATIENCE)
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", self._hear)
        page.on("request", lambda request: self.requests.append(request.url))

    def _hear(self, message):
        # Chromium logs each refused or failed call, which the panel itself handles and shows.
        is_call = any(path in message.location["url"] for path in ("/api/", "/signin", "/healthz"))
        is_expected = "Failed to load resource" in message.text and (
            is_call or "401" in message.text
        )
        if message.type == "error" and not is_expected:
            self.problems.append(message.text)

    async def open(self, view="/"):
        if not self.page.url.startswith(self.root):
            await self.page.goto(f"{self.link}#{view}")
        else:
            await self.page.goto(f"{self.root}/#{view}")
        await expect(self.page.locator("#health")).to_have_text("Gateway healthy")

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    async def settle(self):
        """A busy button ignores a press, and a preview that comes in mid-click moves it."""
        await expect(self.page.locator("[aria-busy]")).to_have_count(0)

    async def stop_timers(self):
        """After `page.clock.install()`. The time given must not have passed when it arrives."""
        now = await self.page.evaluate("Date.now() / 1000")
        await self.page.clock.set_fixed_time(now)
        await self.page.clock.pause_at(now)

    @asynccontextmanager
    async def holding(self, path):
        """Holds back the answer to the next such call until the block ends, and lets the page
        take it in. The function that it gives waits until the gateway has answered.
        """
        calls, held = itertools.count(), asyncio.get_running_loop().create_future()

        async def hold(route):
            if next(calls):
                await route.fallback()
            else:
                held.set_result((route, await route.fetch()))

        await self.page.route(f"**/api/{path}", hold)
        yield lambda: asyncio.wait_for(held, _PATIENCE / 1000)
        route, response = held.result()
        async with self.page.expect_event("requestfinished", lambda each: each == route.request):
            await route.fulfill(response=response)
        await self.page.evaluate("fetch('api/gateway/status').then((answer) => answer.text())")

    async def press(self, label, within=None):
        await self.settle()
        await (within or self.page).get_by_role("button", name=label, exact=True).click()

    async def fill(self, label, text):
        await self.page.get_by_label(label, exact=True).fill(text)

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    async def expect_refusal(self, label, text):
        control = self.page.get_by_label(label, exact=True)
        await expect(control.locator("..").get_by_role("alert")).to_contain_text(text)
        await expect(control).to_be_focused()
        await expect(control).to_be_in_viewport()

    async def tab_to(self, target):
        """Reaches it as someone with no pointer would."""
        await expect(target).to_be_visible()
        await self.settle()
        for _ in range(150):
            if await target.evaluate("element => element === document.activeElement"):
                return
            await self.page.keyboard.press("Tab")
        pytest.fail(f"Tab never reached {target}")

    async def check_access(self):
        """Wide and light, then narrow and dark: it fits, and axe-core finds nothing serious."""
        page, size = self.page, self.page.viewport_size
        await self.settle()
        for viewport, scheme in ((size, "light"), (PHONE, "dark")):
            await page.set_viewport_size(viewport)
            await page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            assert await page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
            # A watched page's frame runs no scripts, axe-core's included.
            options = {"resultTypes": ["violations"], "iframes": False, "preload": False}
            found = (await Axe().run(page, options=options)).response["violations"]
            assert [
                (each["id"], node["html"], node["failureSummary"])
                for each in found
                for node in each["nodes"]
                if each["impact"] in ("serious", "critical")
            ] == []
        await page.set_viewport_size(size)
