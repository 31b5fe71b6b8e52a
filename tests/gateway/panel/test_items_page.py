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
    await expect(chart).to_have_accessible_name("price went from $1,200.00 to $950.00; limit 1,000")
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
    await expect(hidden).to_contain_text("MutedChanges of views")
    assert look(2) == "no_change"
    await expect(hidden).to_contain_text(
        re.compile("Hidden in 7 days.*1 change of viewshidden by a mute")
    )
    await panel.press("Hidden", panel.card("Changes"))
    await expect(panel.card("Changes")).to_contain_text("1 → 2")
    await panel.press("Unmute changes of views", hidden.locator("[data-key=Muted]"))
    await expect(hidden).to_contain_text("1 change of viewsno longer hidden")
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


async def test_a_chart_has_gaps_and_no_false_now(panel, gateway, site):
    def shop(price):
        return [product(1, sku=1015, price=price), product(2)]

    watch(gateway, site, *map(shop, ("$1,249.50", "$31", None, "$19", "Sold out")))
    await panel.open("/jobs/job")
    await panel.press("Thing 1", panel.card("Items"))
    chart = panel.dialog.get_by_role("img")
    await expect(chart).to_have_accessible_name("price went from $1,249.50 to $19")
    await expect(panel.dialog.locator(".axis strong")).to_have_text("now Sold out")
    assert (await chart.locator("path").get_attribute("d")).count("M") == 2
    site.body = [product(2), product(3)]
    run(gateway)
    await expect(panel.dialog.locator(".axis strong")).to_have_text("gone")


async def test_real_changes_lead_an_items_history_and_its_chart(panel, gateway, site):
    prices = ["$10", "$12", *["$11"] * 23]
    looks = ([product(1, price=p, views=n), product(2)] for n, p in enumerate(prices))
    watch(gateway, site, *looks, mute=["field:views"])
    await panel.open("/jobs/job")
    await panel.press("Thing 1", panel.card("Items"))
    changes = panel.dialog.locator(".change")
    await expect(changes).to_contain_text(["$12 → $11", "$10 → $12", "23 → 24"])
    await expect(panel.dialog.get_by_label("Chart of")).to_have_value("price")
    await panel.press("Next", panel.dialog)
    await expect(changes).to_have_count(4)


async def test_a_search_ignores_accents_survives_a_reload_and_hints_at_gone(panel, gateway, site):
    page, items = panel.page, panel.card("Items")
    dishes = [product(1, name="Crème Brûlée"), product(2, name="Zürich"), product(3)]
    watch(gateway, site, dishes, dishes[::2])
    await panel.open("/jobs/job")
    await items.get_by_role("searchbox").fill("creme brulee")
    await page.wait_for_url("**q=creme+brulee")
    await page.reload()
    await expect(items.locator("tbody button")).to_have_text(["Crème Brûlée"])
    await items.get_by_role("searchbox").fill("zurich")
    await expect(items).to_contain_text("There is a match under Gone")


async def test_a_mute_that_hides_the_wish_is_asked_about_and_is_no_tick(panel, gateway, site):
    hidden = panel.card("What it hides")
    looks = ([product(1, price=price), product(2)] for price in (120, 90))
    watch(gateway, site, *looks, when="price < 100", mute=["item:2"])
    await panel.open("/jobs/job")
    await expect(hidden).to_contain_text(re.compile("1 new match.*MutedThing 2"))
    await panel.press("Mute new matches")
    await expect(panel.dialog).to_contain_text("watches for: price < 100")
    assert show(gateway)["mute"] == ["item:2"]
    await panel.press("Mute", panel.dialog)
    await expect(hidden).to_contain_text("Unmute")
    await expect(panel.dialog).to_have_count(0)
    job = show(gateway)
    assert (job["mute"], len(job["recent"])) == (["item:2", "kind:added"], 2)


async def test_each_hidden_field_keeps_its_button_when_one_is_reported(panel, gateway, site):
    watch(gateway, site, [product(1)], [product(1, price="$5", views=1)], monitor_on="added")
    await panel.open("/jobs/job")
    await panel.press("Report changes of price")
    await expect(panel.card("What it hides")).to_contain_text("priceno longer hidden")
    await panel.press("Report changes of views")
    await expect(panel.card("What it hides")).to_contain_text("viewsno longer hidden")
    assert show(gateway)["monitor_watch"] == ["price", "views"]


async def test_a_text_watch_says_what_its_filters_leave_out(panel, gateway, site):
    create(gateway, monitor_url=site.url, monitor_ignore=["visitors: .*"], provider="relay")
    await panel.open("/jobs/job")
    await expect(panel.card("What it hides")).to_contain_text("visitors: .*")


async def test_a_long_text_and_a_list_show_only_what_changed(panel, gateway, site):
    terms = " ".join(f"Clause {number} binds both parties." for number in range(200))
    tags = [f"tag{number}" for number in range(200)]
    after = product(1, terms=terms.replace("150 binds", "150 frees"), tags=[*tags, "urgent"])
    watch(gateway, site, [product(1, terms=terms, tags=tags)], [after])
    await panel.open("/jobs/job")
    change = panel.card("Changes").locator(".change")
    await expect(change.locator("ins")).to_have_text(["frees", "urgent"])
    await expect(change.locator("del")).to_have_text(["binds"])
    assert len(await change.inner_text()) < 500
