"""Tags and selections in Chromium."""

import pytest
from playwright.async_api import expect

from tests.support.browser import create, run

pytestmark = pytest.mark.asyncio(loop_scope="session")


def jobs(gateway):
    return {job["name"]: job for job in gateway.get("/api/crons")["jobs"]}


async def test_a_selection_touches_the_jobs_that_it_counted_and_no_others(panel, gateway):
    page, bar = panel.page, panel.page.get_by_role("group", name="Selection")
    for number in range(27):
        create(gateway, f"shop {number:02}", message="Hello.", tags=["shops"])
    create(gateway, "other", message="Hello.")
    run(gateway, "shop 00")
    await panel.open()
    await page.get_by_label("Select other").check()
    await page.get_by_label("Tag", exact=True).select_option("shops")
    await expect(page.get_by_label("Select other")).to_have_count(0)
    await page.get_by_label("Select shop 01").check()
    await panel.press("Pause", bar)
    await expect(panel.dialog).to_contain_text("Pause 1 job?shop 01")
    await panel.press("Pause", panel.dialog)
    await expect(page.get_by_label("Select shop 01")).to_have_count(0)
    assert [name for name, job in jobs(gateway).items() if job["paused"]] == ["shop 01"]

    await page.get_by_label("Select this page").check()
    await panel.press("Select all 27")
    await panel.check_access()
    await panel.press("Delete", bar)
    await expect(panel.dialog).to_contain_text("Delete 27 jobs?")
    await expect(panel.dialog).to_contain_text("1 unread message")
    create(gateway, "late", message="Hello.", tags=["shops"])
    await panel.press("Delete", panel.dialog)
    await expect(page.locator(".job .name")).to_have_text(["late"])
    assert sorted(jobs(gateway)) == ["late", "other"]


async def test_a_selection_is_tagged_and_run_and_news_follows_the_tag(panel, gateway):
    page, bar = panel.page, panel.page.get_by_role("group", name="Selection")
    for name in ("bread", "milk"):
        create(gateway, name, message=name)
    run(gateway, "milk")
    await panel.open()
    for verb in ("Tag", "Run"):
        await page.get_by_label("Select bread").check()
        await panel.press(verb, bar)
        if verb == "Tag":
            await panel.fill("Add tags", "Baked Goods, daily")
        await panel.press(verb, panel.dialog)
        await expect(page.get_by_label("Select bread")).not_to_be_checked()
    await expect(page.locator(".job .tag")).to_have_text(["baked goods", "daily"])
    await page.get_by_role("link", name="News").click()
    await expect(page.locator(".message")).to_have_count(2)
    await page.get_by_label("Tag", exact=True).select_option("baked goods")
    await page.reload()
    await expect(page.locator(".message h2")).to_have_text(["bread"])
