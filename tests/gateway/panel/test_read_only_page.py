"""A read-only link in Chromium, from the command that makes it to the one that revokes it."""

import pytest
from playwright.async_api import expect

from tests.gateway.panel.test_items_page import product, watch

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_a_second_person_reads_news_and_items_until_it_is_revoked(panel, gateway, site):
    page, refused = panel.page, []
    page.on("response", lambda answer: answer.status == 403 and refused.append(answer.url))
    watch(gateway, site, *([product(1, price=p), product(2)] for p in ("$35", "$31")))
    panel.link = gateway.json("panel", "--read-only")["url"]
    await panel.open()
    await expect(page.get_by_role("link", name="New watch")).to_be_hidden()
    await page.get_by_role("link", name="job", exact=True).click()
    await expect(panel.card("Changes")).to_contain_text("$35 → $31")
    await expect(page.get_by_text("Less like this")).to_have_count(0)
    await panel.check_access()
    await panel.press("Thing 1", panel.card("Items"))
    await expect(panel.dialog.get_by_role("img")).to_have_accessible_name(
        "price went from $35 to $31"
    )
    await expect(panel.dialog.get_by_role("button")).to_have_text(["Close"])
    await panel.press("Close")
    await page.get_by_role("link", name="Its reports").click()
    await expect(page.locator(".message")).to_contain_text(["$35 → $31"])
    await expect(page.locator("main").get_by_role("button")).to_have_text(["Show all"])
    await panel.check_access()
    assert refused == []

    gateway.json("panel", "--revoke")
    await expect(page.locator("#health")).to_have_text("Signed out")
    assert (await page.request.get(panel.link)).status == 401
    assert gateway.json("panel", "--read-only")["url"] != panel.link
