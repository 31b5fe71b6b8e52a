"""Pairing: a one-time code, sent to a channel's bot, gives the chat's id and the sender's."""

import secrets
from contextlib import suppress
from typing import Literal, TypedDict

import anyio
import tomli_w
from msgspec import Struct
from msgspec.structs import replace

from cron.ledger.mail import post
from cron.records.chat import Update
from cron.support.errors import Conflict, NotFound, Overloaded, Refusal
from cron.support.units import MINUTE
from gateway.config.add_channel import ChannelChange
from gateway.config.channels import (
    SLACK_BOT_TOKEN,
    TELEGRAM_TOKEN,
    ChannelSettings,
    check_channels,
)
from gateway.delivery.channel import DeliveryError
from gateway.delivery.channels.telegram import TelegramApi
from gateway.delivery.listening import Pairing
from gateway.service.core import Service
from gateway.service.delivery.mail import change_channel
from gateway.service.operation import Id, operation
from gateway.service.replies import Ok

_CODE_LASTS = 10 * MINUTE
# No two of these are easily taken for each other.
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
_MOST_AT_ONCE = 10
_LONGEST_WAIT = 2.0
_NAME_WAIT = 5.0
_PAIRED_KEYS = ("kind", "token_env", "base_url", "chat_id", "thread_id", "listen")
_PAIRED = "Paired. Messages here now have buttons, and you can reply to reports. Try {help}"


class NewPairing(Struct):
    """`kind` is for a channel that config.toml does not have yet."""

    name: Id
    kind: Literal["telegram", "slack"] | None = None


class PairingCode(Ok):
    channel: str
    kind: str
    code: str
    send: str


@operation("POST", "/api/channels/pair")
async def start_pairing(service: Service, query: NewPairing) -> PairingCode:
    """A code to send to the channel's bot within ten minutes. Reads the config again first."""
    if service.ticker is None:
        raise Conflict(
            "Pairing needs the gateway, which hears the bot. Start it with `wakegate gateway run` "
            "or `wakegate gateway install`, then pair again."
        )
    await service.reload()
    name, settings = _channel(service, query)
    pairings, now = service.listening.pairings, service.clock.now()
    for other in [other for other in pairings if pairings[other].expires_at <= now]:
        del pairings[other]
    if len(pairings) >= _MOST_AT_ONCE and name not in pairings:
        raise Overloaded("Too many pairings are under way. Try again in ten minutes.")
    code = "".join(secrets.choice(_ALPHABET) for _ in range(10))
    pairings[name] = Pairing(settings, code, now + _CODE_LASTS)
    service.listening.announce_change()
    send = f"{await _command(service, settings)} {code}"
    return {"ok": True, "channel": name, "kind": settings.kind, "code": code, "send": send}


async def _command(service: Service, settings: ChannelSettings) -> str:
    """In a group, Telegram promises a bot only the commands that name it."""
    if settings.kind != "telegram":
        return "pair"
    with anyio.move_on_after(_NAME_WAIT), suppress(DeliveryError):  # The listener reports it.
        api = TelegramApi(service.loaded.routing.directory.account(settings))
        return f"/pair@{await api.username()}"
    return "/pair"


def _channel(service: Service, query: NewPairing) -> tuple[str, ChannelSettings]:
    directory, name = service.loaded.routing.directory, query.name.strip()
    if name.casefold() in map(str.casefold, directory.names):
        name = directory.canonical(name)
    if name not in directory.names or not (settings := directory.settings(name)):
        has = service.setup.secrets.get
        is_slack = "slack" in name.lower() or (has(SLACK_BOT_TOKEN) and not has(TELEGRAM_TOKEN))
        if (query.kind or ("slack" if is_slack else "telegram")) == "slack":
            settings = ChannelSettings(kind="slack", token_env=SLACK_BOT_TOKEN)
        else:
            settings = directory.default_bot()
        check_channels({name: settings})
    if settings.kind == "ntfy":
        raise Refusal(
            f"ntfy needs no pairing. Set listen = true under [channels.{name}].", field="name"
        )
    if settings.kind != "telegram" and not settings.is_slack_bot:
        raise Refusal(
            f"Channel '{name}' can only send. Pair a Telegram bot, or a Slack app that has a bot "
            "token in place of a webhook.",
            field="name",
        )
    for variable in settings.token_variables(listening=True):
        if not service.setup.secrets.get(variable):
            raise Refusal(f"{variable} is not set. Add it to .env, then pair again.")
    return name, settings


class OnePairing(Struct):
    name: Id


class PairingState(TypedDict):
    channel: str
    paired: bool
    chat_id: str | None
    user_id: str | None
    user_name: str | None
    warnings: list[str]


@operation("GET", "/api/channels/pair")
async def pairing_state(service: Service, query: OnePairing) -> PairingState:
    """Whether the code has arrived, after a wait of up to two seconds."""
    if not (pairing := service.listening.pairings.get(name := query.name)):
        raise NotFound(f"No pairing of '{name}' is under way. Run `wakegate channels pair` again.")
    with anyio.move_on_after(_LONGEST_WAIT):
        await pairing.ended.wait()
    if pairing.error:
        raise Refusal(pairing.error)
    found = pairing.found if pairing.ended.is_set() else None
    if not found and service.clock.now() >= pairing.expires_at:
        raise Conflict("The code has expired. Run `wakegate channels pair` again.")
    problem = service.listening.problems.get(name)
    return {
        "channel": name,
        "paired": found is not None,
        "chat_id": found.chat if found else None,
        "user_id": found.user if found else None,
        "user_name": found.user_name if found else None,
        "warnings": [problem] if problem else [],
    }


async def complete_pairing(service: Service, name: str, pairing: Pairing, found: Update) -> None:
    """The code has arrived: saves who sent it, and from where."""
    old, pairing.found = pairing.settings, found
    users = tuple(dict.fromkeys([*old.allow_users, found.user]))
    paired = replace(old, listen=True, allow_users=users)
    if old.chat_id is None:
        paired = replace(paired, chat_id=found.chat, thread_id=found.topic)
    text = _PAIRED.format(help="/help" if old.kind == "telegram" else "`!help`")
    try:
        if found.is_anonymous:
            raise Refusal(
                "The code was sent in a group's or a channel's name, which hides who sent it. "
                "Turn off 'Remain anonymous', and pair again as yourself."
            )
        if str(paired.chat_id).casefold() not in (found.chat.casefold(), found.chat_name):
            raise Refusal(
                f"The code came from chat {found.chat}, but '{name}' is chat {old.chat_id}. Pair "
                "again from there, or remove its chat_id to move it."
            )
        await _save(service, name, paired)
        now = service.clock.now()
        await service.write(
            lambda tx: post(tx, service.setup, None, None, "answer", text, [name], now)
        )
    except Refusal as refusal:
        pairing.error = str(refusal)
    finally:
        pairing.ended.set()
        service.listening.announce_change()


async def _save(service: Service, name: str, paired: ChannelSettings) -> None:
    """Adds the channel's table if there is none. Raises Refusal, with the lines to add."""
    keys = {key: value for key in _PAIRED_KEYS if (value := getattr(paired, key))}
    keys["allow_users"] = list(paired.allow_users)
    try:
        await change_channel(service, ChannelChange(name, keys, is_new=None))
    except (ValueError, Refusal) as error:
        raise Refusal(
            f"{service.home.config} could not be changed ({error}). Put this in it, then run "
            f"`wakegate gateway reload`:\n{tomli_w.dumps({'channels': {name: keys}})}"
        ) from None
