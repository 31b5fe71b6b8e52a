"""Who may answer, and what holds when a service redelivers, refuses or hangs up."""

import asyncio
import threading
import tomllib

import httpx
import pytest
from slack_sdk import WebClient
from slack_sdk.models.blocks import Block
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse

from cron.store.tables.chat import Inbox
from gateway.chat import inbox
from gateway.chat.turn import Turn
from tests.support.chats import SlackChat, TelegramChat
from tests.support.http import LoopbackServer, Response
from tests.support.world import Refused, until


def on(*services):
    return pytest.mark.parametrize("chat", services, indirect=True)


typed = on("telegram", "slack")


async def warnings(world):
    return " ".join((await world.get("/api/gateway/status"))["warnings"])


@typed
async def test_strangers_and_other_chats_get_nothing(world, phone, chat):
    await world.create(message="Hello")
    await phone.connected()
    report, is_slack = await phone.report(), isinstance(chat, SlackChat)
    for who in ({"user": "U0EVE" if is_slack else "666"}, {"chat": "C0ELSE" if is_slack else "5"}):
        chat.tap(report, "Why", **who)
        chat.write("/pause job", **who)
        chat.write("Tell me more", reply_to=report, **who)
    chat.write("small talk")
    assert "every 5m" in (await phone.write("/jobs")).text
    assert len(chat.sent) == 2 and not (await world.job())["paused"]


@on("telegram")
async def test_a_command_for_another_bot_is_left_to_it(world, phone, chat):
    await world.create()
    chat.write("/pause@TheirBot job")
    assert (await phone.write("/jobs@ourbot")).text == "job: every 5m"


@on("slack")
async def test_a_slack_link_is_read_as_its_address_unless_slack_made_it_up(world, phone):
    await world.create("a.com")
    assert "'a.com' is paused" in (await phone.write("!pause <http://a.com|a.com>")).text
    await world.configure(web={"allow": ["127.0.0.1"]})
    with LoopbackServer(lambda request: Response(200, [{"id": 1}, {"id": 2}])) as site:
        await phone.write(f"!watch <{site.url}/list?a=1&amp;b=2|this list> new rows")
    assert [request.path for request in site.requests] == ["/list?a=1&b=2"]


@on("ntfy")
async def test_ntfy_acts_only_on_its_own_tokens_and_ignores_a_replay(world, phone, chat):
    await world.create(schedule="manual", message="Hello")
    report = await phone.report()
    for body in ("/pause job", "not-a-token"):
        httpx.post(report.buttons["Why"]["url"], content=body, verify=False)
    menu = await phone.tap(report, "Snooze")
    await phone.close()
    chat.tap(menu, "1 hour")  # While the gateway is down.
    await world.restart()
    phone.open()
    assert "is snoozed" in (await phone.next()).text
    await phone.tap(report, "Why")
    assert len(chat.sent) == 4 and len(await phone.actions()) == 1


@typed
async def test_a_redelivery_acts_once(world, phone, chat):
    await world.create()
    chat.forgets_offsets = True
    await phone.write("/pause job")
    chat.redeliver()
    await phone.restart()
    await phone.connected()
    chat.redeliver()
    assert "paused" in (await phone.write("/jobs")).text
    assert len(chat.sent) == 2 and len(await phone.actions()) == 1


@typed
async def test_an_update_is_not_acknowledged_until_it_is_stored(world, phone, chat, monkeypatch):
    await world.create()
    real, tries = Inbox.add, []

    def fails_at_first(self, item):
        if len(tries) < 2:
            tries.append(item)
            raise OSError("the disk is full")
        real(self, item)

    monkeypatch.setattr(Inbox, "add", fails_at_first)
    command = "!pause job" if isinstance(chat, SlackChat) else "/pause job"
    assert "is paused" in (await phone.write(command)).text and len(tries) == 2


@on("telegram")
async def test_a_crash_between_acting_and_saying_so_repeats_nothing(world, phone, monkeypatch):
    await world.create()
    reached = asyncio.Event()

    async def never(*said):
        reached.set()
        await asyncio.Event().wait()

    with monkeypatch.context() as patch:
        patch.setattr(Turn, "say", never)
        phone.chat.write("/pause job")
        await reached.wait()
    await phone.restart()
    assert (await phone.next()).text == "Done: you paused the job."
    assert len(await phone.actions()) == 1


@on("telegram")
async def test_rates_are_bounded_and_say_so(world, phone, chat, monkeypatch):
    await world.configure(channels={"phone": {"requests_per_hour": 1}})
    # A report of its own could overtake the answer that the job is running.
    await world.create(schedule="manual", message="Hello", deliver="local")
    await phone.write("/run job")
    await phone.next()
    assert "requests_per_hour" in (await phone.write("/run job")).text
    monkeypatch.setattr(inbox, "MOST_A_MINUTE", 2)
    for _ in range(3):
        chat.write("/pause job")
    assert "are ignored" in (await phone.next()).text
    await until(lambda: not chat.pending)
    world.clock.step(3601)
    assert "is running" in (await phone.write("/run job")).text
    assert not (await world.job())["paused"]


@typed
async def test_listening_outlasts_errors_and_obeys_a_429(world, phone, chat):
    await phone.write("/jobs")
    # A poll that is still on its way would take the first fault with it.
    await until(lambda: not getattr(chat, "pending", ()))
    await phone.close()
    limited = Response(429, {"ok": False, "parameters": {"retry_after": 7}}, {"Retry-After": "7"})
    chat.poll_faults += [limited, lambda socket: socket.close(), Response(502, "<html>")]
    phone.open()
    assert "no jobs" in (await phone.write("/jobs")).text
    assert 7 in world.clock.skipped and not await warnings(world)


@on("slack")
async def test_slack_reconnects_when_asked_or_cut_off(world, phone, chat):
    await phone.write("!jobs")
    chat.tell(type="disconnect", reason="refresh_requested")
    await until(lambda: chat.connections == 2)
    chat.drop_connections()
    await until(lambda: chat.connections >= 3)
    chat.write("!jobs", bot_id="B1")
    chat.write("!deploy")
    assert "no command 'deploy'" in (await phone.write("/deploy")).text
    assert "healthy" in (await phone.write("<@U0BOT> status")).text
    await until(lambda: not chat.unacked)


@pytest.mark.parametrize(
    "chat, fault, cure",
    [
        ("telegram", "poller", "Stop it, or give wakegate a bot of its own"),
        ("telegram", "webhook", "deleteWebhook"),
        ("slack", "revoked", "Check the token in SLACK_APP_TOKEN"),
        ("slack", "too_many_websockets", "an app of its own"),
    ],
    indirect=["chat"],
)
async def test_a_rival_or_a_revoked_token_is_shown_and_stops_no_sending(
    world, phone, chat, fault, cure
):
    await phone.write("/jobs")
    if fault == "revoked":
        chat.app_token = "xapp-another"
        chat.drop_connections()
    elif fault == "too_many_websockets":
        chat.tell(type="disconnect", reason=fault)
    else:
        await until(lambda: not chat.pending)
        url, asked = f"{chat.url}/bot{chat.token}/getUpdates", {"allowed_updates": []}
        chat.webhook = fault == "webhook"
        chat.write("hello") if chat.webhook else httpx.post(url, json=asked, verify=False)
    await until(lambda: world.service.listening.problems)
    assert cure in await warnings(world) and cure in str((await world.get("doctor"))["problems"])
    await world.create(message="Hello")
    assert (await phone.report()).text == "Hello"
    assert not any("deleteWebhook" in request.path for request in chat.requests)


@on("telegram")
async def test_channels_on_one_bot_share_one_poll(world, phone, chat):
    await world.configure(channels={"other": chat.table | {"chat_id": "77"}})
    await phone.write("/jobs")
    await phone.write("/jobs")
    assert not await warnings(world) and len(chat.sent) == 2


@typed
async def test_pairing_finds_the_ids_and_saves_them(world, phone, chat):
    unpaired = {"kind": chat.table["kind"], "base_url": chat.url, "token_env": next(iter(chat.env))}
    world.config["channels"]["phone"] = unpaired
    await world.configure()
    started = await world.post("/api/channels/pair", name="Phone")
    chat.write("pair WRONGCODE1", user="U0EVE" if isinstance(chat, SlackChat) else "666")
    assert "Paired" in (await phone.write(started["send"].lower())).text
    state = await world.get("/api/channels/pair", name="phone")
    assert (state["paired"], state["chat_id"], state["user_id"]) == (True, chat.chat_id, chat.user)
    chat.write(started["send"], user="U0EVE" if isinstance(chat, SlackChat) else "666")
    assert (
        "no jobs" in (await phone.write("!jobs" if isinstance(chat, SlackChat) else "/jobs")).text
    )
    saved = tomllib.loads(world.home.config.read_text())["channels"]["phone"]
    assert saved == unpaired | {"chat_id": chat.chat_id, "listen": True, "allow_users": [chat.user]}


@on("telegram")
async def test_a_code_expires_and_cannot_move_a_channel(world, phone, chat):
    chat.write((await world.post("/api/channels/pair", name="phone"))["send"], chat="5", user="6")
    with pytest.raises(Refused, match="came from chat 5"):
        while True:
            await world.get("/api/channels/pair", name="phone")
    code = (await world.post("/api/channels/pair", name="phone"))["send"]
    world.clock.step(601)
    chat.write(code, user="6")
    await phone.write("/jobs")
    assert world.service.loaded.config.channels["phone"].allow_users == (chat.user,)


@pytest.mark.parametrize(
    "base, has_link", [("https://example.org/w/", True), ("http://localhost", False)]
)
async def test_a_channel_that_does_not_listen_links_to_the_run(world, hook, base, has_link):
    with TelegramChat() as chat:
        world.environ.update(chat.env)
        table = chat.table | {"listen": False}
        await world.configure(channels={"chat": table}, gateway={"public_url": base})
        job = await world.create(message="Hello", deliver="hook,chat")
        link = f"{base.rstrip('/')}/#/jobs/{job['id']}/runs/{(await world.run())['id']}"
        assert hook.events[0]["link"] == link
        assert list(chat.sent[0].buttons.values()) == [link] * has_link


@on("slack")
async def test_slacks_own_client_works_with_the_stand_in_and_accepts_our_blocks(world, phone, chat):
    await world.create(message="Hello")
    report = await phone.report()
    await phone.close()
    blocks = [Block.parse(block) for block in chat._blocks[report.id]]
    assert [block.to_dict()["type"] for block in blocks] == ["section", "actions"]  # It validates.
    web, heard = WebClient(chat.bot_token, base_url=f"{chat.url}/api/"), threading.Event()
    web.proxy = None
    assert web.chat_postMessage(channel=chat.chat_id, text="Hi", thread_ts=report.id)["ts"]
    web.files_upload_v2(content="é", filename="a.txt", channel=chat.chat_id)
    client = SocketModeClient(chat.app_token, web_client=web, auto_reconnect_enabled=False)
    client.proxy = None

    def acknowledge(client, request):
        if request.payload["actions"][0]["value"] == report.buttons["Why"]:
            client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
            heard.set()

    client.socket_mode_request_listeners.append(acknowledge)
    try:
        client.connect()
        await until(lambda: chat.sockets)
        chat.tap(report, "Why")
        await until(lambda: heard.is_set() and not chat.unacked)
    finally:
        client.close()
    assert chat.files == ["é"]


@on("telegram")
async def test_pairing_names_the_bot_and_refuses_an_anonymous_sender(world, phone, chat):
    send = (await world.post("/api/channels/pair", name="phone"))["send"]
    assert send.startswith("/pair@OurBot ")
    chat.write(send, user="1087968824", sender_chat={"id": -5, "type": "supergroup"})
    with pytest.raises(Refused, match="hides who sent it"):
        while True:
            await world.get("/api/channels/pair", name="phone")
    assert world.service.loaded.config.channels["phone"].allow_users == (chat.user,)


@typed
async def test_a_reply_with_a_picture_is_answered(world, phone, chat, model):
    await world.create(schedule="manual")
    report = await phone.report()
    await phone.connected()
    if isinstance(chat, SlackChat):
        chat.write("And this?", reply_to=report, subtype="file_share")
    else:
        chat.write("", reply_to=report, caption="And this?")

    async with asyncio.timeout(30):
        while len(model.requests) < 2:
            await world.tick()
    assert "And this?" in model.prompts[1]
