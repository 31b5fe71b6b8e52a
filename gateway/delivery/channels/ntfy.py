"""An ntfy topic. The body is plain text, as the iOS app shows no Markdown."""

import base64
import json
from urllib.parse import urlsplit

import anyio.to_thread

from cron.support.text import one_line
from cron.support.units import DAY, HOUR
from cron.support.urls import host_of
from gateway.delivery.account import Account
from gateway.delivery.channel import LINK_LABEL, File, Mail
from gateway.delivery.exchange import Reply
from gateway.delivery.text.markdown import parse
from gateway.delivery.text.render import PLAIN, render
from gateway.delivery.text.split import Limit, utf8_size

# At 4,096 bytes the body already becomes an attachment.
LIMIT = Limit(4095, utf8_size)

_DAILY_QUOTA = 42908
_QUOTA_FIX = "It takes more after midnight UTC. Send fewer, or use a plan or a server with more."


class Topics:
    """`replies` is where a button posts. Every subscriber can read it, so it has no credentials."""

    def __init__(self, account: Account) -> None:
        url, variable = urlsplit(account.url()), account.settings.token_env
        folder, _, topic = url.path.rstrip("/").rpartition("/")
        replies = f"{folder}/{account.settings.reply_topic or topic[:56] + '-replies'}"
        self.messages = url._replace(path=f"{folder}/{topic}").geturl()
        self.stream = url._replace(path=f"{replies}/json").geturl()
        self.replies = f"{url.scheme}://{host_of(self.messages)}{replies}"
        self.login = {"Authorization": f"Bearer {account.token(variable)}"} if variable else {}


class Ntfy:
    def __init__(self, account: Account) -> None:
        self._topics, self._exchange = Topics(account), account.exchange("ntfy")
        self.destination = host_of(self._topics.messages)

    async def send(self, mail: Mail) -> None:
        text = await anyio.to_thread.run_sync(as_plain_text, mail.message)
        actions = [
            {"action": "http", "label": label, "url": self._topics.replies, "body": token}
            for label, token in mail.buttons
        ]
        actions += [{"action": "view", "label": LINK_LABEL, "url": mail.link}] if mail.link else []
        headers = {"X-Actions": json.dumps(actions)} if actions else {}
        await self._publish(mail, text.encode(errors="replace"), headers)

    async def send_file(self, mail: Mail, file: File) -> float | None:
        # Quietly, as a message goes with it.
        headers = {"X-Filename": file.name, "X-Priority": "low"}
        headers |= {"X-Message": file.caption} if file.caption else {}
        reply = await self._publish(mail, file.content, headers)
        match reply.fields:
            case {"time": int(sent), "attachment": {"expires": int(expires)}} if expires > sent:
                return expires - sent
        return None

    async def _publish(self, mail: Mail, body: bytes, headers: dict[str, str]) -> Reply:
        headers = self._topics.login | {"X-Title": _header(one_line(mail.job_name, 100))} | headers
        reply = await self._exchange.request(self._topics.messages, content=body, headers=headers)
        if reply.fields.get("code") == _DAILY_QUOTA:
            # It gives no Retry-After. The count starts again at midnight UTC, on most servers.
            wait = min(HOUR, DAY - self._exchange.clock.now() % DAY + 1)
            raise self._exchange.failure(
                reply, reply.fields.get("error"), fix=_QUOTA_FIX, wait=wait
            )
        if not (reply.ok and reply.fields.get("event") == "message"):
            is_denied = reply.status in (401, 403)
            fix = "Set token_env to a token that may write to this topic." if is_denied else None
            raise self._exchange.failure(reply, reply.fields.get("error"), fix=fix)
        return reply


def as_plain_text(message: str) -> str:
    return render(parse(message), PLAIN, spare=-1).strip("\n") or message


def _header(text: str) -> str:
    """RFC 2047 for anything but plain ASCII."""
    if text.isascii() and text.isprintable() and "=?" not in text:
        return text
    return f"=?UTF-8?B?{base64.b64encode(text.encode(errors='replace')).decode()}?="
