"""Telegram's Bot API: HTML, or plain text when the markup is refused."""

import re
from typing import Any

import anyio.to_thread
from msgspec import structs

from cron.support.units import MIB
from gateway.delivery.account import Account
from gateway.delivery.channel import LINK_LABEL, DeliveryError, File, Mail
from gateway.delivery.exchange import Reply
from gateway.delivery.text.markdown import parse
from gateway.delivery.text.render import HTML, ZERO_WIDTH_SPACE, render
from gateway.delivery.text.split import Limit, utf16_size

# Telegram keeps 100 entities, such as links and bold words, and drops the rest without an error.
_MOST_ENTITIES = 100
_ENTITY = re.compile(r"<(?:[bis]>|a |pre>|(?<!<pre><)code>)")
# Every entity takes at least one of these to write.
_MARKS = "[<*_~`@#|"


def _reach(text: str) -> int:
    """How much of the text has few enough entities, with two to spare for a part's ending."""
    end = len(text)
    while sum(map(text[:end].count, _MARKS)) > _MOST_ENTITIES - 2:
        markup = render(parse(text[:end]), _DIALECT, spare=0)
        if (count := len(_ENTITY.findall(markup))) <= _MOST_ENTITIES - 2:
            break
        end = end * (_MOST_ENTITIES - 2) // count
        # Before the link that would be cut in two, if there is one.
        end = max(text.rfind("[", end // 2, end), text.rfind("\n", end // 2, end), 0) or end
    return end


# Telegram counts what is left once the markup is parsed, so tags and escapes are free.
LIMIT = Limit(4096, lambda text: utf16_size(text) + text.count("@"), _reach)

# Telegram notifies whoever is named, unless the name is set as code.
_MENTION = re.compile(r"(?<![\w/])@(\w{3,32})", re.ASCII)
_DIALECT = structs.replace(
    HTML, text=lambda text: _MENTION.sub(r"<code>@\1</code>", HTML.text(text))
)
# A page of updates, each of which may quote a whole message.
_LONGEST_REPLY = 8 * MIB
_MARKUP_REFUSED = re.compile(r"entit|too long|is empty|non-empty|\burl\b", re.I)
_FIXES = {
    "chat not found": "Check chat_id, and send the bot a message or add it to the chat first.",
    "thread not found": "Check thread_id: it is the number of a topic in that chat.",
    "blocked": "Unblock the bot in Telegram.",
    "kicked": "Add the bot to the chat again.",
    "rights": "Allow the bot to post in that chat.",
}


class TelegramApi:
    def __init__(self, account: Account) -> None:
        self._variable = account.settings.bot_token_env
        server = (account.settings.base_url or "https://api.telegram.org").rstrip("/")
        self.url = f"{server}/bot{account.token(self._variable)}"
        self.exchange = structs.replace(account.exchange("Telegram"), max_reply=_LONGEST_REPLY)

    async def call(self, method: str, given: object, deadline: float | None = None) -> Reply:
        return await self.exchange.post_json(f"{self.url}/{method}", given, deadline=deadline)

    async def username(self) -> str:
        reply = await self.call("getMe", {})
        if not (reply.ok and isinstance(bot := reply.fields.get("result"), dict)):
            raise self.failure(reply)
        return str(bot.get("username"))

    def failure(self, reply: Reply) -> DeliveryError:
        said = _description(reply)
        fix = next((fix for cause, fix in _FIXES.items() if cause in said.lower()), None)
        if reply.status in (401, 404):
            fix = f"Check the bot's token in {self._variable}."
        wait = _parameters(reply).get("retry_after")
        return self.exchange.failure(reply, said, fix=fix, wait=wait)


class Telegram:
    def __init__(self, account: Account) -> None:
        settings, self._api = account.settings, TelegramApi(account)
        self._address: dict[str, object] = {"chat_id": account.chat_id()}
        self.destination = f"chat {settings.chat_id}"
        if settings.thread_id is not None:
            self._address["message_thread_id"] = int(settings.thread_id)
            self.destination += f", thread {settings.thread_id}"

    async def send(self, mail: Mail) -> str | None:
        markup = await anyio.to_thread.run_sync(to_html, mail.message)
        reply = await self._post(mail, text=markup, parse_mode="HTML")
        if reply.status == 400 and _MARKUP_REFUSED.search(_description(reply).replace("_", " ")):
            # A link that Telegram does not take, such as one to localhost, is refused alike.
            text = _MENTION.sub(rf"@{ZERO_WIDTH_SPACE}\1", mail.message)
            mail = structs.replace(mail, link=None)
            is_link = "button" in _description(reply).lower()
            content = {"text": markup, "parse_mode": "HTML"} if is_link else {"text": text}
            reply = await self._post(mail, **content)
        if not (reply.ok and reply.fields.get("ok") is True):
            raise self._api.failure(reply)
        sent = reply.fields.get("result")
        return str(sent.get("message_id")) if isinstance(sent, dict) else None

    async def send_file(self, mail: Mail, file: File) -> None:
        fields = {key: str(value) for key, value in self._address.items()}
        fields |= {"caption": file.caption, "disable_notification": "true"} if file.caption else {}
        # A photo that is over twenty times as long as it is wide is taken only as a document.
        for kind in ("photo", "document") if file.caption else ("document",):
            url = f"{self._api.url}/send{kind.capitalize()}"
            reply = await self._api.exchange.request(url, data=fields, files={kind: file.in_form})
            if reply.status != 400:
                break
        if not (reply.ok and reply.fields.get("ok") is True):
            raise self._api.failure(reply)

    async def _post(self, mail: Mail, **content: str) -> Reply:
        given = content | _extras(mail)
        reply = await self._api.call("sendMessage", self._address | given)
        # A group gets a new id when it becomes a supergroup.
        if moved_to := _parameters(reply).get("migrate_to_chat_id"):
            self._address["chat_id"] = moved_to
            reply = await self._api.call("sendMessage", self._address | given)
        return reply


def _extras(mail: Mail) -> dict[str, Any]:
    keys = [{"text": label, "callback_data": token} for label, token in mail.buttons]
    keys += [{"text": LINK_LABEL, "url": mail.link}] if mail.link else []
    # A phone cuts labels that share a row with too many others.
    size = sum(len(key["text"]) for key in keys)
    per_row = 4 if size <= 24 else 2 if all(len(key["text"]) <= 16 for key in keys) else 1
    rows = [keys[start : start + per_row] for start in range(0, len(keys), per_row)]
    extras: dict[str, Any] = {"reply_markup": {"inline_keyboard": rows}} if rows else {}
    if mail.reply_to and mail.reply_to.isdecimal():
        under = {"message_id": int(mail.reply_to), "allow_sending_without_reply": True}
        extras["reply_parameters"] = under
    return extras


def to_html(message: str) -> str:
    return render(parse(message), _DIALECT, spare=LIMIT.most - LIMIT.size(message))


def _description(reply: Reply) -> str:
    return str(reply.fields.get("description") or "")


def _parameters(reply: Reply) -> dict[str, Any]:
    parameters = reply.fields.get("parameters")
    return parameters if isinstance(parameters, dict) else {}
