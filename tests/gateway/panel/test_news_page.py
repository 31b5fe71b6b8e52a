"""The news page in Chromium."""

import pytest
from playwright.async_api import expect

from tests.support.browser import MARKUP, Panel, create, run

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


async def test_only_what_is_shown_is_marked_and_pages_turn_both_ways(panel, gateway):
    page, messages = panel.page, panel.page.locator(".message")
    for name, times in (("pears", 2), ("apples", 26)):
        create(gateway, name, message=name)
        for _ in range(times):
            run(gateway, name)
    await panel.open("/news")
    await panel.press("Older")
    await expect(messages).to_have_count(3)
    await panel.press("Newer")
    await expect(messages).to_have_count(25)
    await page.get_by_role("searchbox").fill("pears")
    await expect(messages).to_have_count(2)
    await panel.press("Mark these read")
    await expect(page.locator("#unread")).to_have_text("26")
    await page.get_by_role("searchbox").fill("")
    await panel.press("Mark all read")
    await panel.press("Unread 0")
    await expect(page.locator(".empty")).to_have_text("Nothing is unread")


async def test_two_panels_agree_and_nothing_is_ended_without_a_question(panel, gateway):
    create(gateway, message="Hello.")
    run(gateway)
    other = Panel(await panel.page.context.new_page(), panel.link)
    for each in (panel, other):
        await each.open("/news")
    await panel.press("Mark read")
    await expect(other.page.get_by_role("button", name="Mark unread")).to_be_visible()
    await expect(other.page.locator("#unread")).to_be_empty()

    for each in (other, panel):
        await each.press("Feed")
    await panel.press("Make an address")
    address = await panel.page.get_by_label("Feed address").input_value()
    await expect(other.dialog).to_contain_text("The feed is on")
    await panel.press("Close")
    await panel.tab_to(panel.page.get_by_role("button", name="Feed"))
    for _ in range(2):
        await panel.page.keyboard.press("Enter")
    await expect(panel.dialog.last).to_contain_text("Replace the address?")
    await panel.page.keyboard.press("Enter")
    await expect(panel.dialog).to_have_count(1)
    assert (await panel.page.request.get(address)).ok

    await other.open("/")
    gateway.configure(channels={"ops": {"kind": "webhook", "url": "http://127.0.0.1:1/"}})
    gateway.post("/api/gateway/reload")
    await expect(other.page.get_by_role("button", name="Channel ops")).to_be_visible()
    await other.press("Sign out")
    await expect(panel.page.locator("#health")).to_have_text("Signed out")
    assert other.problems == []
