"""A Slack incoming webhook."""

import html
import re

import anyio.to_thread

from cron.support.urls import host_of
from gateway.delivery.account import Account
from gateway.delivery.channel import LINK_LABEL, DeliveryError, File, Mail
from gateway.delivery.text.markdown import has_markup, parse
from gateway.delivery.text.render import Dialect, backtick_block, render
from gateway.delivery.text.split import Limit, utf16_size

_LOOSE_MARK = re.compile(r"(?<![^\W_])[*_~]|[*_~](?![^\W_])")
_NEW_WEBHOOK = "Make a new incoming webhook in the Slack app's settings."
_FIXES = {
    "channel_is_archived": "Unarchive the channel, or make a webhook for another one.",
    "action_prohibited": "Ask a Slack admin to let the app post in that channel.",
    "channel_not_found": _NEW_WEBHOOK,
    "invalid_token": _NEW_WEBHOOK,
    "no_service": _NEW_WEBHOOK,
}


def _escape(text: str) -> str:
    """Exactly &, < and >, which also disarms <!channel>."""
    return html.escape(text, quote=False)


def _literal(text: str) -> str:
    """mrkdwn has no escape for * _ ~, so a word whose marks could pair up is set as code."""
    paired = {mark for mark in "*_~" if _LOOSE_MARK.findall(text).count(mark) > 1}

    def protect(found: re.Match[str]) -> str:
        word = found[0]
        is_at_risk = len(word) > 1 and paired.intersection(_LOOSE_MARK.findall(word))
        return f"`{word}`" if is_at_risk and "`" not in word and "://" not in word else word

    return _escape(re.sub(r"\S+", protect, text))


LIMIT = Limit(4000, lambda text: utf16_size(_escape(text)) + sum(map(text.count, "*_~`")))

_DIALECT = Dialect(
    text=_literal,
    code=lambda code: _escape(code if "`" in code else f"`{code}`"),
    block=lambda code: backtick_block(_escape(code.text)),
    link=lambda label, url: f"<{_escape(url)}|{label}>",
    marks={"bold": ("*", "*"), "italic": ("_", "_"), "strike": ("~", "~")},
)


class Slack:
    def __init__(self, account: Account) -> None:
        self._url, self._exchange = account.url(), account.exchange("Slack")
        self.destination = host_of(self._url)

    async def send(self, mail: Mail) -> None:
        payload = await anyio.to_thread.run_sync(to_payload, with_link(mail, LIMIT))
        reply = await self._exchange.post_json(self._url, payload)
        if not (reply.ok and (reply.text == "ok" or reply.fields.get("ok") is True)):
            said = str(reply.fields.get("error") or reply.text)
            raise self._exchange.failure(reply, said, fix=_FIXES.get(said))

    async def send_file(self, mail: Mail, file: File) -> None:
        raise DeliveryError("A Slack webhook takes no files.", permanent=True)


def with_link(mail: Mail, limit: Limit) -> str:
    """A part that is already full goes without."""
    linked = f"{mail.message}\n\n[{LINK_LABEL}]({mail.link})"
    return linked if mail.link and limit.fits(linked) else mail.message


def to_payload(message: str, limit: Limit = LIMIT) -> dict[str, object]:
    if has_markup(blocks := parse(message)):
        text = render(blocks, _DIALECT, spare=limit.most - limit.size(message))
        if utf16_size(text) <= limit.most:
            return {"text": text, "mrkdwn": True}
    return {"text": _escape(message), "mrkdwn": False}
