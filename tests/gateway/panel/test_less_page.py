"""Less like this in Chromium: from News, a job's changes and a run."""

import sqlite3
from contextlib import closing

import pytest
from playwright.async_api import expect

from tests.gateway.panel.test_items_page import product, watch
from tests.support.browser import MARKUP, create, run, show

pytestmark = pytest.mark.asyncio(loop_scope="session")


def unwanted(gateway):
    query = "SELECT count(*) FROM runs WHERE instr(record, 'is_unwanted')"
    with closing(sqlite3.connect(gateway.home.database)) as db:
        return db.execute(query).fetchone()[0]


def shop(views, price="$120.00"):
    return [product(1, views=views, name=MARKUP), product(2, price=price)]


async def test_a_report_in_news_is_previewed_muted_and_unmuted(panel, gateway, site):
    page, dialog = panel.page, panel.dialog
    watch(gateway, site, shop(0), shop(1), shop(1, "$99.00"), shop(2, "$99.00"))
    await panel.open("/news")
    await panel.press("Less like this", page.locator(".message").first)
    await expect(dialog.get_by_role("radio")).to_have_count(4)
    await dialog.get_by_label("Changed items").check()
    await expect(dialog).to_contain_text("That is everything")
    await dialog.get_by_label("Changes of views").check()
    await expect(dialog).to_contain_text("hidden 2 of 3 changes, and saved 2 of 3 wakes")
    await expect(dialog.locator(".change")).to_contain_text(["1 → 2", MARKUP])
    await panel.check_access()
    await panel.press("Cancel")
    assert (show(gateway)["mute"], unwanted(gateway)) == ([], 0)

    await panel.press("Less like this", page.locator(".message").first)
    await dialog.get_by_label("Changes of views").check()
    await panel.press("Apply")
    await expect(dialog).to_be_hidden()
    assert (show(gateway)["mute"], unwanted(gateway)) == (["field:views"], 1)
    await panel.press("Undo")
    await expect(page.locator("#toasts")).to_contain_text("Unmuted")
    assert show(gateway)["mute"] == []


async def test_one_change_is_muted_and_leaves_its_report_wanted(panel, gateway, site):
    watch(gateway, site, shop(0), shop(1, "$99.00"))
    await panel.open("/jobs/job")
    await panel.press("Less like this: Thing 2")
    await expect(panel.dialog.locator("label")).to_contain_text(
        ["Changes of price", "Thing 2", "Changed items"]
    )
    await expect(panel.dialog.get_by_role("radio")).to_have_count(3)
    await panel.dialog.get_by_label("Thing 2").check()
    await panel.press("Apply")
    await expect(panel.card("What it hides")).to_contain_text("MutedThing 2")
    site.body = shop(1, "$80.00")
    assert (run(gateway)["outcome"], unwanted(gateway)) == ("no_change", 0)


async def test_a_run_warns_of_muting_the_wish_and_can_be_only_marked(panel, gateway, site):
    watch(gateway, site, shop(0), shop(0, "$99.00"), when="price < 100")
    await panel.open("/jobs/job")
    await expect(panel.card("Last output").get_by_role("button")).to_have_text(["Less like this"])
    await panel.page.locator(".run > summary").first.click()
    await panel.press("Less like this", panel.card("Runs"))
    await panel.dialog.get_by_label("New items").check()
    await expect(panel.dialog).to_contain_text("This is what the job watches for: price < 100")
    await panel.dialog.get_by_label("Only mark it as unwanted").check()
    await panel.press("Apply")
    await expect(panel.dialog).to_be_hidden()
    assert (show(gateway)["mute"], unwanted(gateway)) == ([], 1)


async def test_a_report_with_no_items_has_nothing_to_mute(panel, gateway):
    create(gateway, message="Hello")
    run(gateway)
    await panel.open("/news")
    await expect(panel.page.locator(".message button")).to_have_text(["Mark read"])
