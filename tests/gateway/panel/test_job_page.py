"""A job's page in Chromium: live runs, held findings, and deleting."""

import asyncio
import re
import threading

import pytest
from playwright.async_api import expect

from tests.support.browser import create, run, show
from tests.support.installed import eventually
from tests.support.model import call

pytestmark = pytest.mark.asyncio(loop_scope="session")


def look(gateway, text):
    gateway.script("page.sh", f"echo {text}")
    return run(gateway)


async def test_a_double_click_starts_one_run_and_why_follows_it(panel, gateway):
    page = panel.page
    create(gateway, script=gateway.script("slow.sh", "sleep 100"), no_agent=True)
    await panel.open("/jobs/job")
    await expect(panel.card("Why")).to_contain_text("has not run yet")
    box = await page.get_by_role("button", name="Run now").bounding_box()
    for _ in range(2):
        await page.mouse.click(box["x"] + 20, box["y"] + 10)
        await asyncio.sleep(0.25)
    await expect(panel.card("Why")).to_contain_text("A run has been going since")
    [only] = gateway.get("/api/crons/runs")["runs"]
    assert only["outcome"] is None
    await panel.press("Cancel run")
    await expect(panel.card("Why")).to_contain_text("was cancelled")


async def test_only_what_was_shown_is_dropped_and_the_history_says_so(panel, gateway):
    page = panel.page
    create(gateway, monitor_script=gateway.script("page.sh", ""), prompt="Go.", cooldown="1h")
    for text in ("apple", "banana"):
        look(gateway, text)
    await panel.open("/jobs/job")
    await panel.press("Drop")
    await expect(panel.dialog).to_contain_text("+banana")
    look(gateway, "cherry")
    await panel.press("Drop", panel.dialog)
    await expect(panel.dialog).to_contain_text(re.compile(r"\+cherry.*Nothing was dropped", re.S))
    assert show(gateway)["held"] > 0
    await panel.check_access()
    await panel.tab_to(panel.dialog.get_by_role("button", name="Drop"))
    await page.keyboard.press("Enter")
    await expect(page.locator(".run").first).to_contain_text(re.compile(r"Dropped.*\+cherry"))
    assert show(gateway)["held"] == 0


async def test_each_held_finding_has_its_own_drop(panel, gateway):
    create(gateway, script=gateway.script("page.sh", ""), no_agent=True, cooldown="1h")
    for text in ("sent", "first", "second"):
        look(gateway, text)
    await panel.open("/jobs/job")
    findings = panel.page.locator("main .finding")
    await panel.press("Drop", findings.first)
    await panel.press("Drop", panel.dialog)
    await expect(findings.locator("pre")).to_have_text(["second"])


async def test_deleting_says_beforehand_what_else_goes(panel, gateway):
    create(gateway, script=gateway.script("page.sh", ""), no_agent=True, cooldown="1h")
    create(gateway, "digest", prompt="Sum up.", collect_from=["job"])
    for text in ("sent", "unheard"):
        look(gateway, text)
    await panel.open("/jobs/digest")
    await panel.card("Settings").get_by_role("link", name="job", exact=True).click()
    await expect(panel.page.get_by_role("heading", level=1)).to_have_text("job")
    await panel.check_access()
    await panel.press("Delete")
    await expect(panel.dialog).to_contain_text(
        re.compile("digest reads.*will be paused.*1 unreported finding.*unheard", re.S)
    )
    assert show(gateway, "digest")["state"] == "scheduled"


async def test_a_link_opens_its_run_however_old(panel, gateway):
    create(gateway, script=gateway.script("page.sh", ""), no_agent=True)
    first, *_ = (look(gateway, f"report {number}") for number in range(15))
    await panel.open(f"/jobs/job/runs/{first['id']}")
    opened = panel.page.locator(".run[open]")
    await expect(opened.locator(".body")).to_contain_text("report 0")
    await expect(opened).to_be_in_viewport()


async def test_leaving_a_page_ends_its_search_for_noise(panel, gateway):
    """Otherwise six visits to a slow job would use up the browser's connections."""
    page = panel.page
    create(gateway, monitor_script=gateway.script("page.sh", ""), prompt="Go.")
    await page.route("**/crons/noise", lambda route: None)
    await panel.open("/jobs/job")
    await expect(panel.card("Tuning")).to_contain_text("Looking for noise")
    async with page.expect_event("requestfailed", lambda request: "/noise" in request.url):
        await page.get_by_role("link", name="All jobs").click()


async def test_tuning_follows_a_young_jobs_runs(panel, gateway):
    create(gateway, monitor_script=gateway.script("page.sh", ""), prompt="Go.")
    await panel.open("/jobs/job")
    await expect(panel.card("Tuning")).to_contain_text("0 observations")
    for text in ("apple", "banana", "cherry"):
        look(gateway, text)
    await expect(panel.card("Tuning")).to_contain_text("No noise was found in 3 observations")


async def test_a_heartbeats_schedule_is_shown_in_words(panel, gateway):
    create(gateway, heartbeat="0 3 * * 1-5", tz="Europe/Berlin")
    await panel.open("/jobs/job")
    words = "Expects a ping at 03:00 on Monday through Friday (Europe/Berlin)"
    await expect(panel.card("Schedule")).to_contain_text(words)


async def test_a_drop_that_the_model_has_overtaken_says_so(panel, gateway, llm):
    create(gateway, script=gateway.script("page.sh", ""), prompt="Go.", cooldown="1h")
    for text in ("sent", "held"):
        look(gateway, text)
    await panel.open("/jobs/job")
    await panel.press("Drop")
    asked, answer, respond = threading.Event(), threading.Event(), llm.respond
    llm.respond = lambda request: (asked.set(), answer.wait(60), respond(request))[-1]
    gateway.post("/api/crons/run", job_id="job", force=True)
    eventually(asked.is_set)
    await panel.press("Drop", panel.dialog)
    await expect(panel.page.locator(".toast")).to_contain_text("Too late")
    answer.set()


async def test_approving_on_a_paused_job_says_that_it_waits(panel, gateway, llm, tmp_path):
    llm.queue(call("shell", command="true"))
    create(gateway, prompt="Go.", tools="shell", approve="shell", workdir=str(tmp_path))
    run(gateway)
    gateway.post("/api/crons/pause", job_id="job")
    await panel.open("/jobs/job")
    await panel.press("Approve")
    await expect(panel.page.locator(".toast")).to_contain_text("goes on when it is resumed")


async def test_deleting_names_unread_news_and_cannot_be_cancelled_once_sent(panel, gateway):
    create(gateway, message="Hello.")
    run(gateway)
    await panel.open("/jobs/job")
    await panel.press("Delete")
    await expect(panel.dialog).to_contain_text("1 unread message")
    async with panel.holding("crons/delete") as asked:
        await panel.press("Delete", panel.dialog)
        await asked()
        for _ in range(3):
            await panel.page.keyboard.press("Escape")
        await expect(panel.dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    await expect(panel.dialog).to_have_count(0)


async def test_a_repair_is_accepted_and_undone(panel, gateway):
    source = gateway.script("page.sh", "")
    create(gateway, monitor_script=source, monitor_css=".price", prompt="Go.", repair="ask")
    for name in ("price", "amount"):
        look(gateway, f"'<p>Price <b class={name}>49.90</b></p>'")
    await panel.open("/jobs/job")
    await expect(panel.card("This may mend it")).to_contain_text(".price → .amount")
    await panel.press("Accept")
    await expect(panel.card("Mended after a redesign")).to_contain_text("49.90")
    await panel.page.get_by_role("button", name="Undo").press("Enter")  # No double click.
    await expect(panel.card("This may mend it")).to_be_visible()
