"""The overview in Chromium: problems, long texts, and finding one's place again."""

import re
import threading

import pytest
from playwright.async_api import expect

from tests.support.browser import MARKUP, PHONE, create, run
from tests.support.channels import WebhookServer
from tests.support.http import Response
from tests.support.installed import eventually
from tests.support.model import call
from tests.support.workers import NO_SERVER, TemporalServer, Worker, joined

pytestmark = pytest.mark.asyncio(loop_scope="session")


def connect(gateway, **hooks):
    tables = {name: hook.table for name, hook in hooks.items()}
    gateway.configure(channels=tables, delivery={"retry_after": ["1h"]})
    gateway.post("/api/gateway/reload")


async def test_every_failing_channel_is_listed_with_what_waits_behind(panel, gateway):
    page, rows = panel.page, panel.page.locator(".problem")
    with WebhookServer() as down, WebhookServer() as gone, WebhookServer() as other:
        down.fail_with, gone.fail_with, other.fail_with = map(Response, (503, 410, 503))
        connect(gateway, a=down, b=gone, c=other)
        for name, channel, times in (("one", "a", 2), ("two", "a", 1), ("three", "c", 1)):
            create(gateway, name, message=f"News from {name}.", deliver=channel)
            for _ in range(times):
                run(gateway, name)
        create(gateway, "four", message="Refused.", deliver="b")
        for _ in range(5):
            run(gateway, "four")
        await panel.open()
        await expect(rows).to_contain_text(["to a.", "to b.", "to c.", "to b."])
        await expect(rows.first).to_contain_text(re.compile(r"[23] more are waiting behind it"))
        await expect(page.locator(".job", has_text="two").locator(".badge")).to_have_text(
            "Not delivered"
        )
        await panel.press("Drop", rows.first)
        await expect(panel.dialog).to_contain_text(re.compile(r"one.*\d:\d\d.*News from one"))
        await panel.check_access()
        await panel.open("/jobs/two")
        await expect(rows).to_contain_text(["waits behind a message that a has not taken"])
        await expect(page.locator(".run")).to_contain_text("not delivered yet")


async def test_a_retry_says_that_it_is_trying_and_then_how_it_went(panel, gateway):
    row, toast, answer = (
        panel.page.locator(".problem"),
        panel.page.locator(".toast"),
        threading.Event(),
    )
    with WebhookServer() as hook:
        hook.fail_with = Response(503)
        connect(gateway, ops=hook)
        create(gateway, message="Hello.", deliver="ops")
        run(gateway)
        eventually(lambda: gateway.get("/api/crons/outbox")["outbox"][0]["error"])
        await panel.open()
        hook.respond = lambda request: answer.wait(60) and Response(502)
        await panel.press("Retry")
        await expect(row).to_contain_text("Trying ops…")
        await expect(row).not_to_contain_text("503")
        assert await toast.count() == 0
        answer.set()
        await expect(toast).to_contain_text(re.compile("Still not delivered to ops.*502"))
        await expect(row).to_contain_text("502")
        hook.respond = lambda request: Response(204)
        await panel.tab_to(row.get_by_role("button", name="Retry"))
        await panel.page.keyboard.press("Enter")
        await expect(toast.last).to_contain_text("Sent to ops.")
        await expect(row).to_have_count(0)


async def test_what_is_unacknowledged_comes_first_and_cut_texts_open(panel, gateway):
    page, rows = panel.page, panel.page.locator(".problem")
    for number, cause in enumerate("vwxyz"):
        script = gateway.script(f"{cause}.sh", f"echo '{'long ' * 53}{cause} end' >&2; exit 1")
        run(gateway, create(gateway, f"job {number}", script=script, no_agent=True)["id"])
    for incident in gateway.get("/api/crons/incidents")["incidents"][:3]:
        gateway.post("/api/crons/incidents/ack", id=incident["id"])
    gateway.post("/api/crons/pause", job_id="job 0", reason="because " * 20)
    await page.set_viewport_size(PHONE)
    await panel.open()
    await expect(rows.get_by_role("link")).to_have_text([f"job {n}" for n in (1, 0, 4, 3)])
    await rows.first.get_by_role("button").dblclick(delay=100)
    await expect(rows.get_by_role("link")).to_have_text([f"job {n}" for n in (0, 4, 3, 2)])

    is_whole = "text => text.scrollHeight <= text.clientHeight + 1"
    error, reason = rows.first.locator("summary"), page.locator(".job .next summary")
    assert not await error.locator("span").evaluate(is_whole)
    await panel.tab_to(error)
    await page.keyboard.press("Enter")
    await reason.click()
    assert all([await each.locator("span").evaluate(is_whole) for each in (error, reason)])

    today = page.locator(".bar.today")
    await today.click()
    await page.mouse.move(0, 0)
    assert "Free ticks 5" in await today.evaluate("e => getComputedStyle(e, '::after').content")
    await page.get_by_text("Day by day").click()
    await expect(page.get_by_role("row").nth(1).get_by_role("cell").last).to_have_text("5")
    await expect(page.locator("main [title]")).to_have_count(0)


async def test_the_list_is_found_again_as_it_was_left(panel, gateway):
    page, names = panel.page, panel.page.locator(".job .name")
    for number in range(60):
        create(gateway, f"job {number:02}", message="Hello.")
    await panel.open()
    await page.get_by_role("searchbox").fill("job")
    await page.wait_for_url(re.compile("q=job"))
    await panel.press("Next")
    await expect(names.first).to_have_text("job 25")
    await expect(names.first).to_be_in_viewport()

    left = page.get_by_role("link", name="job 47")
    for go_back in (page.go_back, page.get_by_role("link", name="All jobs").click):
        await left.click()
        await expect(page.get_by_role("heading", level=1)).to_have_text("job 47")
        await go_back()
        await expect(left).to_be_in_viewport()
        await expect(page.get_by_role("searchbox")).to_have_value("job")
    await page.reload()
    await expect(left).to_be_in_viewport()
    await expect(names.first).not_to_be_in_viewport()


async def test_an_approval_waits_at_the_top_and_runs_what_it_showed(panel, gateway, llm, tmp_path):
    page, command = panel.page, f"echo '{MARKUP}' > proof"
    llm.queue(call("shell", command=command), "Done.")
    create(gateway, prompt="Go.", tools="shell", approve="shell", workdir=str(tmp_path))
    run(gateway)
    await panel.open()
    first = page.get_by_role("region").first
    await expect(first.locator("pre")).to_contain_text(command)
    await expect(page.locator(".job .badge")).to_have_text("Needs approval")
    await panel.check_access()
    assert not (tmp_path / "proof").exists()
    await panel.tab_to(first.get_by_role("button", name="Approve"))
    await page.keyboard.press("Enter")
    await expect(page.locator(".job .badge")).to_have_text("Scheduled")
    eventually((tmp_path / "proof").exists)


async def test_a_channel_is_tested_corrected_and_removed(panel, gateway):
    create(gateway, message="Hello.")
    with WebhookServer() as wrong, WebhookServer() as right:
        wrong.fail_with = Response(410)
        connect(gateway, ops=wrong)
        await panel.open()
        await panel.press("Channel ops")
        await panel.press("Send a test")
        await expect(panel.dialog.get_by_role("alert")).to_contain_text("410")
        await panel.check_access()
        await panel.press("Change")
        await panel.fill("Webhook URL", right.table["url"])
        await panel.press("Send a test and save")
        await expect(panel.dialog).to_have_count(0)
        await panel.press("Channel ops")
        await expect(panel.dialog).to_contain_text(f"127.0.0.1:{right.port}")
        assert len(right.messages) == 1
    await panel.press("Remove")
    await expect(panel.dialog).to_contain_text("Remove ops?")
    await panel.tab_to(panel.dialog.get_by_role("button", name="Remove"))
    await panel.page.keyboard.press("Enter")
    await expect(panel.page.get_by_text("No channel yet")).to_be_visible()


async def test_back_returns_to_the_link_that_was_followed_with_all_still_shown(panel, gateway):
    page, script = panel.page, gateway.script("fail.sh", "exit 1")
    for number in range(6):
        run(gateway, create(gateway, f"job {number}", script=script, no_agent=True)["id"])
    await page.set_viewport_size(PHONE)
    await panel.open()
    await panel.press("Show more")
    await expect(page.locator(".problem")).to_have_count(6)
    link = page.locator(".job").get_by_role("link", name="job 5")
    await link.click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("job 5")
    await page.go_back()
    await expect(link).to_be_focused()
    await expect(link).to_be_in_viewport()
    await expect(page.locator(".problem")).to_have_count(6)


async def test_a_double_click_turns_one_page_and_a_search_takes_words_or_an_id(panel, gateway):
    page, names = panel.page, panel.page.locator(".job .name")
    jobs = [create(gateway, f"Zürich shop-{n:02}", message="Hello.") for n in range(60)]
    await panel.open()
    await page.get_by_role("button", name="Next").dblclick(delay=200)
    await panel.settle()
    await expect(names.first).to_have_text("Zürich shop-25")
    for text, job in (("shop 42 zurich", jobs[42]), (jobs[7]["id"][:6], jobs[7])):
        await page.get_by_role("searchbox").fill(text)
        await expect(names).to_have_text([job["name"]])


async def test_a_failure_that_was_acknowledged_makes_no_toast(panel, gateway):
    create(gateway, script=gateway.script("fail.sh", "exit 1"), no_agent=True)
    run(gateway)
    await panel.open()
    await panel.press("Acknowledge")
    await expect(panel.page.locator(".problem")).to_contain_text("Acknowledged")
    async with panel.holding("crons/incidents?*") as asked:
        run(gateway)
        await asked()
    assert await panel.page.locator(".toast").count() == 0


async def test_a_pool_shows_its_workers_and_a_run_where_it_ran(panel, gateway, tmp_path):
    if NO_SERVER:
        pytest.skip(NO_SERVER)
    with TemporalServer(tmp_path) as server:
        worker = Worker(tmp_path / "pi", "lab", server.address).launch()
        try:
            joined(gateway, server.address).post("/api/gateway/reload")
            worker.wait()
            job = create(gateway, monitor_command="echo far", prompt="Tell.", run_on="lab")
            create(gateway, "other", monitor_command="true", prompt="Tell.", run_on="empty")
            ran = run(gateway)
            await panel.open()
            await expect(panel.card("Workers")).to_contain_text("lab (1 job)pi, 0 tasks")
            await expect(panel.card("Workers")).to_contain_text("Pool 'empty' has no worker")
            await panel.open(f"/jobs/{job['id']}/runs/{ran['id']}")
            await expect(panel.page.locator("dl.facts dd", has_text="lab/pi")).to_be_visible()
        finally:
            worker.kill()
