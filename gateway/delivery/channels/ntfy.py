"""An ntfy topic. The body is always the message as written; the title is the job's name."""

import base64
import json
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

import anyio.to_thread

from cron.support.text import one_line
from cron.support.urls import host_of
from gateway.delivery.account import Account
from gateway.delivery.channel import LINK_LABEL, Mail
from gateway.delivery.text.markdown import Line, Span, Table, has_markup, parse
from gateway.delivery.text.split import Limit, utf8_size

# At 4,096 bytes the body already becomes an attachment.
LIMIT = Limit(4095, utf8_size)

# Plain text that a Markdown reader would swallow: tags, escapes, entities and emphasis.
_SWALLOWED = re.compile(r"<[A-Za-z/!?]|\\[^\w\s]|&#?\w+;|\*\S|(?<![^\W_])_|~~")


class Topics:
    """`replies` is where a button posts. Every subscriber can read it, so it has no credentials."""

    def __init__(self, account: Account) -> None:
        url, variable = urlsplit(account.url()), account.settings.token_env
        folder, _, topic = url.path.rstrip("/").rpartition("/")
        replies = f"{folder}/{account.settings.reply_topic or topic[:56] + '-replies'}"
        self.messages = url._replace(path=f"{folder}/{topic}").geturl()
        self.stream = url._replace(path=f"{replies}/json").geturl()
        self.replies = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{replies}"
        self.login = {"Authorization": f"Bearer {account.token(variable)}"} if variable else {}


class Ntfy:
    def __init__(self, account: Account) -> None:
        self._topics, self._exchange = Topics(account), account.exchange("ntfy")
        self.destination = host_of(self._topics.messages)

    async def send(self, mail: Mail) -> None:
        headers = {}
        if await anyio.to_thread.run_sync(is_safe_as_markdown, mail.message):
            headers["X-Markdown"] = "yes"
        actions = [
            {"action": "http", "label": label, "url": self._topics.replies, "body": token}
            for label, token in mail.buttons
        ]
        actions += [{"action": "view", "label": LINK_LABEL, "url": mail.link}] if mail.link else []
        await self._publish(mail, headers | ({"X-Actions": json.dumps(actions)} if actions else {}))

    async def send_file(self, mail: Mail, name: str) -> None:
        # Quietly, as its summary follows.
        await self._publish(mail, {"X-Filename": name, "X-Priority": "low"})

    async def _publish(self, mail: Mail, headers: dict[str, str]) -> None:
        headers = self._topics.login | {"X-Title": _header(one_line(mail.job_name, 100))} | headers
        body = mail.message.encode(errors="replace")
        reply = await self._exchange.post(self._topics.messages, body, headers)
        if not (reply.ok and reply.fields.get("event") == "message"):
            is_denied = reply.status in (401, 403)
            fix = "Set token_env to a token that may write to this topic." if is_denied else None
            raise self._exchange.failure(reply, reply.fields.get("error"), fix=fix)


def is_safe_as_markdown(message: str) -> bool:
    blocks = parse(message)
    lines = [block for block in blocks if isinstance(block, Line)]
    lines += [line for block in blocks if isinstance(block, Table) for line in block.lines]
    return has_markup(blocks) and not any(_would_lose_text(line.spans) for line in lines)


def _would_lose_text(spans: Iterable[Span]) -> bool:
    return any(
        _SWALLOWED.search(span.value) if span.kind == "text" else _would_lose_text(span.inner)
        for span in spans
    )


def _header(text: str) -> str:
    """RFC 2047 for anything but plain ASCII."""
    if text.isascii() and text.isprintable() and "=?" not in text:
        return text
    return f"=?UTF-8?B?{base64.b64encode(text.encode(errors='replace')).decode()}?="
