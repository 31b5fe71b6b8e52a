"""Chats that can answer: stand-ins for Telegram and Slack, and a real ntfy server's subscriber.

Each has `table` and `env` for the config, `sent` for what the gateway said, and `tap`.
"""

import email
import html
import itertools
import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.channels import TelegramServer, utf16_length
from tests.support.http import LoopbackServer, Response


@dataclass
class Sent:
    """`buttons` maps a label to what a tap sends back."""

    id: str
    text: str
    buttons: dict = field(default_factory=dict)
    under: str | None = None
    at: float = field(default_factory=time.monotonic)
    has_buttons: bool = True


class TelegramChat(TelegramServer):
    """An update stays until a poll confirms it, and a new poll ends the one before with 409.

    While `forgets_offsets` is set, a confirmation is lost once. `poll_faults` answer polls first.
    """

    user = "1001"

    def __init__(self):
        super().__init__()
        self.sent, self.files, self.answered, self.pending, self.poll_faults = [], [], [], [], []
        self.webhook, self.forgets_offsets, self.polls = None, False, 0
        self._changed, self._serial = threading.Condition(), itertools.count(100)

    @property
    def table(self):
        return super().table | {"listen": True, "allow_users": [self.user]}

    def tap(self, message, label, user=None, chat=None):
        about = {"message_id": int(message.id), "chat": self._chat(chat), "date": 1}
        press = {"id": f"p{next(self._serial)}", "from": self._sender(user), "message": about}
        self._queue(callback_query=press | {"data": message.buttons[label], "chat_instance": "1"})

    def write(self, text, reply_to=None, user=None, chat=None, **more):
        message = {"message_id": next(self._serial), "chat": self._chat(chat), "text": text} | more
        message |= {"reply_to_message": {"message_id": int(reply_to.id)}} if reply_to else {}
        self._queue(message=message | {"from": self._sender(user), "date": 1})

    def redeliver(self):
        self._queue(**{key: value for key, value in self._last.items() if key != "update_id"})

    def _chat(self, chat):
        number = int(chat or self.chat_id)
        return {"id": number, "type": "private" if number > 0 else "supergroup"}

    def _sender(self, user):
        return {"id": int(user or self.user), "is_bot": False, "first_name": "A", "username": "ada"}

    def _queue(self, **update):
        with self._changed:
            self._last = {"update_id": next(self._serial), **update}
            self.pending.append(self._last)
            self._changed.notify_all()

    def accept(self, request):
        token, _, method = request.path.removeprefix("/bot").partition("/")
        if token != self.token:
            return self.error(401, "Unauthorized")
        if method == "getUpdates":
            return self._poll(request.json)
        if method == "sendMessage":
            return self._send(request)
        if method == "getMe":
            return Response(200, {"ok": True, "result": {"id": 1, "username": "OurBot"}})
        if method == "sendDocument":
            head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
            [file] = [
                p for p in email.message_from_bytes(head + request.body).walk() if p.get_filename()
            ]
            self.files.append(file.get_payload(decode=True).decode())
        elif method == "sendPhoto":
            if b'name="photo"; filename=' not in request.body:
                return self.error(400, "Bad Request: there is no photo in the request")
        elif method == "answerCallbackQuery":
            self.answered.append(request.json["callback_query_id"])
        elif method == "editMessageReplyMarkup":
            edited = next(each for each in self.sent if each.id == str(request.json["message_id"]))
            edited.has_buttons = bool(request.json["reply_markup"]["inline_keyboard"])
        else:
            return self.error(404, "Not Found")
        return Response(200, {"ok": True, "result": True})

    def _send(self, request):
        body = request.json
        keys = [
            key for row in body.get("reply_markup", {}).get("inline_keyboard", ()) for key in row
        ]
        if any(len(key.get("callback_data", "").encode()) > 64 for key in keys):
            return self.error(400, "Bad Request: BUTTON_DATA_INVALID")
        if any("//localhost" in key.get("url", "") for key in keys):
            return self.error(400, "Bad Request: BUTTON_URL_INVALID")
        with self._changed:
            if (response := super().accept(request)).status != 200:
                return response
            buttons = {key["text"]: key.get("callback_data") or key["url"] for key in keys}
            under = body.get("reply_parameters", {}).get("message_id")
            number = next(self._serial)
            self.sent.append(Sent(str(number), self.messages[-1], buttons, under and str(under)))
        return Response(200, {"ok": True, "result": {"message_id": number}})

    def _poll(self, asked):
        if self.poll_faults:
            return self.poll_faults.pop(0)
        if self.webhook:
            return self.error(409, "Conflict: can't use getUpdates method while webhook is active")
        with self._changed:
            mine = self.polls = self.polls + 1
            self._changed.notify_all()
            if asked.get("offset") and self.forgets_offsets:
                self.forgets_offsets = False
            else:
                self.pending = [u for u in self.pending if u["update_id"] >= asked.get("offset", 0)]
            self._changed.wait_for(
                lambda: self.pending or self.polls != mine or self.closing.is_set(),
                min(asked.get("timeout", 0), 50),
            )
            if self.polls != mine:
                return self.error(409, "Conflict: terminated by other getUpdates request")
            wanted = [u for u in self.pending if u.keys() & set(asked["allowed_updates"])]
            return Response(200, {"ok": True, "result": wanted[: asked.get("limit", 100)]})

    def __exit__(self, *exc_info):
        self.stop()
        with self._changed:
            self._changed.notify_all()


class SlackChat(LoopbackServer):
    """The Web API and Socket Mode. An envelope goes to one connection, and waits in `unacked`.

    An unacknowledged event is sent again to a new connection. A tap or a command never is.
    """

    user, chat_id = "U0ADA", "C0OPS"
    bot_token, app_token = "xoxb-stand-in-bot-token", "xapp-stand-in-app-token"

    def __init__(self):
        super().__init__()
        self.env = {"SLACK_BOT_TOKEN": self.bot_token, "SLACK_APP_TOKEN": self.app_token}
        self.sent, self.files, self.sockets, self.poll_faults = [], [], [], []
        self.unacked, self.connections, self._blocks = {}, 0, {}
        self._tickets, self._serial, self._lock = set(), itertools.count(100), threading.RLock()

    @property
    def table(self):
        where = {"kind": "slack", "chat_id": self.chat_id, "base_url": self.url}
        return where | {"listen": True, "allow_users": [self.user]}

    def __enter__(self):
        self._ws = serve(self._connected, "127.0.0.1", 0, ping_interval=None)
        threading.Thread(target=self._ws.serve_forever, daemon=True).start()
        return self.start()

    def __exit__(self, *exc_info):
        self.drop_connections()
        self._ws.shutdown()
        self.stop()

    def tap(self, message, label, user=None, chat=None):
        action = {"action_id": "a", "value": message.buttons[label], "action_ts": self._ts()}
        payload = {
            "type": "block_actions",
            "user": {"id": user or self.user, "username": "ada"},
            "channel": {"id": chat or self.chat_id},
            "container": {"type": "message", "message_ts": message.id},
            "message": {"ts": message.id, "text": message.text, "blocks": self._blocks[message.id]},
            "actions": [action],
        }
        self._push("interactive", payload)

    def write(self, text, reply_to=None, user=None, chat=None, **more):
        where = {"channel": chat or self.chat_id, "user": user or self.user}
        if text.startswith("/"):
            typed = {"command": "/wakegate", "text": text[1:], "trigger_id": self._ts()}
            ids = {"channel_id": where["channel"], "user_id": where["user"], "user_name": "ada"}
            return self._push("slash_commands", typed | ids)
        event = {"type": "message", "text": text, "ts": self._ts(), "channel_type": "channel"}
        event |= {"thread_ts": reply_to.under or reply_to.id} if reply_to else {}
        envelope = {"event_id": f"Ev{self._ts()}", "authorizations": [{"user_id": "U0BOT"}]}
        return self._push("events_api", envelope | {"event": event | where | more})

    def redeliver(self):
        self._push(*self._last, retry_attempt=1)

    def failed_taps(self):
        """Those that their user has seen fail since the last call."""
        failed = [key for key, each in self.unacked.items() if each["type"] == "interactive"]
        return [self.unacked.pop(key) for key in failed]

    def tell(self, **frame):
        self.sockets[-1].send(json.dumps(frame))

    def drop_connections(self):
        for connection in list(self.sockets):
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)

    def _ts(self):
        return f"1799400000.{next(self._serial):06}"

    def _push(self, kind, payload, **more):
        envelope = {"type": kind, "envelope_id": f"e{self._ts()}", "payload": payload, **more}
        with self._lock, suppress(IndexError, ConnectionClosed):
            self._last, self.unacked[envelope["envelope_id"]] = (kind, payload), envelope
            self.tell(**envelope)

    def _connected(self, connection):
        with suppress(ConnectionClosed, KeyError):
            self._tickets.remove(connection.request.path)
            try:
                with self._lock:
                    self.sockets.append(connection)
                    self.connections += 1
                    self.tell(type="hello", num_connections=len(self.sockets))
                    for envelope in list(self.unacked.values()):
                        if envelope["type"] == "events_api":
                            self.tell(**envelope | {"retry_attempt": 1})
                for frame in connection:
                    self.unacked.pop(json.loads(frame)["envelope_id"], None)
            finally:
                self.sockets.remove(connection)

    def respond(self, request):
        if request.path == "/upload":
            self._uploaded = request.body
            return Response(200, "OK")
        method = request.path.removeprefix("/api/")
        if method == "apps.connections.open" and self.poll_faults:
            return self.poll_faults.pop(0)
        token = self.app_token if method == "apps.connections.open" else self.bot_token
        if request.headers["Authorization"] != f"Bearer {token}":
            return Response(200, {"ok": False, "error": "invalid_auth"})
        is_json = "json" in request.headers.get("Content-Type", "")
        given = request.json if is_json else dict(parse_qsl(request.body.decode()))
        result = getattr(self, "_" + method.replace(".", "_"))(given)
        return Response(200, {"ok": "error" not in result, **result})

    def _apps_connections_open(self, given):
        self._tickets.add(ticket := f"/link?ticket={self._ts()}")
        return {"url": f"ws://127.0.0.1:{self._ws.socket.getsockname()[1]}{ticket}"}

    def _chat_postMessage(self, given):
        blocks = given.get("blocks") or []
        blocks = json.loads(blocks) if isinstance(blocks, str) else blocks
        if given["channel"] != self.chat_id:
            return {"error": "channel_not_found"}
        texts = [block["text"]["text"] for block in blocks if block["type"] == "section"]
        if any(utf16_length(text) > 3000 for text in texts):
            return {"error": "invalid_blocks"}
        buttons = {e["text"]["text"]: e["value"] for b in blocks for e in b.get("elements", ())}
        self._blocks[ts := self._ts()] = blocks
        text = html.unescape(texts[0] if texts else given["text"])
        self.sent.append(Sent(ts, text, buttons, given.get("thread_ts")))
        return {"ts": ts, "channel": self.chat_id}

    def _chat_update(self, given):
        edited = next(each for each in self.sent if each.id == given["ts"])
        edited.has_buttons = any(b["type"] == "actions" for b in json.loads(given["blocks"]))
        return {}

    def _files_getUploadURLExternal(self, given):
        self._length = int(given["length"])
        return {"upload_url": f"{self.url}/upload", "file_id": "F1"}

    def _files_completeUploadExternal(self, given):
        if json.loads(given["files"])[0]["id"] != "F1" or len(self._uploaded) != self._length:
            return {"error": "file_not_found"}
        self.files.append(self._uploaded.decode(errors="replace"))
        return {"files": [{"id": "F1"}]}


class NtfyPhone:
    """Subscribes to a real server's topic, and does what the app does with an action."""

    def __init__(self, topic):
        self.topic, self.env, self.sent, self.files = topic, {}, [], []
        self.table = {"kind": "ntfy", "url": topic, "listen": True}
        self._http = httpx.Client(verify=False, trust_env=False, timeout=60)

    def __enter__(self):
        self._is_open, self._is_closed, self._heard = threading.Event(), threading.Event(), set()
        threading.Thread(target=self._subscribe, daemon=True).start()
        assert self._is_open.wait(60)
        return self

    def __exit__(self, *exc_info):
        self._is_closed.set()

    def _subscribe(self):
        """As the app does, it connects again and catches up if the stream breaks or goes quiet."""
        while not self._is_closed.wait(0.01):
            with (
                suppress(httpx.HTTPError, ValueError),
                self._http.stream("GET", f"{self.topic}/json?since=all", timeout=5) as events,
            ):
                for event in map(json.loads, events.iter_lines()):
                    self._is_open.set()
                    if event["event"] == "message" and event["id"] not in self._heard:
                        self._hear(event)
                        self._heard.add(event["id"])

    def _hear(self, event):
        if "attachment" in event:
            self.files.append(self._http.get(event["attachment"]["url"]).text)
        else:
            buttons = {action["label"]: action for action in event.get("actions", ())}
            self.sent.append(Sent(event["id"], event["message"], buttons))

    def tap(self, message, label):
        action = message.buttons[label]
        self._http.post(action["url"], content=action["body"]).raise_for_status()
