"""A new watch in Chromium, from the box to a delivered message."""

import json
import re

import pytest
from playwright.async_api import expect

from tests.support.browser import ADDRESS, MARKUP, PHONE, WISH, look_at, run, show
from tests.support.installed import eventually
from tests.support.mail_servers import Inbox, ntfy_topic, published
from tests.support.search import Searxng

pytestmark = pytest.mark.asyncio(loop_scope="session")


def outages(*sizes):
    rows = [
        {"id": n, "name": f"Town {n}", "out": size, "crew": "sent"} for n, size in enumerate(sizes)
    ]
    return {"outages": rows, "regions": [{"id": "n", "name": MARKUP}, {"id": "s", "name": "South"}]}


def shop(site, *names):
    cards = "".join(
        f'<li class="product"><h3><a href="/{name}">{name}</a></h3>'
        f'<p class="price">$1{len(name)}</p></li>'
        for name in names
    )
    return f"""<!doctype html><title>Shop</title><base href="{site.url}/">
        <link rel="stylesheet" href="/a.css"><meta http-equiv="refresh" content="0; url=/away">
        <style>@import "/b.css";</style><script>parent.pwned = 1</script>
        <body onload="parent.pwned = 1"><img src="/c.png" onerror="parent.pwned = 1" alt="Logo">
        <iframe src="/d"></iframe><h1>Shop &lt;b&gt;</h1><p id="hours">Open until 17</p>
        <ul>{cards}</ul><p>{"We deliver to the whole county. " * 6}</p>"""


def without_a_model(gateway):
    gateway.configure(cron={"provider": "relay"})
    gateway.post("/api/gateway/reload")


async def start(panel, gateway, name="job"):
    await panel.fill("Name", name)
    await panel.press("Start watching")
    await expect(panel.page.get_by_role("heading", level=1)).to_have_text(name)
    eventually(lambda: gateway.runs(name))


async def test_a_wish_with_no_address_becomes_a_search(panel, gateway):
    with Searxng() as engine:
        engine.results = [("http://localhost:1/a", "Bridge talks", "They go on.")]
        gateway.configure(search=engine.config)
        gateway.post("/api/gateway/reload")
        await panel.open("/watch")
        await look_at(panel, "", "Tell me when the bridge reopens")
        await expect(panel.card("2. Say what counts as news")).to_contain_text("Bridge talks")
        await start(panel, gateway)
    job = gateway.get("/api/crons/show", job_id="job")["job"]
    assert (job["monitor_search"], job["monitor_follow"]) == ("the bridge reopens", True)


async def test_from_an_empty_home_to_a_phone_by_keyboard_alone(panel, gateway, site, tmp_path):
    page, keys, site.body = panel.page, panel.page.keyboard, outages(10, 1500, 20)
    without_a_model(gateway)
    await page.set_viewport_size(PHONE)

    async def type_in(label, text):
        await panel.tab_to(page.get_by_label(label, exact=True))
        await keys.type(text)

    async def press(label):
        await panel.tab_to(page.get_by_role("button", name=label, exact=True))
        await keys.press("Enter")

    with ntfy_topic(tmp_path) as topic:
        await panel.open()
        await press("Connect a channel")
        await type_in("Topic URL", topic)
        await keys.press("Enter")
        await expect(page.get_by_role("button", name="Channel phone")).to_be_visible()
        await expect(panel.dialog).to_have_count(0)
        await type_in(ADDRESS, site.url)
        await type_in(WISH, "Tell me about big outages")
        await keys.press("Enter")
        await press("Add a condition")
        await type_in("Value", "1,000")
        await expect(page.locator(".sample .matching")).to_contain_text(["Town 1"])
        await expect(panel.card("3. Check it")).to_contain_text(
            re.compile("Now matches: Town 1.*Goes tophone.*No model.*CostNothing", re.S)
        )
        await panel.check_access()
        await press("Start watching")
        await expect(panel.card("Changes")).to_contain_text("Town 1")
        eventually(lambda: gateway.runs("127.0.0.1"))
        site.body = outages(1000, 1600, 30)
        run(gateway, "127.0.0.1")
        eventually(lambda: len(published(topic)) == 3)
        test, first, second = (event["message"] for event in published(topic))
    assert "test message" in test and "Town 1" in first
    assert "Town 0" in second and "10 → 1000" in second and "Town 1" not in second
    assert topic not in await page.content()


async def test_a_model_sets_it_up_once_and_writes_the_email(panel, gateway, site, llm):
    page, site.body = panel.page, outages(10, 20)
    answer = json.dumps({"list": 1, "when": "out >= 500", "on": ["added"]})
    llm.queue(answer, answer, "Town 0 is dark.")
    await panel.open("/watch")
    await look_at(panel, site.url, "Tell me when 500 are in the outages")
    await expect(page.get_by_label("Condition", exact=True)).to_have_value("out >= 500")
    await expect(panel.card("3. Check it")).to_contain_text(re.compile(r"bymock.*About \$0\.001"))
    with Inbox() as inbox:
        await panel.press("Connect a channel")
        await page.get_by_label("Service").select_option("Email")
        await panel.fill("Send to", "me@example.org")
        await page.get_by_label("Encryption").select_option("insecure")
        await panel.press("Send a test and save")
        await panel.expect_refusal("SMTP server", "smtp.example.org")
        await panel.check_access()
        await panel.fill("SMTP server", f"127.0.0.1:{inbox.port}")
        await panel.press("Send a test and save")
        await expect(panel.card("3. Check it")).to_contain_text("Goes tomail")
        await page.reload()
        await start(panel, gateway)
        site.body = outages(700, 20)
        run(gateway)
        eventually(lambda: len(inbox.mail) == 2)
    assert "Town 0 is dark." in inbox.mail[1].get_body(["plain"]).get_content()
    assert len(llm.requests) == 3


async def test_picking_a_list_and_its_fields_and_going_on_in_the_full_form(panel, gateway, site):
    page, site.body = panel.page, outages(10, 20)
    await panel.open("/watch")
    await panel.fill(ADDRESS, "ftp://example")
    await panel.press("Look at it")
    await panel.expect_refusal(ADDRESS, "http://")
    await look_at(panel, site.url)
    await page.get_by_role("radio", name="regions").check()
    await expect(page.locator(".sample tbody")).to_contain_text(MARKUP)
    await page.get_by_role("radio", name="outages").check()
    await expect(page.get_by_label("crew", exact=True)).to_be_checked()
    await panel.press("None")
    await panel.press("Start watching")
    await expect(page.get_by_role("alert")).to_contain_text("Tick at least one field")
    await page.get_by_label("crew", exact=True).check()
    await page.get_by_label("write the messages").uncheck()
    await panel.press("Add a condition")
    await panel.fill("Value", "1k")
    await panel.expect_refusal("Value", "Give a number")
    await panel.press("Remove")
    await panel.press("Go on in the full form")
    await expect(page.get_by_label("Monitor watch", exact=True)).to_have_value("crew")
    await panel.press("Create job")
    await expect(panel.card("Settings")).to_contain_text(re.compile("outages.*crew.*relay"))
    eventually(lambda: gateway.runs("127.0.0.1"))
    await panel.open("/watch")
    await expect(page.get_by_label(ADDRESS)).to_have_value("")


async def test_pointing_at_an_inert_page_gives_a_selector_for_the_siblings(panel, gateway, site):
    page, frame = panel.page, panel.page.frame_locator("iframe")
    site.body = shop(site, "Kettle", "Toaster", "Pan")
    without_a_model(gateway)
    await panel.open("/watch")
    await look_at(panel, site.url)
    await page.get_by_text("Or point at a part of the page").click()
    await frame.get_by_text("Toaster").click()
    await expect(frame.locator(".chosen")).to_contain_text(["Kettle", "Toaster", "Pan"])
    for key in ("ArrowDown",) * 3 + ("Enter",):
        await page.keyboard.press(key)
    await expect(page.get_by_text("#hours")).to_be_visible()
    await page.get_by_role("radio", name="Only the part").check()
    await expect(frame.locator(".chosen")).to_have_text(["Open until 17"])
    await expect(panel.card("3. Check it")).to_contain_text("-Open until 17")
    await frame.get_by_text("Pan").click()
    await expect(page.locator(".sample tbody tr")).to_have_count(3)
    await expect(frame.get_by_role("heading", level=1)).to_have_text("Shop <b>")
    await panel.check_access()
    assert len(site.requests) == 1 and await page.evaluate("window.pwned") is None

    await start(panel, gateway)
    site.body = shop(site, "Whisk", "Kettle", "Toaster", "Pan")
    message = run(gateway)["message"]
    assert "Whisk" in message and "Kettle" not in message and show(gateway)["monitor_items"]
