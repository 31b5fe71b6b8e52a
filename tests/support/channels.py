"""Loopback stand-ins that keep each service's limits and error shapes."""

import html
import re
import socket
from email.header import decode_header, make_header
from urllib.parse import parse_qs, urlsplit

from standardwebhooks import Webhook, WebhookVerificationError

from cron.support.clock import SystemClock
from cron.support.secrets import Secrets
from gateway.config.channels import ChannelSettings
from gateway.delivery.channel import Mail
from gateway.delivery.directory import Directory
from tests.support.http import LoopbackServer, Response


async def deliver(table, env, message, job_name="repo", kind="report", pictures=()):
    """Split a message for the channel that a table describes, and send each part once."""
    directory = Directory({"it": ChannelSettings(**table)}, Secrets(env), SystemClock())
    for number, part in enumerate(directory.split("it", message, "/out/run.md")):
        mail = Mail(f"m{number}", kind, "j", job_name, "r", part, pictures=pictures)
        await directory.open("it").send(mail)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


class ChannelServer(LoopbackServer):
    """`messages` has the texts accepted, in order. `fail_with` answers every request while set.

    `table` is the [channels.X] table that points here, and `env` the variables that it needs.
    """

    kind = path = ""

    def __init__(self):
        super().__init__()
        self.messages, self.fail_with, self.env = [], None, {}

    @property
    def table(self):
        return {"kind": self.kind, "url": self.url + self.path}

    def respond(self, request):
        if self.fail_with:
            return self.fail_with
        return self.accept(request) if request.method == "POST" else Response(405)


class WebhookServer(ChannelServer):
    """With a secret, it takes only requests that the Standard Webhooks library verifies."""

    kind, path = "webhook", "/in"

    def __init__(self, secret=None):
        super().__init__()
        self.events, self.secret = [], secret
        self.env = {"HOOK_SECRET": secret} if secret else {}

    @property
    def table(self):
        return super().table | ({"secret_env": "HOOK_SECRET"} if self.secret else {})

    def accept(self, request):
        if self.secret:
            try:
                Webhook(self.secret).verify(request.body, dict(request.headers))
            except WebhookVerificationError as error:
                return Response(401, str(error))
        self.events.append(request.json)
        self.messages.append(request.json["message"])
        return Response(204)


class TelegramServer(ChannelServer):
    """`messages` has what a reader sees, with the markup parsed."""

    token = "123456:stand-in-bot-token"
    chat_id = "-1001234567890"
    _TAG = re.compile(r'<(/?)(b|i|s|a|code|pre)(?: (?:href|class)="[^"<>]*")?>')

    def __init__(self):
        super().__init__()
        self.env = {"TELEGRAM_BOT_TOKEN": self.token}
        self.threads, self.migrated, self.refuses_markup = {42}, {}, False

    @property
    def table(self):
        return {
            "kind": "telegram",
            "token_env": "TELEGRAM_BOT_TOKEN",
            "chat_id": self.chat_id,
            "base_url": self.url,
        }

    @staticmethod
    def error(status, description, **parameters):
        body = {"ok": False, "error_code": status, "description": description}
        return Response(status, body | ({"parameters": parameters} if parameters else {}))

    def accept(self, request):
        if request.path != f"/bot{self.token}/sendMessage":
            return self.error(401, "Unauthorized")
        body = request.json
        chat, text = str(body["chat_id"]), body["text"]
        if chat in self.migrated:
            upgraded = "Bad Request: group chat was upgraded to a supergroup chat"
            return self.error(400, upgraded, migrate_to_chat_id=self.migrated[chat])
        if chat != self.chat_id:
            return self.error(400, "Bad Request: chat not found")
        if body.get("message_thread_id") not in {None, *self.threads}:
            return self.error(400, "Bad Request: message thread not found")
        if body.get("parse_mode"):
            if self.refuses_markup or not self.is_well_formed(text):
                return self.error(400, "Bad Request: Can't parse entities: unsupported start tag")
            text = html.unescape(self._TAG.sub("", text))
        if not text.strip():
            return self.error(400, "Bad Request: message text is empty")
        if utf16_length(text) > 4096:
            return self.error(400, "Bad Request: message is too long")
        self.messages.append(text)
        return Response(200, {"ok": True, "result": {"message_id": len(self.messages)}})

    def is_well_formed(self, text):
        open_tags = []
        for closes, name in self._TAG.findall(text):
            if not closes:
                open_tags.append(name)
            elif not open_tags or open_tags.pop() != name:
                return False
        return not open_tags and "<" not in self._TAG.sub("", text)


class DiscordServer(ChannelServer):
    """`pings` has the mentions that would have notified someone."""

    kind, path = "discord", "/api/webhooks/1234567890/stand-in-discord-token-0123"

    def __init__(self):
        super().__init__()
        self.pings = []

    def accept(self, request):
        if request.headers["Content-Type"].startswith("multipart/"):
            is_named = b'name="files[0]"; filename=' in request.body
            return Response(200, {"id": "1"}) if is_named else Response(400, {"code": 50006})
        url, body = urlsplit(request.path), request.json
        if url.path != self.path:
            return Response(404, {"message": "Unknown Webhook", "code": 10015})
        text = body.get("content", "")
        if not text.strip():
            return Response(400, {"message": "Cannot send an empty message", "code": 50006})
        if utf16_length(text) > 2000:
            return Response(400, {"message": "Invalid Form Body", "code": 50035})
        if body.get("allowed_mentions") != {"parse": []}:
            self.pings += re.findall(r"@everyone|@here|<@[!&]?\d+>", text)
        self.messages.append(text)
        waits = parse_qs(url.query).get("wait") == ["true"]
        return Response(200, {"id": str(len(self.messages))}) if waits else Response(204)


class SlackServer(ChannelServer):
    """`messages` has Slack's three entities undone. `pings` has the mentions left armed."""

    kind, path = "slack", "/services/T000/B000/standInSlackToken0123456"

    def __init__(self):
        super().__init__()
        self.pings = []

    def accept(self, request):
        if request.path != self.path:
            return Response(404, "no_service")
        text = request.json.get("text", "")
        if not text.strip():
            return Response(400, "no_text")
        if utf16_length(text) > 4000:
            return Response(400, "msg_too_long")
        self.pings += re.findall(r"<[!@][^>]*>", text)
        self.messages.append(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
        return Response(200, "ok")


class NtfyServer(ChannelServer):
    """A body of 4,096 bytes or more lands in `attachments`, as it does on the real server."""

    kind, path = "ntfy", "/stand-in-topic"

    def __init__(self, token=None):
        super().__init__()
        self.titles, self.attachments, self.token = [], [], token
        self.env = {"NTFY_TOKEN": token} if token else {}

    @property
    def table(self):
        return super().table | ({"token_env": "NTFY_TOKEN"} if self.token else {})

    def accept(self, request):
        if urlsplit(request.path).path != self.path:
            return Response(404, {"code": 40401, "http": 404, "error": "page not found"})
        if self.token and request.headers["Authorization"] != f"Bearer {self.token}":
            return Response(403, {"code": 40301, "http": 403, "error": "forbidden"})
        if len(request.body) >= 4096:
            self.attachments.append(request.body)
        else:
            self.messages.append(request.body.decode())
            self.titles.append(str(make_header(decode_header(request.headers.get("X-Title", "")))))
        return Response(200, {"id": "sPs71M8A2T", "event": "message", "topic": self.path[1:]})
