"""Telegram, by long polling."""

import re
from contextlib import suppress
from typing import Any

import anyio
import msgspec
import structlog
from msgspec import Struct, field

from cron.records.chat import Update
from gateway.chat.listener import Receiver, Rival
from gateway.delivery.account import Account
from gateway.delivery.channel import DeliveryError
from gateway.delivery.channels.telegram import TelegramApi

# The server's own cap.
_POLL = 50
_AT_ONCE = 50
_ANSWER_WITHIN = 5.0
_NAMES_A_BOT = re.compile(r"\s*/\w+@(\w+)")

log = structlog.get_logger()


class _User(Struct):
    id: int
    username: str | None = None
    first_name: str = ""


class _Chat(Struct):
    id: int
    type: str = ""
    username: str | None = None


class _Message(Struct):
    message_id: int
    chat: _Chat
    sender: _User | None = field(default=None, name="from")
    sender_chat: _Chat | None = None
    text: str = ""
    caption: str = ""
    message_thread_id: int | None = None
    is_topic_message: bool = False
    reply_to_message: dict[str, Any] = {}


class _Press(Struct):
    id: str
    sender: _User = field(name="from")
    message: _Message | None = None
    data: str = ""


class _Update(Struct):
    message: _Message | None = None
    callback_query: _Press | None = None


class TelegramListener:
    def __init__(self, account: Account) -> None:
        self._api = TelegramApi(account)
        self.address, self._name = (self._api.url,), ""

    async def listen(self, receiver: Receiver) -> None:
        # The first poll does not wait, so that a token is known to work at once.
        offset, wait = None, 0
        while True:
            updates = await self._poll(offset, wait)
            receiver.connected()
            async with anyio.create_task_group() as answers:
                for update in filter(None, map(_parsed, updates)):
                    if press := update.callback_query:
                        answers.start_soon(self._stop_spinner, press.id)
                    if (found := _as_update(update)) and await self._is_for_us(found.text):
                        await receiver.receive(found)
            # An offset is sent only once: after a quiet week, ids start again at random.
            offset, wait = updates[-1]["update_id"] + 1 if updates else None, _POLL

    async def remove_buttons(self, tap: Update) -> None:
        where = {"chat_id": tap.chat, "message_id": int(tap.replies_to or 0)}
        empty: dict[str, object] = {"reply_markup": {"inline_keyboard": []}}
        await self._api.call("editMessageReplyMarkup", where | empty)

    async def _poll(self, offset: int | None, wait: int) -> list[dict[str, Any]]:
        asked = {
            "timeout": wait,
            "limit": _AT_ONCE,
            "allowed_updates": ["message", "callback_query"],
        }
        asked |= {} if offset is None else {"offset": offset}
        reply = await self._api.call("getUpdates", asked, deadline=wait + 20)
        if reply.status == 409 and "webhook" in reply.text.lower():
            raise Rival(
                "The bot has a webhook, so another program gets its updates. Give wakegate a bot "
                "of its own, or remove the webhook with the Bot API's deleteWebhook."
            )
        if reply.status == 409:
            raise Rival(
                "Another program is polling the same bot. Stop it, or give wakegate a bot of its "
                "own."
            )
        if not (reply.ok and isinstance(updates := reply.fields.get("result"), list)):
            raise self._api.failure(reply)
        return [u for u in updates if isinstance(u, dict) and isinstance(u.get("update_id"), int)]

    async def _is_for_us(self, text: str) -> bool:
        """In a group, a command may name the bot that it is meant for."""
        if not (named := _NAMES_A_BOT.match(text)):
            return True
        self._name = self._name or await self._api.username()
        return named[1].casefold() == self._name.casefold()

    async def _stop_spinner(self, press_id: str) -> None:
        """This is no acknowledgement: only the next poll is. A late one is refused, to no harm."""
        with suppress(DeliveryError):
            given = {"callback_query_id": press_id}
            await self._api.call("answerCallbackQuery", given, deadline=_ANSWER_WITHIN)


def _parsed(update: dict[str, Any]) -> _Update | None:
    try:
        return msgspec.convert(update, _Update)
    except msgspec.ValidationError as error:
        log.warning("update_unreadable", error=str(error))
        return None


def _as_update(update: _Update) -> Update | None:
    press = update.callback_query
    message = press.message if press else update.message
    if not message or not (sender := press.sender if press else message.sender):
        return None
    chat, number = message.chat, str(message.message_id)
    replies_to = str(message.reply_to_message.get("message_id") or "") or None
    return Update(
        key=f"tap {press.id}" if press else f"message {chat.id} {number}",
        chat=str(chat.id),
        user=str(sender.id),
        user_name=sender.username or sender.first_name,
        token=press.data if press else None,
        text="" if press else message.text or message.caption,
        chat_name=f"@{chat.username.casefold()}" if chat.username else None,
        topic=str(message.message_thread_id) if message.is_topic_message else None,
        is_private=chat.type == "private",
        is_anonymous=not press and message.sender_chat is not None,
        replies_to=number if press else replies_to,
        answer_under=number,
    )
