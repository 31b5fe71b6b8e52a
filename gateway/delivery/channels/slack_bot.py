"""Slack through a bot's token, which unlike a webhook can carry buttons, threads and files."""

from typing import Any
from urllib.parse import urlencode

import anyio.to_thread
from msgspec.structs import replace

from gateway.delivery.account import RELOAD, Account
from gateway.delivery.channel import DeliveryError, File, Mail
from gateway.delivery.channels import slack
from gateway.delivery.exchange import to_json

# What a section block holds.
LIMIT = replace(slack.LIMIT, most=3000)

_PASSING = (
    "ratelimited",
    "internal_error",
    "fatal_error",
    "service_unavailable",
    "request_timeout",
)
_BAD_TOKEN = (
    *("invalid_auth", "not_authed", "token_revoked", "token_expired"),
    *("account_inactive", "not_allowed_token_type"),
)
_FIXES = {
    "not_in_channel": "Invite the app to that channel.",
    "channel_not_found": "Check chat_id, and invite the app to that channel.",
    "is_archived": "Unarchive the channel, or choose another.",
    "missing_scope": "Give the app the scopes that the manual lists, and install it again.",
}


class SlackApi:
    """The Web API, with the token in `variable`."""

    def __init__(self, account: Account, variable: str) -> None:
        self._variable, self.token = variable, account.token(variable)
        self.server = (account.settings.base_url or "https://slack.com").rstrip("/")
        self.exchange = account.exchange("Slack")

    async def call(self, method: str, **given: Any) -> dict[str, Any]:
        """Raises DeliveryError. Every method takes a form, while only some take JSON."""
        form = {
            name: value if isinstance(value, str) else to_json(value).decode()
            for name, value in given.items()
            if value is not None
        }
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        url, body = f"{self.server}/api/{method}", urlencode(form, errors="replace").encode()
        reply = await self.exchange.request(url, content=body, headers=headers)
        if reply.ok and reply.fields.get("ok") is True:
            return reply.fields
        said = str(reply.fields.get("error") or "")
        fix = f"Check the token in {self._variable}, {RELOAD}." if said in _BAD_TOKEN else None
        permanent = said not in _PASSING if said and reply.ok else None
        raise self.exchange.failure(reply, said, fix=fix or _FIXES.get(said), permanent=permanent)


class SlackBot:
    def __init__(self, account: Account) -> None:
        self._api = SlackApi(account, account.settings.bot_token_env)
        self._chat = account.chat_id()
        self.destination = f"channel {self._chat}"

    async def send(self, mail: Mail) -> str | None:
        message = slack.with_link(mail, LIMIT)
        payload = await anyio.to_thread.run_sync(slack.to_payload, message, LIMIT)
        blocks = _blocks(payload, mail) if mail.buttons else None
        sent = await self._api.call(
            "chat.postMessage",
            channel=self._chat,
            thread_ts=mail.reply_to,
            blocks=blocks,
            **payload,
        )
        return str(sent.get("ts") or "") or None

    async def send_file(self, mail: Mail, file: File) -> None:
        name, content = file.name, file.content
        place = await self._api.call(
            "files.getUploadURLExternal", filename=name, length=len(content)
        )
        if not isinstance(url := place.get("upload_url"), str):
            raise DeliveryError("Slack gave no address to upload to.", permanent=True)
        headers = {"Content-Type": file.media_type}
        reply = await self._api.exchange.request(url, content=content, headers=headers)
        if not reply.ok:
            raise self._api.exchange.failure(reply)
        await self._api.call(
            "files.completeUploadExternal",
            files=[{"id": place.get("file_id"), "title": file.caption or name}],
            channel_id=self._chat,
            thread_ts=mail.reply_to,
        )


def _blocks(payload: dict[str, object], mail: Mail) -> list[dict[str, object]]:
    """With blocks, a message's own text is shown only in notifications."""
    kind = {"type": "mrkdwn", "verbatim": True} if payload["mrkdwn"] else {"type": "plain_text"}
    buttons = [
        {
            "type": "button",
            "text": {"type": "plain_text", "text": label},
            "action_id": f"wakegate-{number}",
            "value": token,
        }
        for number, (label, token) in enumerate(mail.buttons)
    ]
    return [
        {"type": "section", "text": {**kind, "text": payload["text"]}, "expand": True},
        {"type": "actions", "elements": buttons},
    ]
