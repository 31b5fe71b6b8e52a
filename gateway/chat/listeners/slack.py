"""Slack, by Socket Mode: a WebSocket that the gateway opens."""

import html
import importlib
import json
import logging
import re
from collections import OrderedDict
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import anyio
import anyio.to_thread
import structlog

from cron.records.chat import Update
from cron.support.errors import Refusal
from cron.support.http.client import current_network
from cron.support.http.network import tls_context
from cron.support.units import MIB
from gateway.chat.listener import Receiver, Rival
from gateway.delivery.account import Account
from gateway.delivery.channel import DeliveryError
from gateway.delivery.channels.slack_bot import SlackApi

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

Json = dict[str, Any]

_PING_EVERY = 30
# Slack counts an app's connections only in its greeting, so a shared one is looked at again.
_RECOUNT_AFTER = 60.0
_TAPPED_KEPT = 100
_SHARED = (
    "Another program is connected as the same Slack app, and gets some of its events. Stop it, or "
    "give wakegate an app of its own."
)
_LINK = re.compile(r"<((?:https?|mailto):[^|>]*)(?:\|([^>]*))?>")
_MENTION_FIRST = re.compile(r"\s*<@(\w+)(?:\|[^>]*)?>\s*")

log = structlog.get_logger()
# At DEBUG it would log the connection's ticket.
logging.getLogger("websockets").setLevel(logging.WARNING)


class SlackListener:
    def __init__(self, account: Account) -> None:
        self._app = SlackApi(account, account.settings.socket_token_env)
        self._bot = SlackApi(account, account.settings.bot_token_env)
        self.address = (self._app.server, self._app.token)
        # A message's buttons can only be removed by sending the rest of it again.
        self._tapped: OrderedDict[str, Json] = OrderedDict()

    async def listen(self, receiver: Receiver) -> None:
        await anyio.to_thread.run_sync(importlib.import_module, "websockets.asyncio.client")
        from websockets.exceptions import WebSocketException

        url = str((await self._app.call("apps.connections.open")).get("url"))
        try:
            async with await _connect(url) as socket:
                await self._read(socket, receiver)
        except (WebSocketException, OSError, ImportError, ValueError, Refusal) as error:
            cause = self._app.exchange.quote(str(error).replace(url, "its URL")) or "no answer"
            raise DeliveryError(
                f"The connection to Slack failed ({cause}). Check the network."
            ) from None

    async def remove_buttons(self, tap: Update) -> None:
        if message := self._tapped.pop(tap.key, None):
            blocks = [
                block for block in message.get("blocks", ()) if block.get("type") != "actions"
            ]
            where = {"channel": tap.chat, "ts": tap.replies_to}
            await self._bot.call("chat.update", **where, text=message.get("text"), blocks=blocks)

    async def _read(self, socket: "ClientConnection", receiver: Receiver) -> None:
        with anyio.CancelScope() as connection:
            while True:
                frame = json.loads(await socket.recv())
                if not isinstance(frame, dict):
                    continue
                if frame.get("type") == "hello":
                    receiver.connected()
                    if frame.get("num_connections") not in (None, 0, 1):
                        receiver.warn(Rival(_SHARED))
                        connection.deadline = anyio.current_time() + _RECOUNT_AFTER
                elif frame.get("type") == "disconnect":
                    return _check_routine(frame.get("reason"))
                elif envelope := frame.get("envelope_id"):
                    if update := self._as_update(frame):
                        await receiver.receive(update)
                    await socket.send(json.dumps({"envelope_id": envelope}))

    def _as_update(self, frame: Json) -> Update | None:
        try:
            payload = frame["payload"]
            if frame["type"] == "events_api":
                return _message(payload)
            if frame["type"] == "slash_commands":
                return _command(payload)
            if payload["type"] != "block_actions":
                return None
            tap = _tap(payload)
        except (LookupError, TypeError, AttributeError) as error:
            log.warning("update_unreadable", error=repr(error))
            return None
        self._tapped[tap.key] = payload.get("message") or {}
        if len(self._tapped) > _TAPPED_KEPT:
            self._tapped.popitem(last=False)
        return tap


async def _connect(url: str) -> "ClientConnection":
    from websockets.asyncio.client import connect

    network, parts = current_network(), urlsplit(url)
    is_tls, tls = parts.scheme == "wss", None
    if is_tls:
        tls = await anyio.to_thread.run_sync(tls_context, network.cert_file, network.cert_dir)
    scheme, port = ("https", 443) if is_tls else ("http", 80)
    proxy = network.proxy_for(scheme, parts.hostname or "", parts.port or port)
    return await connect(
        url, ssl=tls, proxy=proxy, ping_interval=_PING_EVERY, close_timeout=1, max_size=4 * MIB
    )


def _check_routine(reason: object) -> None:
    if reason == "too_many_websockets":
        raise Rival(_SHARED)
    if reason == "link_disabled":
        raise DeliveryError("Socket Mode is off. Turn it on in the app's settings.", permanent=True)


def _tap(payload: Json) -> Update:
    user, action, tapped = (
        payload["user"],
        payload["actions"][0],
        payload["container"]["message_ts"],
    )
    return Update(
        key=f"tap {user['id']} {action['action_ts']}",
        chat=str(payload["channel"]["id"]),
        user=str(user["id"]),
        user_name=str(user.get("username") or ""),
        token=str(action["value"]),
        replies_to=str(tapped),
        answer_under=(payload.get("message") or {}).get("thread_ts"),
    )


def _message(payload: Json) -> Update | None:
    """Slack keeps /status for itself, so a command may also follow `!` or the bot's name."""
    event = payload["event"]
    is_typed = event.get("subtype") in (None, "thread_broadcast", "file_share") and not event.get(
        "bot_id"
    )
    if event["type"] not in ("message", "app_mention") or not is_typed:
        return None
    text, thread = str(event.get("text") or ""), event.get("thread_ts")
    bots = {each.get("user_id") for each in payload.get("authorizations") or ()}
    if (mention := _MENTION_FIRST.match(text)) and mention[1] in bots:
        text = text[mention.end() :] if thread else "/" + text[mention.end() :].lstrip("/!")
    return Update(
        # Not the event's id: a mention comes as two events.
        key=f"message {event['channel']} {event['ts']}",
        chat=str(event["channel"]),
        user=str(event["user"]),
        text=re.sub(r"^\s*!(?=\w)", "/", _plain(text)),
        is_private=event.get("channel_type") == "im",
        replies_to=thread,
        answer_under=thread,
    )


def _command(payload: Json) -> Update:
    words = _plain(payload.get("text") or "")
    is_prefix = payload["command"] == "/wakegate"
    return Update(
        key=f"command {payload['trigger_id']}",
        chat=str(payload["channel_id"]),
        user=str(payload["user_id"]),
        user_name=str(payload.get("user_name") or ""),
        text=f"/{words or 'help'}" if is_prefix else f"{payload['command']} {words}",
        is_private=True,  # Only this app gets it, so it is no other bot's.
    )


def _plain(text: str) -> str:
    """The text without Slack's escapes, and with each link as its address."""
    return html.unescape(_LINK.sub(_address, text))


def _address(link: re.Match[str]) -> str:
    """Slack makes a link of a job named a.com, which must stay so. Any other label hides a URL."""
    url, label = link[1], link[2]
    return label if url in (f"http://{label}", f"mailto:{label}") else url
