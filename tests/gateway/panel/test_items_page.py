"""A job's items in Chromium: their changes, their history and chart, and what is hidden."""

import re

import pytest
from playwright.async_api import expect

from tests.support.browser import MARKUP, create, run, show
from tests.support.judge import judging

pytestmark = pytest.mark.asyncio(loop_scope="session")


def product(number, **more):
    return {"id": number, "name": f"Thing {number}", "price": "$120.00", "views": 0} | more


def watch(gateway, site, *looks, **fields):
    fields = {"monitor_json": "@", "monitor_items": True, "provider": "relay"} | fields
    create(gateway, monitor_url=site.url, **fields)
    for site.body in looks:
        run(gateway)


async def test_news_is_shown_as_items_which_can_be_searched_and_paged(panel, gateway, site):
    page, stock = panel.page, [product(number) for number in range(40)]
    new = product(99, name=MARKUP, url="javascript:window.pwned=1//x", note=MARKUP)
    watch(gateway, site, stock, [new, product(1, price="$99.00"), *stock[2:]])
    await panel.open("/jobs/job")
    changes, items = panel.card("Changes").locator(".change"), panel.card("Items")
    await expect(changes).to_have_count(3)
    for text in (f"Added{MARKUP}", r"ChangedThing 1.*price\$120.00 → \$99.00", "RemovedThing 0"):
        pattern = re.escape(text) if MARKUP in text else text
        await expect(changes.filter(has_text=re.compile(pattern))).to_have_count(1)
    await page.locator(".run > summary").first.click()
    await expect(page.locator(".run .change")).to_have_count(3)
    await expect(page.locator("main :is(img, script, [href^=java])")).to_have_count(0)
    await panel.check_access()

    await panel.press("Next", items)
    await expect(items).to_contain_text("11–20 of 40")
    await items.get_by_role("searchbox").fill("thing 37")
    await expect(items.locator("tbody button")).to_have_text(["Thing 37"])
    await items.get_by_role("searchbox").fill("")
    await panel.press("Gone", items)
    await expect(items.locator("tbody button")).to_have_text(["Thing 0"])


async def test_an_item_has_its_history_and_a_chart_with_the_limit(panel, gateway, site):
    page, prices = panel.page, ("$1,200.00", "$1,100.00", "$950.00")
    watch(
        gateway,
        site,
        *([product(1, price=p), product(2, price="$2,000")] for p in prices),
        when="price < 1000",
    )
    await panel.open("/jobs/job")
    await expect(panel.card("Items").locator(".matching")).to_contain_text(["Thing 1"])
    await panel.tab_to(panel.card("Items").get_by_role("button", name="Thing 1"))
    await page.keyboard.press("Enter")
    chart = panel.dialog.get_by_role("img")
    await expect(chart).to_have_accessible_name("price went from 1,200 to 950; limit 1,000")
    levels = [chart.locator(".level", has_text=text) for text in ("1,200", "1,000", "950")]
    high, limit, low = [(await level.bounding_box())["y"] for level in levels]
    assert (limit - high) / (low - high) == pytest.approx(0.8, abs=0.02)
    await expect(panel.dialog.locator(".change")).to_contain_text(["Now matches", "→ $1,100.00"])
    await panel.check_access()
    await panel.dialog.get_by_label("Chart of").select_option("views")
    await expect(chart).to_have_accessible_name("views went from 0 to 0")
    await panel.press("Mute this item")
    await expect(panel.dialog.get_by_role("button", name="Unmute this item")).to_be_focused()
    assert show(gateway)["mute"] == ["item:1"]


async def test_a_field_whose_name_ends_in_id_is_no_id(panel, gateway, site):
    lots = ([{"id": 1, "name": "Lot", "sellerId": 7, "bid": bid}] for bid in (10, 12))
    watch(gateway, site, *lots)
    await panel.open("/jobs/job")
    await expect(panel.card("Items").get_by_role("img")).to_have_accessible_name(
        "bid went from 10 to 12"
    )


async def test_one_click_mutes_a_kind_of_change_and_one_brings_it_back(panel, gateway, site):
    hidden = panel.card("What it hides")

    def look(views):
        site.body = [product(1, views=views)]
        return run(gateway)["outcome"]

    watch(gateway, site, [product(1), product(2)], monitor_on="added,changed")
    assert look(1) == "ok"
    await panel.open("/jobs/job")
    await panel.press("Mute changes of views")
    await expect(hidden).to_contain_text("field:views")
    assert look(2) == "no_change"
    await expect(hidden).to_contain_text(re.compile("Hidden in 7 days.*1 change of viewsmuted"))
    await panel.press("Hidden", panel.card("Changes"))
    await expect(panel.card("Changes")).to_contain_text("1 → 2")
    await panel.press("Unmute field:views")
    await expect(hidden).not_to_contain_text("field:views")
    await panel.press("Report removed items")
    await expect(panel.card("Settings")).to_contain_text("removed")
    assert look(3) == "ok"


async def test_what_the_judge_hid_is_shown_with_its_reason(panel, gateway, llm):
    llm.answer = judging("outage")
    create(gateway, script=gateway.script("s.sh", "echo a typo"), prompt="Go.", screen_if="urgent")
    run(gateway)
    await panel.open("/jobs/job")
    await expect(panel.card("What it hides")).to_contain_text(
        re.compile("by the judge.*a typo.*lacks it")
    )


async def test_a_single_price_has_its_chart_on_the_jobs_page(panel, gateway, site):
    pages = [f"<p>Now only <b>${price}</b></p>" for price in (120, 110)]
    watch(
        gateway,
        site,
        *pages,
        monitor_json="",
        monitor_items=False,
        monitor_css="p",
        when="number < 100",
    )
    await panel.open("/jobs/job")
    await expect(panel.card("Items").get_by_role("img")).to_have_accessible_name(
        "number went from 120 to 110; limit 100"
    )
