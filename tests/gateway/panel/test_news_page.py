"""The news page in Chromium."""

import pytest
from playwright.async_api import expect

from tests.support.browser import MARKUP, create, run

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_reading_searching_and_subscribing_by_keyboard(panel, gateway, llm):
    page, llm.answer = panel.page, "**Two** orders."
    messages, unread = page.locator(".message"), page.locator("#unread")
    create(gateway, "orders", prompt="Count.")
    create(gateway, "broken", script=gateway.script("b.sh", "exit 3"), no_agent=True)
    create(gateway, "raw", script=gateway.script("r.sh", f"echo '**{MARKUP}**'"), no_agent=True)
    for job in ("orders", "broken"):
        run(gateway, job)
    await panel.open()
    await expect(unread).to_have_text("2")
    await page.get_by_role("link", name="News").click()
    run(gateway, "raw")
    await expect(messages.get_by_role("heading")).to_have_text(["raw", "broken", "orders"])
    await expect(messages.first.locator("pre")).to_have_text(f"**{MARKUP}**")
    await expect(messages.locator("strong")).to_have_text(["Two"])
    await panel.check_access()

    await expect(unread).to_have_text("3")
    await panel.tab_to(messages.first.get_by_role("button", name="Mark read"))
    await page.keyboard.press("Enter")
    await expect(unread).to_have_text("2")
    await page.keyboard.press("/")
    await page.keyboard.type("two ORDERS")
    await page.wait_for_url("**?q=two+ORDERS")
    await expect(messages).to_have_count(1)
    await panel.tab_to(messages.get_by_role("link", name="Open the run"))
    await page.keyboard.press("Enter")
    await expect(page.locator(".run[open]")).to_contain_text("Two orders")
    await page.go_back()
    await expect(page.get_by_role("searchbox")).to_have_value("two ORDERS")
    await expect(unread).to_have_text("1")
    await page.get_by_role("searchbox").fill("")
    await panel.press("Mark all read")
    await expect(unread).to_be_empty()

    await panel.press("Feed")
    await panel.press("Make an address")
    address = await page.get_by_label("Feed address").input_value()
    assert (await (await page.request.get(address)).text()).count("<entry>") == 3
    await panel.press("Close")
    await panel.press("Feed")
    await expect(panel.dialog).to_contain_text("The feed is on")
    assert address.partition("=")[2] not in await page.content()
