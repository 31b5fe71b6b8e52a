"""Channels and unsent mail in Chromium: Cancel cancels, and no text claims too much."""

import threading
import tomllib

import pytest
from playwright.async_api import expect

from tests.gateway.panel.test_overview import connect
from tests.support.browser import create, run
from tests.support.channels import TelegramServer, WebhookServer
from tests.support.http import Response
from tests.support.installed import eventually

pytestmark = pytest.mark.asyncio(loop_scope="session")


def hold_back(server):
    """Gives two events: that a request has come, and one that lets it be answered."""
    came, go = threading.Event(), threading.Event()
    server.respond = lambda request: (came.set(), go.wait(60), server.accept(request))[-1]
    return came, go


def outbox(gateway):
    return gateway.get("/api/crons/outbox")["outbox"]


@pytest.mark.parametrize("way_out", ["Cancel", "Escape"])
async def test_a_change_that_is_cancelled_during_its_test_saves_nothing(panel, gateway, way_out):
    with WebhookServer() as old, WebhookServer() as new:
        connect(gateway, ops=old)
        came, go = hold_back(new)
        await panel.open()
        await panel.press("Channel ops")
        await panel.press("Change")
        await panel.fill("Webhook URL", new.table["url"])
        await panel.press("Send a test and save")
        eventually(came.is_set)
        if way_out == "Escape":
            await panel.page.keyboard.press("Escape")
        else:
            await panel.dialog.get_by_role("button", name="Cancel").click()
        await expect(panel.dialog).to_have_count(0)
        go.set()
        eventually(lambda: new.messages)
        await panel.press("Channel ops")
        await expect(panel.dialog).to_contain_text(f"127.0.0.1:{old.port}")
    assert not any(url.endswith("panel/channel") for url in panel.requests)


async def test_removing_a_channel_hands_over_its_mail_and_its_duties(panel, gateway):
    with WebhookServer() as down, WebhookServer() as up:
        down.fail_with = Response(503)
        gateway.configure(
            channels={"down": down.table, "up" * 30: up.table},
            cron={"deliver": "down"},
            delivery={"retry_after": ["1h"], "alerts": "down"},
        )
        gateway.post("/api/gateway/reload")
        create(gateway, message="**Hello.**")
        run(gateway)
        eventually(lambda: outbox(gateway)[0]["error"])
        await panel.open()
        await panel.press("Channel down")
        await panel.press("Remove")
        await expect(panel.dialog).to_contain_text("used by 'job'")
        await panel.press("Close")
        gateway.post("/api/crons/delete", job_id="job")
        await expect(panel.page.locator(".problem strong")).to_have_text("job")
        await expect(panel.page.locator(".problem q")).to_have_text("Hello.")
        await panel.press("Channel down")
        await panel.press("Remove")
        await expect(panel.dialog).to_contain_text(
            "1 unsent message, the reports of new jobs, and alerts"
        )
        await panel.check_access()
        await panel.press("Remove", panel.dialog)
        eventually(lambda: up.messages == ["**Hello.**"] and not outbox(gateway))
    config = tomllib.loads(gateway.home.config.read_text())
    assert config["cron"]["deliver"] == config["delivery"]["alerts"] == "up" * 30


async def test_retrying_a_later_message_tries_the_queue_and_keeps_its_time(panel, gateway):
    with WebhookServer() as hook:
        connect(gateway, ops=hook)
        for name, status in (("first", 410), ("second", 503), ("third", 503)):
            hook.fail_with = Response(status)
            create(gateway, name, message=name, deliver="ops")
            run(gateway, name)
            eventually(lambda status=status: any(str(status) in str(e) for e in outbox(gateway)))
        before = outbox(gateway)
        gateway.post("/api/crons/outbox/retry", ids=[before[2]["id"]])
        eventually(lambda: outbox(gateway)[1]["attempts"] == 2)
        assert [e["queued_at"] for e in outbox(gateway)] == [e["queued_at"] for e in before]
        hook.fail_with = None
        await panel.open()
        await panel.press("Retry", panel.page.locator(".problem", has_text="first"))
        eventually(lambda: hook.messages == ["first", "second", "third"])


async def test_dropping_a_message_that_is_being_sent_says_so(panel, gateway):
    with WebhookServer() as hook:
        hook.fail_with = Response(503)
        connect(gateway, ops=hook)
        create(gateway, message="Hello.", deliver="ops")
        run(gateway)
        await panel.open()
        await panel.press("Drop")
        came, go = hold_back(hook)
        gateway.post("/api/crons/outbox/retry", all=True)
        eventually(came.is_set)
        await panel.press("Drop", panel.dialog)
        await expect(panel.page.locator(".toast")).to_contain_text("may still arrive")
        go.set()


async def test_a_telegram_channel_is_filled_in_from_the_form(panel, gateway):
    """The form has no field for the server, so the channel's table brings that."""
    with TelegramServer() as telegram:
        stale = {"token_env": "OLD_TOKEN", "chat_id": "1"}
        gateway.configure(channels={"chat": telegram.table | stale})
        gateway.post("/api/gateway/reload")
        await panel.open()
        await panel.press("Channel chat")
        await panel.press("Change")
        await panel.fill("Bot token", telegram.token)
        await panel.fill("Chat id", "me")
        await panel.press("Send a test and save")
        await panel.expect_refusal("Chat id", "must be a number")
        await panel.fill("Chat id", telegram.chat_id)
        await panel.page.keyboard.press("Enter")
        await expect(panel.dialog).to_have_count(0)
        create(gateway, message="Hello.", deliver="chat")
        run(gateway)
        eventually(lambda: len(telegram.messages) == 2)
    assert telegram.token not in gateway.home.config.read_text() + await panel.page.content()
