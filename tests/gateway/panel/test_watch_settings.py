"""A new watch in Chromium: what is saved is what is on screen, and it can work."""

import io
import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image
from playwright.async_api import expect

from tests.gateway.panel.test_watch_page import outages, start, without_a_model
from tests.support.browser import ADDRESS, WISH, create, look_at, run, show
from tests.support.channels import free_port
from tests.support.http import LoopbackServer, Response
from tests.support.installed import eventually

pytestmark = pytest.mark.asyncio(loop_scope="session")

RULES, CHECK = "2. Say what counts as news", "3. Check it"
HTML = {"Content-Type": "text/html"}


def lamp(price, stock="In stock", was=""):
    box = f'{was}<span class="price">{price}</span> <span class="stock">{stock}</span>'
    about = "It is made of brass, and gives a warm light. " * 5
    return f'<title>Lamps</title><h1>Brass lamp</h1><div class="buy-box">{box}</div><p>{about}</p>'


def videos(*views, badge=""):
    cards = "".join(
        f'<li><h3><a href="/{n}">Top 5 of week {n}</a></h3><span class="views">{count} views</span>'
        f"{badge * (n == 0)}</li>"
        for n, count in enumerate(views)
    )
    return f'<h1>Videos</h1><ul class="videos">{cards}</ul>'


def field(panel, label):
    return panel.page.get_by_label(label, exact=True)


async def begin(panel, gateway, site, body, wish=""):
    site.body = body
    without_a_model(gateway)
    await panel.open("/watch")
    await look_at(panel, site.url, wish)


async def click_in_page(panel, text, chosen="Only the part"):
    await panel.page.get_by_text("Or point at a part of the page").click()
    await panel.page.frame_locator("iframe").get_by_text(text).click()
    await expect(panel.page.get_by_role("radio", name=chosen)).to_be_checked()


async def add_condition(panel, comparison, value, name=None):
    await panel.press("Add a condition")
    if name:
        await field(panel, "Field").select_option(name)
    await field(panel, "Comparison").select_option(label=comparison)
    await panel.fill("Value", value)


async def test_a_price_that_is_pointed_at_is_watched_alone_under_its_name(panel, gateway, site):
    await begin(panel, gateway, site, lamp("$129.99"))
    await click_in_page(panel, "$129.99")
    await add_condition(panel, "is less than", "$100")
    await panel.press("Start watching")
    await expect(panel.card("Settings")).to_contain_text(".buy-box > .price")
    eventually(lambda: gateway.runs("Brass lamp"))
    site.body = lamp("$85.00", was="<s>$129.99</s> ")
    assert "$129.99 → $85.00" in run(gateway, "Brass lamp")["message"]
    for site.body in (lamp("$95.00"), lamp("$95.00", "Only 3 left")):
        assert run(gateway, "Brass lamp")["outcome"] == "no_change"


async def test_a_price_with_no_lasting_name_is_watched_as_the_products(panel, gateway, site):
    page = "<h1>Lamp</h1><div id=buy><span class=p_2QlE9>${}</span> <span>{} bids</span></div>"
    await begin(panel, gateway, site, page.format(400, 5))
    await click_in_page(panel, "$400", "Price and availability")
    await expect(panel.page.get_by_text("That is the product's price.")).to_be_visible()
    await start(panel, gateway)
    site.body = page.format(400, 6)
    assert run(gateway)["outcome"] == "no_change"
    site.body = page.format(380, 6)
    assert "400 → 380" in run(gateway)["message"]


async def test_the_wishs_condition_goes_along_to_the_price_pointed_at(panel, gateway, site):
    await begin(panel, gateway, site, lamp("$129.99"), "Tell me when the price is under $100")
    await expect(field(panel, "Condition")).to_have_value("price < 100")
    await panel.fill("Schedule", "every 6h")
    await click_in_page(panel, "$129.99")
    await expect(field(panel, "Condition")).to_have_value("text < 100")
    await panel.press("Look at it")
    await expect(panel.page.get_by_role("radio", name="Only the part")).to_be_checked()
    await start(panel, gateway)
    job = show(gateway)
    assert (job["when"], job["schedule_display"]) == ("text < 100", "every 6h")


async def test_what_still_applies_is_kept_and_the_rest_is_named(panel, gateway, site):
    page = panel.page
    await begin(panel, gateway, site, outages(10, 20))
    await page.get_by_role("radio", name="outages").check()
    await add_condition(panel, "contains", "Town", "name")
    await panel.press("And another condition")
    await field(panel, "Value").last.fill("15")
    await panel.fill("Name", "job")
    await panel.fill("Schedule", "every 6h")
    await panel.press("Look at it")
    await panel.settle()
    await expect(panel.card(CHECK)).to_contain_text('"Town" in name and out >= 15')
    await page.get_by_role("radio", name="regions").check()
    await expect(panel.card(RULES)).to_contain_text("This list has no out")
    await panel.press("Start watching")
    await expect(page.get_by_role("heading", level=1)).to_have_text("job")
    job = show(gateway)
    assert (job["when"], job["schedule_display"]) == ('"Town" in name', "every 6h")


async def test_settings_for_one_address_cannot_be_saved_under_another(panel, gateway, site):
    await begin(panel, gateway, site, outages(10, 20))
    await panel.fill(ADDRESS, f"{site.url}/other")
    await panel.fill(WISH, "Anything new")
    await expect(panel.page.get_by_role("button", name="Start watching")).to_be_hidden()
    await panel.press("Look at it")
    await start(panel, gateway)
    job = show(gateway)
    assert (job["monitor_url"], job["prompt"]) == (f"{site.url}/other", "Anything new")


async def test_what_the_preview_refuses_is_not_saved_and_is_cured_there(panel, gateway, site):
    page, rows = panel.page, [{"size": 1, "level": 7}, {"size": 1, "level": 8}]
    await begin(panel, gateway, site, rows)
    await panel.press("Add a condition")
    await field(panel, "Comparison").select_option(label="goes up")
    await expect(page.get_by_role("alert")).to_contain_text("“Item key”")
    await panel.press("Start watching")
    await panel.settle()
    assert gateway.get("/api/crons")["total"] == 0
    await panel.press("Go on in the full form")
    await expect(field(panel, "Condition")).to_have_value("size > old.size")
    await page.go_back()
    await panel.fill("Item key", "level")
    await start(panel, gateway)
    site.body = [{"size": 2, "level": 7}, rows[1]]
    assert "1 → 2" in run(gateway)["message"]


async def test_an_unticked_part_of_a_card_is_quiet_and_a_new_part_is_not(panel, gateway, site):
    await begin(panel, gateway, site, videos(5, 20, 30))
    await field(panel, "views").uncheck()
    await start(panel, gateway)
    site.body = videos(6, 21, 1300)
    assert run(gateway)["outcome"] == "no_change"
    site.body = videos(7, 22, 1301, badge="<em>Withdrawn</em>")
    assert "Withdrawn" in run(gateway)["message"]


async def test_an_unticked_part_is_quiet_in_cards_that_go_by_their_text(panel, gateway, site):
    def cards(**views):
        card = '<li>{} <span class="views">{} views</span></li>'
        return f'<ul class="clips">{"".join(card.format(*each) for each in views.items())}</ul>'

    await begin(panel, gateway, site, cards(Cats=5, Dogs=20, Owls=30))
    await field(panel, "views").uncheck()
    await start(panel, gateway)
    site.body = cards(Cats=6, Dogs=20, Owls=31)
    assert run(gateway)["outcome"] == "no_change"
    gateway.post("/api/crons/update", job_id="job", monitor_watch="")
    assert run(gateway)["outcome"] == "no_change"
    site.body = cards(Cats=6, Dogs=20, Owls=31, Bees=1)
    message = run(gateway)["message"]
    assert "Bees" in message and "Cats" not in message


async def test_a_picture_keeps_its_option_although_that_is_zero(panel, gateway):
    picture = io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    answer = Response(200, picture.getvalue(), {"Content-Type": "image/png"})
    with LoopbackServer(lambda request: answer) as server:
        await panel.open("/watch")
        await look_at(panel, server.url)
        await start(panel, gateway)
    assert show(gateway)["monitor_image"] == 0


async def test_a_field_of_an_empty_list_can_be_typed(panel, gateway, site):
    await begin(panel, gateway, site, [])
    await add_condition(panel, "is at least", "500")
    await panel.press("Start watching")
    await panel.expect_refusal("Field", "Give a field")
    await panel.fill("Field", "out")
    await start(panel, gateway)
    site.body = outages(10, 700)["outages"]
    message = run(gateway)["message"]
    assert "Town 1" in message and "Town 0" not in message


async def test_a_condition_on_time_that_must_hold_and_is_told_once(panel, gateway, site):
    now = datetime.now(UTC)
    opened = [(now - timedelta(days=days)).isoformat() for days in (1, 5)]
    rows = [{"id": n, "title": f"Fix {n}", "opened": at} for n, at in enumerate(opened)]
    await begin(panel, gateway, site, rows)
    await add_condition(panel, "is longer ago than", "3", "opened")
    await expect(panel.page.get_by_role("alert")).to_contain_text("Give a unit")
    await panel.fill("Value", "3 days")
    await expect(panel.page.locator(".sample .matching")).to_contain_text(["Fix 1"])
    await panel.page.get_by_text("More settings").click()
    await panel.fill("Must hold for", "10m")
    await field(panel, "Only once").check()
    await expect(panel.card(CHECK)).to_contain_text("after 10m, once for each")
    await panel.check_access()
    await start(panel, gateway)
    job = show(gateway)
    assert (job["when"], job["when_for"], job["once"]) == ('age(opened) > "3d"', "10m", True)


async def test_all_that_a_model_chose_is_shown_and_can_be_changed(panel, gateway, site, llm):
    site.body = outages(10, 700)
    chosen = {"list": 1, "when": "out >= 500", "for": "10m", "max_reports": 1, "key": ["name"]}
    answer = json.dumps(chosen | {"if": "Is a hospital affected?", "cannot": "phone the crew"})
    llm.queue(answer, answer, json.dumps({"max_reports": 1}))
    await panel.open("/watch")
    await look_at(panel, site.url, "Tell me the first time that a hospital is dark, and phone")
    shown = {"Max reports": "1", "Must hold for": "10m", "Item key": "name"}
    for label, value in (shown | {"Ask a judge": "Is a hospital affected?"}).items():
        await expect(field(panel, label)).to_be_visible()
        await expect(field(panel, label)).to_have_value(value)
    parts = "Town 1.*Free to check.*out >= 500.*judge's call.*hospital.*Cannot be donephone the"
    await expect(panel.card(CHECK)).to_contain_text(re.compile(parts, re.S))
    await panel.fill("Max reports", "")
    await start(panel, gateway)
    job = show(gateway)
    assert (job["max_reports"], job["screen_if"]) == (None, "Is a hospital affected?")


async def test_a_doubt_shows_in_the_preview_with_its_cure_and_on_the_job(panel, gateway, site):
    page, doubt = panel.page, "can be read in two ways"
    rows = [{"id": 1, "name": "Sofa", "size": "1.299"}, {"id": 2, "name": "Bed", "size": "2.499"}]
    await begin(panel, gateway, site, rows, "Nur die großen")
    await expect(panel.card(CHECK)).to_contain_text("Not understood“Nur die großen”")
    await add_condition(panel, "is at least", "2000", "size")
    await expect(panel.card(RULES)).to_contain_text(doubt)
    await panel.fill("Locale", "de")
    await expect(panel.card(RULES)).to_contain_text("a decimal comma")
    await expect(panel.card(RULES)).not_to_contain_text(doubt)
    await panel.fill("Locale", "")
    await start(panel, gateway)
    await expect(panel.card("Needs attention")).to_contain_text(doubt)
    site.body = [*rows, {"id": 3, "name": "House", "size": "1.250.000"}]
    run(gateway)
    await expect(panel.card("Items")).to_contain_text("Read in size: a decimal comma")
    await expect(page.get_by_role("region", name="Needs attention")).to_have_count(0)


async def test_an_address_that_cannot_be_watched_is_marked_in_both_forms(panel, gateway):
    def respond(request):
        if request.path == "/private":
            return Response(302, "", {"Location": "/login"})
        return Response(200 if request.path == "/login" else 404, "<h1>Who are you?</h1>", HTML)

    with LoopbackServer(respond) as server:
        slips = {
            f"{server.url}/private": "leads to a login form",
            f"http://127.0.0.1:{free_port()}": "refused. Check the port",
            "http://127.0.0.1:80a": "port",
            f"{server.url}/gone": "404",
        }
        await panel.open("/watch")
        for url, cure in slips.items():
            await panel.fill(ADDRESS, url)
            await field(panel, ADDRESS).press("Enter")
            await panel.expect_refusal(ADDRESS, cure)
        await panel.press("Use the full form")
        await expect(field(panel, "Monitor URL")).to_have_value(f"{server.url}/gone")
        await panel.fill("Name", "job")
        for url, cure in slips.items():
            await panel.fill("Monitor URL", url)
            await panel.page.get_by_role("button", name="Create job").press("Enter")
            await panel.expect_refusal("Monitor URL", cure)
        assert gateway.get("/api/crons")["total"] == 0
        await panel.press("Save it anyway")
        await expect(panel.card("Settings")).to_contain_text("/gone")


async def test_a_slip_in_a_schedule_or_a_number_gets_plain_words(panel, gateway, site):
    await begin(panel, gateway, site, outages(10))
    await panel.fill("Schedule", "evry so often")
    forms = panel.page.get_by_role("alert").locator(".two-columns > *")
    await expect(forms).to_contain_text(["an interval", "30m", "manual"])
    await panel.check_access()
    await panel.fill("Schedule", "1h")
    await panel.page.get_by_text("More settings").click()
    await panel.fill("Max reports", "1.5")
    await panel.press("Start watching")
    await panel.expect_refusal("Max reports", "'1.5' is not a whole number")


async def test_the_schedule_preview_of_an_edit_has_the_jobs_own_times(panel, gateway):
    create(gateway, schedule="every 7h", message="Hello.", jitter="6h")
    times = gateway.get("/api/crons/show", job_id="job")["next"]
    await panel.open("/jobs/job/edit")
    shown = panel.page.get_by_role("status", name="Schedule preview").locator("time")
    await expect(shown).to_have_count(3)
    assert await shown.evaluate_all("all => all.map((each) => each.dateTime)") == times
