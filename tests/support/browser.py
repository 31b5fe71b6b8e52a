"""A real Chromium, signed in to a real gateway's panel. It uses Playwright's async API, because
the sync one leaves a loop running that breaks later async tests in the same process.
"""

import os
import shutil
from contextlib import asynccontextmanager

import pytest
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


@asynccontextmanager
async def chromium(*more_flags):
    names = [os.environ.get("CHROMIUM") or "chromium", "chromium-browser"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        give_up = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        give_up("The panel's tests need `chromium` on PATH, or its path in $CHROMIUM.")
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
        is_call = any(path in message.location["url"] for path in ("/api/", "/signin"))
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

    async def press(self, label, within=None):
        await (within or self.page).get_by_role("button", name=label, exact=True).click()

    async def fill(self, label, text):
        await self.page.get_by_label(label, exact=True).fill(text)

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")
