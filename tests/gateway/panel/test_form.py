"""The full form in Chromium."""

import pytest
from playwright.async_api import expect

from cron.definition.options import option_table
from tests.support.browser import create, show
from tests.support.channels import WebhookServer

pytestmark = pytest.mark.asyncio(loop_scope="session")

BAD_VALUES = [
    ("Name", "taken", "Choose another “Name”"),
    ("Schedule", "now and then", "now and then"),
    ("Time zone", "Mars/Olympus", "Mars/Olympus"),
    ("Prompt", "", "takes “No agent” with a “Gate script”"),
    ("Gate script", "absent.sh", "absent.sh"),
    ("Monitor script", "absent.sh", "absent.sh"),
    ("Monitor URL", "example", "whole http"),
    ("Deliver to", "nowhere", "no channel 'nowhere'"),
    ("Alert to", "nowhere", "no channel 'nowhere'"),
    ("Active hours", "often", "often"),
    ("Environment", "1=2", "not a variable's name"),
    ("Provider", "nobody", "no provider 'nobody'"),
    ("Tools", "hammer", "no tool 'hammer'"),
    ("Skills", "juggling", "no skill 'juggling'"),
    ("Cooldown", "soon", "'soon' is not a duration"),
    ("Cooldown", "2", "Give a unit"),
    ("Collect from", "nobody", "There is no job 'nobody'"),
    ("Max turns", "0", "Expected"),
]


async def test_every_refusal_is_at_its_field_in_the_forms_words(panel, gateway):
    page = panel.page
    create(gateway, "taken", message="Hello.")
    await panel.open("/new")
    await panel.fill("Schedule", "manual")
    await panel.fill("Prompt", "Go.")
    for label, value, text in BAD_VALUES:
        control = page.get_by_label(label, exact=True)
        # With its group still folded, as in a draft that was restored.
        before = await control.evaluate("(c, v) => ([c.value, v] = [v, c.value])[1]", value)
        await page.locator("form").evaluate("form => form.requestSubmit()")
        await panel.expect_refusal(label, text)
        [alert] = await page.locator("form").get_by_role("alert").all_inner_texts()
        assert " --" not in f" {alert}"
        await control.fill(before)
    await page.get_by_label("No agent").check()
    await panel.press("Create job")
    await panel.expect_refusal("Gate script", "“No agent” needs a “Gate script”")
    await panel.check_access()


async def test_every_declared_option_is_there_and_can_be_found(panel, gateway):
    page = panel.page
    await panel.open("/new")
    await expect(page.locator("form [name]")).to_have_count(len(option_table()) + 1)
    await page.get_by_role("searchbox").fill("active-hours")
    await expect(panel.card("More options").locator("label:visible")).to_have_text(["Active hours"])
    await panel.fill("Active hours", "09:00-17:00")
    await expect(page.locator("summary:visible")).to_contain_text("1 set")


async def test_a_draft_keeps_its_tick_and_a_dry_run_goes_when_it_is_outdated(panel, gateway):
    page = panel.page
    gateway.script("quiet.sh", "echo '{\"wakeAgent\": false}'")
    await panel.open("/new")
    for label, text in {"Name": "job", "Schedule": "1h", "Prompt": "Go."}.items():
        await panel.fill(label, text)
    await panel.fill("Gate script", "quiet.sh")
    await page.get_by_label("Start paused").check()
    await panel.press("Test gates")
    await expect(panel.card("Dry run")).to_contain_text("stay quiet")
    await panel.fill("Gate script", gateway.script("loud.sh", "echo news"))
    await expect(panel.card("Dry run")).to_have_count(0)
    await page.get_by_role("link", name="wakegate").click()
    await expect(page.locator("form [name=schedule]")).to_have_count(0)
    await page.go_back()
    await page.get_by_role("button", name="Create job").dblclick()
    await expect(page.locator(".title .badge")).to_have_text("Paused")
    assert gateway.get("/api/crons")["total"] == 1


async def test_the_form_knows_this_homes_defaults_and_its_jobs_names(panel, gateway):
    page = panel.page
    with WebhookServer() as hook:
        gateway.configure(
            channels={"ops": hook.table}, cron={"deliver": "ops", "provider": "relay"}
        )
        gateway.post("/api/gateway/reload")
    create(gateway, "source", message="Hello.")
    create(gateway, collect_from=["source"], deliver="local")
    await panel.open("/jobs/job/edit")
    await expect(page.get_by_label("Collect from")).to_have_value("source")
    await expect(page.get_by_label("Deliver to")).to_have_value("local")
    await expect(page.locator("#field-prompt-help")).to_contain_text("sent as they are")
    await panel.fill("Deliver to", "")
    await panel.press("Save")
    await expect(panel.card("Settings")).to_contain_text("ops")
    assert show(gateway)["deliver"] == "ops"
