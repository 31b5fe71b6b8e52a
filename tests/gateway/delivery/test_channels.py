"""Each HTTP channel against a stand-in for its service."""

import base64
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from cron.support.clock import SystemClock
from cron.support.secrets import Secrets
from gateway.config.channels import ChannelSettings
from gateway.delivery import exchange
from gateway.delivery.channel import DeliveryError, Mail
from gateway.delivery.directory import Directory
from tests.support.channels import (
    DiscordServer,
    NtfyServer,
    SlackServer,
    TelegramServer,
    WebhookServer,
    deliver,
)
from tests.support.http import Response

CHATS = [TelegramServer, DiscordServer, SlackServer, NtfyServer]
ALL = [*CHATS, WebhookServer]
SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield stack.enter_context


async def send(server, message="hello", job_name="repo", **settings):
    await deliver(server.table | settings, server.env, message, job_name)


async def failure(server, **settings):
    with pytest.raises(DeliveryError) as raised:
        await send(server, **settings)
    return raised.value


@pytest.mark.parametrize("service", ALL)
async def test_plain_text_arrives_as_written(start, service):
    server = start(service())
    text = "a_b_c = 2 * 3 * 4 <tag> & &amp; é 🎉\n\n  [INFO] C:\\new\n- old\n+ new\n> 1. x"
    await send(server, text)
    assert server.messages == [text]


@pytest.mark.parametrize("service", CHATS)
async def test_a_long_message_with_emoji_and_code_arrives_in_order(start, service):
    server = start(service())
    lines = [f"line{number:03} <&> 🎉👩‍👩‍👧 and some words" for number in range(290)]
    await send(server, "\n".join([*lines[:50], "```python", *lines[50:250], "```", *lines[250:]]))
    arrived = "\n".join(server.messages).split("\n")
    assert len(server.messages) > 2
    assert [line for line in arrived if not line.startswith("```")] == lines


@pytest.mark.parametrize("service", ALL)
@pytest.mark.parametrize(
    ("response", "permanent", "wait"),
    [
        (Response(503, "<html>down</html>"), False, None),
        (Response(429, "slow", {"Retry-After": "17"}), False, 17),
        (Response(429, "slow", {"Retry-After": "9" * 400}), False, 86400),
        (Response(408), False, None),
        (Response(302, "", {"Location": "/elsewhere"}), False, None),
        (Response(200, {"ok": False, "error": "nope"}), False, None),
        (Response(200, b"junk", {"Content-Encoding": "gzip"}), False, None),
        (Response(500, "[" * 100_000), False, None),
        (Response(403, {"parameters": 7, "description": [], "retry_after": "x"}), True, None),
        (Response(410), True, None),
    ],
)
async def test_failures_are_told_apart(start, service, response, permanent, wait):
    server = start(service())
    server.fail_with = response
    error = await failure(server)
    assert (error.permanent, error.retry_after, len(server.requests)) == (permanent, wait, 1)
    assert len(str(error)) < 400


@pytest.mark.parametrize("service", CHATS)
@pytest.mark.parametrize(
    "body", ["<html>Sign in to the Wi-Fi</html>", "", [], b"\xff" * 400_000], ids=len
)
async def test_a_200_from_something_else_is_no_success(start, service, body):
    server = start(service())
    server.fail_with = Response(200, body)
    assert not (await failure(server)).permanent


@pytest.mark.parametrize("service", ALL)
async def test_silence_and_a_closed_port_can_be_retried(service, monkeypatch):
    with service() as server, monkeypatch.context() as patch:
        patch.setattr(exchange, "DEADLINE", 0.05)
        server.fail_with = server.hang
        silent = await failure(server)
    closed = await failure(server)
    assert "no answer within" in str(silent) and "could not be reached" in str(closed)
    assert not silent.permanent and not closed.permanent


@pytest.mark.parametrize("service", CHATS)
async def test_a_secret_that_the_service_echoes_is_masked(start, service, caplog):
    caplog.set_level("INFO")
    server = start(service())
    server.respond = lambda request: Response(500, f"Cannot POST {request.path}\x1b[2J")
    shown = str(await failure(server)) + caplog.text
    secret = server.token if service is TelegramServer else server.path.rpartition("/")[2]
    assert "Cannot POST" in shown and secret not in shown and "\x1b" not in shown


@pytest.mark.parametrize("service", [DiscordServer, SlackServer])
async def test_nobody_is_pinged(start, service):
    server = start(service())
    for text in (
        "@everyone <!channel> <@123>",
        "**@here** `<!here>` [<!channel>](http://a.b/<!x>)",
    ):
        await send(server, text)
    assert len(server.messages) == 2 and server.pings == []


@pytest.mark.parametrize("service", ALL)
async def test_a_lone_surrogate_is_replaced(start, service):
    server = start(service())
    await send(server, "a\ud800b", job_name="x\udc00")
    assert server.messages == ["a?b"]


async def test_telegram_resends_plain_text_when_markup_is_refused(start):
    server = start(TelegramServer())
    server.refuses_markup = True
    await send(server, "**a** < b @someone")
    assert server.messages == ["**a** < b @\u200bsomeone"]
    assert "parse_mode" not in server.requests[1].json


async def test_telegram_follows_a_group_that_moved(start):
    server = start(TelegramServer())
    server.migrated, server.refuses_markup = {"-55": int(server.chat_id)}, True
    await send(server, chat_id=-55)
    assert server.messages == ["hello"]


async def test_telegram_threads_and_refusals(start):
    server = start(TelegramServer())
    await send(server, thread_id="42")
    assert server.requests[0].json["message_thread_id"] == 42
    for settings, fix in [({"thread_id": 7}, "thread_id"), ({"chat_id": 1}, "chat_id")]:
        error = await failure(server, **settings)
        assert error.permanent and f"Check {fix}" in str(error)
    server.env = {"TELEGRAM_BOT_TOKEN": "1:wrong-token"}
    assert "TELEGRAM_BOT_TOKEN" in str(await failure(server))


async def test_waits_asked_for_in_a_body_are_passed_on(start):
    telegram, discord = start(TelegramServer()), start(DiscordServer())
    telegram.fail_with = telegram.error(429, "Too Many Requests: retry after 9", retry_after=9)
    discord.fail_with = Response(
        429, {"message": "You are being rate limited.", "retry_after": 1.5}
    )
    assert (await failure(telegram)).retry_after == 9
    assert (await failure(discord)).retry_after == 1.5


async def test_discord_waits_keeps_its_thread_and_stops_after_404(start):
    server = start(DiscordServer())
    await send(server, url=server.table["url"] + "?thread_id=5")
    await send(server, thread_id=6)
    queries = [request.path.partition("?")[2] for request in server.requests]
    assert queries == ["thread_id=5&wait=true", "wait=true&thread_id=6"]
    assert (await failure(server, url=server.url + "/api/webhooks/1/gone")).permanent


async def test_ntfy_titles_cannot_inject_headers(start):
    server = start(NtfyServer(token="tk_abcdefgh"))
    for name in ("a\r\nX-Email: me@example.org", "Büro 🎉", "=?UTF-8?B?eA==?="):
        await send(server, job_name=name)
    assert server.titles == ["a X-Email: me@example.org", "Büro 🎉", "=?UTF-8?B?eA==?="]
    assert "X-Email" not in server.requests[0].headers


async def test_ntfy_never_gets_an_attachment(start):
    server = start(NtfyServer())
    await send(server, "x" * 4095)
    await send(server, "é" * 2048)
    assert [len(text.encode()) for text in server.messages] == [4095, 4094, 2]


@pytest.mark.parametrize("secret", [SECRET, SECRET.rstrip("="), SECRET.removeprefix("whsec_")])
async def test_a_webhook_is_signed_and_keeps_its_id(start, secret):
    server = start(WebhookServer(secret))
    tables = {"hook": ChannelSettings(**server.table)}
    channel = Directory(tables, Secrets(server.env), SystemClock()).open("hook")
    event = {"id": "m1", "kind": "alert", "job_id": "j", "job_name": "é", "run_id": "r"}
    for _ in range(2):
        await channel.send(Mail(**event, message="🎉\r\n"))
    assert server.events == [event | {"message": "🎉\r\n"}] * 2
    assert [request.headers["webhook-id"] for request in server.requests] == ["m1", "m1"]
    server.env = {"HOOK_SECRET": "whsec_b3RoZXIga2V5"}
    assert "401" in str(await failure(server))


@pytest.mark.parametrize(
    "body", ["", "Accepted", {"ok": True}, {"error": None}, b"x" * 400_000], ids=len
)
async def test_a_webhook_may_answer_anything_but_failure(start, body):
    server = start(WebhookServer())
    server.fail_with = Response(200, body)
    await send(server)
    assert "webhook-signature" not in server.requests[0].headers


async def test_a_webhook_behind_a_restarting_proxy_is_tried_again(start):
    server = start(WebhookServer())
    server.fail_with = Response(404)
    assert not (await failure(server)).permanent


def test_heavy_libraries_wait_for_a_send():
    program = """
import sys
from cron.support.secrets import Secrets
from gateway.delivery import pinger
from gateway.delivery.directory import ChannelSettings, Directory
kinds = ("discord", "slack", "ntfy", "webhook", "apprise")
tables = {kind: ChannelSettings(kind=kind, url="http://127.0.0.1/x") for kind in kinds}
directory = Directory(tables, Secrets({}), None)
directory.describe(), [directory.split(kind, "**x**\\n" * 9000, None) for kind in kinds]
print(sorted({"httpx", "apprise", "markdown_it", "wcwidth"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize("between", ["\n", " "])
async def test_telegram_gets_at_most_100_entities_in_a_part(between):
    links = [f"[n {number}](http://a.io/{number})" for number in range(130)]
    with TelegramServer() as telegram:
        await deliver(telegram.table, telegram.env, between.join(links))
    counts = [request.json["text"].count("<a href") for request in telegram.requests]
    assert sum(counts) == 130 and len(counts) == 2 and max(counts) <= 100


async def test_discord_gets_the_user_agent_that_it_requires():
    with DiscordServer() as discord:
        await deliver(discord.table, discord.env, "News")
    assert re.fullmatch(r"DiscordBot \(\S+, [\d.]+\)", discord.requests[0].headers["User-Agent"])
