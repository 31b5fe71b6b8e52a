"""An answer that comes after the reader has moved on, in Chromium. Each test holds one back."""

import pytest
from playwright.async_api import expect

from tests.support.browser import ADDRESS, create, look_at, run

pytestmark = pytest.mark.asyncio(loop_scope="session")

SHOP = "<ul><li>Kettle</li><li>Toaster</li><li>Pan</li></ul>"
SIZES = [{"id": 1, "size": 2}, {"id": 2, "size": 3}]
# As on a busy machine, a timer runs between a change of address and its event.
DELAY_NAVIGATION = """addEventListener("hashchange", (event) => {
  event.stopImmediatePropagation();
  window.goOn = () => dispatchEvent(new HashChangeEvent("hashchange", event));
}, {once: true})"""


async def go_to_news(panel):
    await panel.page.get_by_role("link", name="News").click()
    await expect(panel.page.get_by_role("heading", level=1)).to_have_text("News")


async def test_a_preview_that_is_due_once_the_watch_is_saved(panel, gateway, site):
    page, site.body = panel.page, SIZES
    await page.add_init_script(DELAY_NAVIGATION)
    await page.clock.install()
    await panel.open("/watch")
    await look_at(panel, site.url)
    await panel.stop_timers()
    await panel.fill("Name", "job")
    await page.locator("form.stack").evaluate("form => form.requestSubmit()")
    await page.wait_for_url("**/#/jobs/*")
    await page.clock.run_for(1000)
    await page.clock.resume()
    await page.evaluate("goOn()")
    await expect(page.get_by_role("heading", level=1)).to_have_text("job")
    assert await page.evaluate("sessionStorage.getItem('watch')") is None


async def test_a_part_that_was_pointed_at_before_saving_starts_no_draft(panel, gateway, site):
    page, site.body = panel.page, SHOP
    await panel.open("/watch")
    await look_at(panel, site.url)
    await page.get_by_text("Or point at a part of the page").click()
    async with panel.holding("panel/watch/point") as asked:
        await page.frame_locator("iframe").get_by_text("Pan").click()
        await asked()
        await panel.press("Start watching")
        await expect(panel.card("Runs")).to_be_visible()
    assert await page.evaluate("sessionStorage.getItem('watch')") is None


async def test_a_look_that_was_given_up_does_not_replace_the_next(panel, gateway, site):
    site.body = SHOP
    await panel.open("/watch")
    async with panel.holding("panel/watch/look") as asked:
        await panel.fill(ADDRESS, f"{site.url}/old")
        await panel.press("Look at it")
        await asked()
        await go_to_news(panel)
        await panel.page.go_back()
        await look_at(panel, f"{site.url}/new")
    await panel.press("Start watching")
    await expect(panel.card("Settings")).to_contain_text(f"{site.url}/new")


async def test_a_preview_does_not_wipe_what_saving_was_refused_for(panel, gateway, site):
    page, site.body = panel.page, SIZES
    await panel.open("/watch")
    await look_at(panel, site.url)
    async with panel.holding("panel/watch/preview") as asked:
        await panel.press("Add a condition")
        await asked()
        await page.locator("form.stack").evaluate("form => form.requestSubmit()")
        await panel.expect_refusal("Value", "Give a value")
    await panel.expect_refusal("Value", "Give a value")


@pytest.mark.parametrize(
    ("view", "button", "path"),
    [
        ("/jobs/job", "Duplicate", "crons/duplicate"),
        ("/jobs/job", "Delete", "panel/removal?*"),
        ("/jobs/job/edit", "Save", "panel/save"),
    ],
)
async def test_a_reader_who_has_left_is_not_called_back(panel, gateway, view, button, path):
    create(gateway, message="Hello.")
    await panel.open(view)
    async with panel.holding(path) as asked:
        await panel.press(button)
        await asked()
        await go_to_news(panel)
    assert panel.page.url.endswith("#/news") and await panel.dialog.count() == 0


async def test_a_refusal_is_still_told_when_its_form_has_gone(panel, gateway):
    await panel.open("/new")
    await panel.fill("Schedule", "now and then")
    async with panel.holding("panel/save") as asked:
        await panel.press("Create job")
        await asked()
        await go_to_news(panel)
    await expect(panel.page.locator(".toast")).to_contain_text("now and then")


@pytest.mark.parametrize("view", ["/jobs/job", "/jobs/job/edit"])
async def test_a_view_that_was_left_while_it_loaded_does_nothing(panel, gateway, view):
    create(gateway, monitor_script=gateway.script("page.sh", ""), prompt="Go.")
    await panel.open("/news")
    async with panel.holding("panel/job?*") as asked:
        await panel.open(view)
        await asked()
        await go_to_news(panel)
    assert await panel.page.title() == "News · wakegate"
    assert not any("/noise" in url for url in panel.requests)


async def test_an_old_count_of_unread_news_does_not_replace_a_newer_one(panel, gateway):
    create(gateway, message="Hello.")
    run(gateway)
    async with panel.holding("panel/unread?*") as asked:
        await panel.open("/news")
        await asked()
        await panel.press("Mark read")
        await expect(panel.page.get_by_role("button", name="Mark unread")).to_be_visible()
    await expect(panel.page.locator("#unread")).to_be_empty()
