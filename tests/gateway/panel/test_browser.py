"""The panel in a real Chromium, against a real gateway."""

import asyncio
import re
import signal

import pytest
from playwright.async_api import expect

from gateway.api.events import PACE
from tests.support.browser import MARKUP, create, run, show
from tests.support.channels import WebhookServer
from tests.support.http import Response
from tests.support.model import call

pytestmark = pytest.mark.asyncio(loop_scope="session")

# A headless browser's tabs are never hidden.
SET_HIDDEN = """value => {
  Object.defineProperty(document, "hidden", {value, configurable: true});
  document.dispatchEvent(new Event("visibilitychange"));
}"""


async def test_create_test_and_run_a_job_and_watch_its_runs(panel, gateway, llm):
    page, llm.answer = panel.page, "**Two** new orders."
    gateway.script("orders.sh", "echo order 17")
    await panel.open()
    await page.evaluate("window.neverReloaded = true")
    await page.get_by_role("link", name="Create the first job").click()
    await panel.fill("Name", "orders")
    await panel.fill("Schedule", "every 1st of january 9am or so")
    await panel.fill("Gate script", "orders.sh")
    await panel.fill("Prompt", "Count them.")
    await panel.press("Create job")
    await expect(page.locator("form").get_by_role("alert")).to_contain_text("schedule")

    await panel.fill("Schedule", "0 9 1 1 *")
    await panel.fill("Time zone", "America/Sao_Paulo")
    preview = page.get_by_role("status", name="Schedule preview")
    await expect(preview).to_contain_text(re.compile(r"1 Jan.*, 09:00 · America/Sao_Paulo"))
    await panel.press("Test gates")
    await expect(panel.card("Dry run")).to_contain_text(re.compile("would wake.*order 17", re.S))
    assert llm.requests == []

    await panel.press("Create job")
    await expect(panel.card("Runs")).to_contain_text("No runs yet")
    await panel.press("Run now")
    runs = panel.card("Runs").locator(".run")
    await expect(runs).to_contain_text(["Reported"])
    await expect(panel.card("Last output").locator("strong")).to_have_text("Two")
    await runs.locator("summary").click()
    await expect(runs.locator(".step strong")).to_have_text(["Script", "Model", "Reply"])

    gateway.script("orders.sh", "echo no database >&2; exit 3")
    run(gateway, "orders")
    await expect(runs).to_contain_text(["Failed", "Reported"])
    await expect(panel.card("Last output")).to_contain_text("no database")
    await expect(runs.nth(1).locator(".path")).to_be_visible()
    await expect(runs.nth(1).locator("summary").first).to_be_focused()
    await expect(panel.card("Why")).to_contain_text("fail")

    await page.get_by_role("link", name="All jobs").click()
    row = page.locator(".job")
    await expect(row).to_contain_text(re.compile(r"1 Jan.*, 09:00 America/Sao_Paulo"))
    await expect(row.get_by_role("img")).to_have_accessible_name(re.compile("1 reported, 1 failed"))
    await panel.press("Acknowledge", panel.card("Needs attention"))
    await expect(panel.card("Needs attention")).to_contain_text("Acknowledged")
    assert await page.evaluate("window.neverReloaded")


async def test_markup_stays_inert_and_a_long_reply_comes_first(panel, gateway, llm):
    page, image = panel.page, f"![chart]({panel.root}/chart.png)"
    reply = f"Real reply {MARKUP} {image} [go](javascript:alert(1))\n\n{'word ' * 2000}the end"
    llm.queue(call("notepad_set", key="k", value=MARKUP), reply)
    script = gateway.script("out.sh", f"echo '**stars** {MARKUP}'")
    prompt = "## Response\nA decoy.\n" * 1000
    job = create(gateway, MARKUP, script=script, prompt=prompt, tools="notepad")
    run(gateway, job["id"])
    await panel.open()
    await page.get_by_role("link", name=MARKUP).click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    await page.locator(".run > summary").click()
    body = page.locator(".run > .body")
    await expect(body.locator("> :first-child")).to_contain_text(
        re.compile(f"Real reply {re.escape(MARKUP)}.*the end", re.S)
    )
    await expect(body.locator("[data-key='Script output'] pre")).to_have_text(f"**stars** {MARKUP}")
    await expect(body.locator(".calls")).to_contain_text("<img src=x")
    await panel.press("Raw file")
    await expect(panel.dialog).to_contain_text(f"# Cron Job: {MARKUP}")
    await expect(page.locator(":is(main, dialog) :is(img, script, [href^=java])")).to_have_count(0)
    assert await page.evaluate("window.pwned") is None
    assert not any("chart.png" in url for url in panel.requests)


async def test_cancel_pause_edit_duplicate_and_delete(panel, gateway):
    page, badge = panel.page, panel.page.locator(".title .badge")
    script = gateway.script("slow.sh", "sleep 100")
    create(gateway, script=script, no_agent=True, env=["KEY=hunter22"], cooldown="1h")
    await panel.open("/jobs/job")
    await panel.press("Run now")
    await panel.press("Cancel run")
    await expect(page.locator(".run")).to_contain_text("Cancelled")

    await panel.press("Pause")
    await panel.fill("Reason", "an outage")
    await panel.fill("Resume by itself after", "soon")
    await page.keyboard.press("Enter")
    await expect(panel.dialog.get_by_role("alert")).to_contain_text("soon")
    await panel.fill("Resume by itself after", "2")
    await page.keyboard.press("Enter")
    await panel.expect_refusal("Resume by itself after", "Give a unit, such as 2h")
    await panel.fill("Resume by itself after", "2h")
    await page.keyboard.press("Enter")
    await expect(page.locator(".note", has_text="an outage")).to_contain_text("resumes by itself")
    await expect(page.get_by_role("button", name="Resume")).to_be_focused()
    await page.keyboard.press("Enter")
    await expect(badge).to_have_text("Scheduled")

    await page.get_by_role("link", name="Edit").click()
    await panel.fill("Cooldown", "")
    await panel.fill("Environment", "KEY=***\nMODE=fast")
    gateway.post("/api/crons/update", job_id="job", script_timeout="5m")
    await page.go_back()
    await page.get_by_role("link", name="Edit").click()
    await expect(page.get_by_label("Environment", exact=True)).to_have_value("KEY=***\nMODE=fast")
    gateway.post("/api/crons/update", job_id="job", script_timeout="7m")
    await panel.press("Save")
    await expect(panel.card("Settings")).to_contain_text("MODE=***")
    assert (show(gateway)["cooldown"], show(gateway)["script_timeout"]) == (None, "7m")

    await panel.press("Duplicate")
    await expect(page.get_by_role("heading", level=1)).to_have_text("job (copy)")
    await expect(badge).to_have_text("Paused")
    await panel.press("Delete")
    await panel.press("Cancel", panel.dialog)
    assert show(gateway, "job (copy)")
    await panel.press("Delete")
    await panel.press("Delete", panel.dialog)
    await expect(page.locator(".job .name")).to_have_text(["job"])

    await page.locator(".job .name").click()
    await expect(badge).to_be_visible()
    gateway.post("/api/crons/delete", job_id="job")
    await expect(page.get_by_text("This job does not exist")).to_be_visible()


async def test_mail_that_failed_is_shown_and_can_be_retried(panel, gateway):
    with WebhookServer() as hook:
        gateway.configure(channels={"team": hook.table})
        gateway.post("/api/gateway/reload")
        create(gateway, message="Hello.", deliver="team")
        hook.fail_with = Response(410)  # For good, so that only Retry sends it again.
        await panel.open("/jobs/job")
        await panel.press("Run now")
        await expect(panel.page.locator(".run")).to_contain_text("not delivered")
        await expect(panel.card("Needs attention")).to_contain_text("given up")
        await panel.page.locator(".run > summary").click()
        hook.fail_with = None
        await panel.press("Retry")
        await expect(panel.page.locator(".run .facts")).to_contain_text("team sent")
        await expect(panel.card("Needs attention")).to_have_count(0)
        assert hook.messages == ["Hello."]


async def test_a_noise_suggestion_is_applied_in_one_click(panel, gateway):
    create(gateway, monitor_script=gateway.script("page.sh", ""), message="{finding}")

    def look(second, price=349):
        gateway.script("page.sh", f"echo 'Price: {price}'; echo 'Updated 10:{second}:{second}'")
        return run(gateway)["outcome"]

    assert {look(second) for second in range(10, 16)} == {"ok"}
    await panel.open("/jobs/job")
    await expect(panel.card("Last output").locator(".added")).to_have_text("+Updated 10:15:15")
    page, tuning = panel.page, panel.card("Tuning")
    await expect(page.locator(".run .gist").first).to_contain_text("+Updated 10:15:15")
    await expect(page.locator("main")).not_to_contain_text("```")
    await tuning.get_by_text("Backtest other settings").click()
    await panel.fill("Monitor ignore", "Updated.*")
    await panel.press("Replay history")
    await expect(tuning.locator("form")).to_contain_text(re.compile("1 wake.*not have heard", re.S))
    assert show(gateway)["monitor_ignore"] == []

    await expect(tuning.locator(".suggestion").first).to_contain_text("1 wake instead of 6")
    await panel.press("Apply", tuning.locator(".suggestion").first)
    await expect(panel.card("Settings")).to_contain_text("Monitor ignore")
    [applied] = show(gateway)["monitor_ignore"]
    await expect(page.get_by_label("Monitor ignore", exact=True)).to_have_value(applied)
    await expect(tuning.locator("form")).not_to_contain_text("not have heard")
    assert [look(20), look(21, price=299)] == ["no_change", "ok"]


async def test_an_open_quiet_tick_stays_open_as_its_stretch_grows(panel, gateway):
    page, script = panel.page, gateway.script("gate.sh", "echo '{\"wakeAgent\": false}'")
    create(gateway, schedule="every 1s", script=script, no_agent=True, cooldown="1h")
    await panel.open("/jobs/job")
    await page.locator(".quiet > summary").last.click()
    # On a slow machine some ticks are skipped, and those have met no gate.
    await page.locator(".nested .run > summary", has_text="said not to wake").first.click()
    opened = page.locator(".nested .run[open]")
    await expect(opened.locator(".step")).to_contain_text("wakeAgent is false")
    run_id = await opened.get_attribute("data-key")
    await expect(page.locator(".nested .run").first).not_to_have_attribute("data-key", run_id)

    gateway.script("gate.sh", "echo news")
    hold = page.locator(".note", has_text="Holding")
    await expect(hold).to_contain_text("news")
    await expect(opened).to_have_attribute("data-key", run_id)
    gateway.script("gate.sh", "")
    gateway.post("/api/crons/pause", job_id="job")
    await expect(hold).to_contain_text("Held until the job is resumed")
    await expect(hold).not_to_contain_text("next wake")
    await panel.press("Drop", hold)
    await panel.press("Drop", panel.dialog)
    await expect(hold).to_have_count(0)
    assert show(gateway)["held"] == 0


async def test_search_paging_and_live_jobs_leave_the_keyboard_alone(panel, gateway):
    page, names = panel.page, panel.page.locator(".job .name")
    for number in range(30):
        create(gateway, f"job {number:02}", message="Hello.")
    await panel.open()
    await expect(names).to_have_count(25)
    await panel.press("Next")
    await expect(names).to_have_text([f"job {number}" for number in range(25, 30)])
    await page.keyboard.press("/")
    await page.keyboard.type("fresh")
    await expect(page.get_by_text("No job matches")).to_be_visible()
    gateway.cli("cron", "create", "manual", "--name", "fresh one", "--message", "Hello.")
    await expect(names).to_have_text(["fresh one"])
    await expect(page.get_by_role("searchbox")).to_be_focused()
    await page.set_viewport_size({"width": 360, "height": 700})
    assert await page.evaluate("document.documentElement.scrollWidth") == 360


async def test_only_its_own_events_refresh_a_job_and_never_in_a_flood(panel, gateway):
    page = panel.page
    create(gateway, message="Hello.")
    create(gateway, "other", message="Hello.")
    await page.clock.install()
    await panel.open("/jobs/job")
    await expect(panel.card("Runs")).to_contain_text("No runs yet")

    def refreshes():
        return sum("/api/panel/job" in url for url in panel.requests)

    while refreshes() < 2:  # One as the view opens, and one as the event stream connects.
        await page.wait_for_timeout(20)
    before = refreshes()
    run(gateway, "other")
    await expect(page.locator(".toast")).to_contain_text("other has a report")
    assert refreshes() == before

    # With the page's timers stopped, the gap between two refreshes never ends.
    await panel.stop_timers()
    for _ in range(4):
        run(gateway)
        await asyncio.sleep(PACE)
    assert refreshes() <= before + 1
    await page.clock.resume()
    await expect(page.locator(".run")).to_have_count(4)

    async with page.expect_event("requestfailed", lambda request: "/events" in request.url):
        await page.evaluate(SET_HIDDEN, True)
    run(gateway)
    await page.evaluate(SET_HIDDEN, False)
    await expect(page.locator(".run")).to_have_count(5)


async def test_it_says_when_it_is_stale_and_recovers(panel, gateway):
    page, banner = panel.page, panel.page.locator("#banner")
    await page.clock.install()
    await panel.open()
    await expect(page.get_by_text("No jobs yet")).to_be_visible()

    gateway.process.send_signal(signal.SIGSTOP)
    await page.clock.fast_forward(15_000)
    await expect(banner).to_contain_text("stale")
    await expect(page.locator("#health")).to_have_text("Not connected")

    gateway.kill()
    gateway.cli("cron", "create", "manual", "--name", "made meanwhile", "--message", "Hello.")
    gateway.start()
    await expect(page.locator(".job .name")).to_have_text(["made meanwhile"])
    await expect(banner).to_be_hidden()


async def test_signing_out_and_in(panel, gateway):
    page = panel.page
    await panel.open("/new")
    await panel.press("Sign out")
    await expect(page.get_by_label("Token")).to_be_visible()
    await expect(page.get_by_role("alert")).to_have_count(0)
    await page.goto(f"{panel.root}/signin?token=wrong#/new")
    await expect(page.get_by_role("alert")).to_contain_text("This link is not valid")
    await panel.check_access()
    await panel.fill("Token", "wrong")
    await panel.press("Sign in")
    await expect(page.get_by_role("alert")).to_contain_text("not this gateway's token")
    await panel.fill("Token", (gateway.home.root / "gateway.token").read_text())
    await panel.press("Sign in")
    await expect(page.get_by_role("heading", level=1)).to_have_text("New job")


async def test_steps_are_typed_one_to_a_line_and_may_repeat(panel, gateway, site):
    create(gateway, prompt="Report.", monitor_url=site.url)
    await panel.open()
    await panel.page.get_by_role("link", name="job", exact=True).click()
    await panel.page.get_by_role("link", name="Edit").click()
    await expect(panel.page.get_by_label("Monitor step", exact=True)).to_be_attached()
    await panel.page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    await panel.fill("Monitor step", "click a, b\nclik a")
    await panel.press("Save")
    await panel.expect_refusal("Monitor step", "Did you mean 'click'?")
    await panel.fill("Monitor step", "click a, b\nclick a, b\n")
    await panel.press("Save")
    await expect(panel.card("Settings")).to_contain_text("click a, b")
    job = show(gateway)
    assert (job["monitor_step"], job["monitor_render"]) == (["click a, b"] * 2, True)
