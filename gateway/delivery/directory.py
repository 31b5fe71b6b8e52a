"""From the names in --deliver to the channels behind them."""

from collections.abc import Callable, Mapping

from msgspec import Struct, structs

from cron.ports import Clock
from cron.support.controls import without_controls
from cron.support.errors import Refusal, did_you_mean
from cron.support.secrets import Secrets
from cron.support.text import one_line
from gateway.config.channels import (
    TELEGRAM_TOKEN,
    ChannelSettings,
    Kind,
    channel_secrets,
    table_problem,
    url_problem,
)
from gateway.delivery.account import RELOAD, Account
from gateway.delivery.attachments import FEW_PARTS, LONGEST_FILE, TakesFiles, WithAttachments
from gateway.delivery.channel import Channel, DeliveryError
from gateway.delivery.channels import apprise, discord, ntfy, slack, slack_bot, telegram, webhook
from gateway.delivery.text.split import Limit, clip_whole, split

_HOME_CHAT = "TELEGRAM_HOME_CHANNEL"
_TELEGRAM_SERVER = "TELEGRAM_BASE_URL"
# Small enough for any service that the name may be given to later.
_UNKNOWN_CHARACTERS = 1000


# Each kind's class, and the size of a message's part.
_KINDS: dict[Kind, tuple[Callable[[Account], Channel], Limit]] = {
    "telegram": (telegram.Telegram, telegram.LIMIT),
    "discord": (discord.Discord, discord.LIMIT),
    "slack": (slack.Slack, slack.LIMIT),
    "ntfy": (ntfy.Ntfy, ntfy.LIMIT),
    "webhook": (webhook.Webhook, webhook.LIMIT),
    "apprise": (apprise.Apprise, apprise.LIMIT),
}


class ChannelInfo(Struct, frozen=True):
    name: str
    kind: str
    destination: str
    problem: str | None
    listens: bool = False


class Directory:
    def __init__(
        self, tables: Mapping[str, ChannelSettings], secrets: Secrets, clock: Clock
    ) -> None:
        self._tables, self._clock = tables, clock
        self._secrets = secrets.hiding(values=channel_secrets(tables, secrets))
        self._by_folded = {name.casefold(): name for name in tables}
        self.listening = {name: settings for name, settings in tables.items() if settings.listen}

    @property
    def names(self) -> list[str]:
        """The configured channels, and `telegram` when its two variables are set."""
        has_shorthand = self._secrets.get(TELEGRAM_TOKEN) and self._secrets.get(_HOME_CHAT)
        is_extra = has_shorthand and "telegram" not in self._by_folded
        return [*self._tables, "telegram"] if is_extra else list(self._tables)

    def canonical(self, target: str) -> str:
        """The spelling to store for one target as it was typed. `local` stays `local`."""
        return "local" if target.strip().casefold() == "local" else self._find(target)[0]

    def settings(self, target: str) -> ChannelSettings | None:
        try:
            return self._find(target)[1]
        except Refusal:
            return None

    def kind(self, target: str) -> Kind | None:
        return settings.kind if (settings := self.settings(target)) else None

    def account(self, settings: ChannelSettings) -> Account:
        return Account(settings, self._secrets, self._clock)

    def default_bot(self) -> ChannelSettings:
        """The Telegram bot that the variables alone describe."""
        return ChannelSettings(kind="telegram", base_url=self._secrets.get(_TELEGRAM_SERVER))

    def has_secret(self, text: str) -> bool:
        return self._secrets.mask(text) != text

    def describe(self) -> list[ChannelInfo]:
        return [self._describe(name) for name in self.names]

    def split(self, target: str, message: str, rest_at: str | None) -> list[str]:
        """The parts to send, in order. A chat gets none for a blank message."""

        def whole(most: int) -> list[str]:
            return [clip_whole(without_controls(message), most, rest_at)]

        if not (settings := self.settings(target)):
            return whole(_UNKNOWN_CHARACTERS)
        _, limit = _class_and_limit(settings)
        if settings.kind == "webhook":
            return whole(limit.most)
        is_email = apprise.is_email(self.account(settings).unchecked_url)
        parts = split(message, apprise.EMAIL_LIMIT if is_email else limit, rest_at)
        return whole(LONGEST_FILE) if settings.attaches and len(parts) > FEW_PARTS else parts

    def open(self, target: str) -> Channel:
        """Raises a DeliveryError, never permanent, if the channel or a variable is missing."""
        try:
            settings = self._find(target)[1]
        except Refusal as refusal:
            raise DeliveryError(str(refusal)) from None
        kind, limit = _class_and_limit(settings)
        if isinstance(channel := kind(self.account(settings)), TakesFiles):
            return WithAttachments(channel, limit, attaches=settings.attaches)
        return channel  # Its message has the pictures in it.

    def _describe(self, name: str) -> ChannelInfo:
        kind = self._tables[name].kind if name in self._tables else "telegram"
        try:
            destination, problem = self.open(name).destination, None
        except DeliveryError as error:
            destination, problem = "", str(error)
        return ChannelInfo(name, kind, destination, problem, name in self.listening)

    def _find(self, target: str) -> tuple[str, ChannelSettings]:
        first, *address = (piece.strip() for piece in target.casefold().split(":"))
        if first in self._by_folded and not address:
            name = self._by_folded[first]
            return name, self._tables[name]
        if first == "telegram":
            return ":".join([first, *address]), self._shorthand(address)
        # A URL typed in place of a name may hold a token.
        shown = one_line(first, 64) + (":…" if address else "")
        known = ["local", *self.names]
        raise Refusal(
            f"There is no channel '{shown}'.{did_you_mean(first, {*known, 'telegram'})} Use one of "
            f"{', '.join(known)}, or add a [channels.NAME] table to config.toml, {RELOAD}."
        )

    def _shorthand(self, address: list[str]) -> ChannelSettings:
        """`telegram[:CHAT[:THREAD]]`, with the bot of [channels.telegram] if there is one."""
        if "telegram" in self._by_folded:
            bot = self._tables[self._by_folded["telegram"]]
        elif self._secrets.get(TELEGRAM_TOKEN):
            bot = self.default_bot()
            if bot.base_url and (problem := url_problem(bot.base_url)):
                raise Refusal(f"{_TELEGRAM_SERVER} {problem}")
        else:
            raise Refusal(
                f"The channel 'telegram' needs {TELEGRAM_TOKEN}. Add it to .env, {RELOAD}."
            )
        source = "telegram:CHAT[:THREAD]" if address else _HOME_CHAT
        written = ":".join(address) if address else self._secrets.get(_HOME_CHAT)
        if not written:
            raise Refusal(
                f"The channel 'telegram' needs a chat. Write telegram:CHAT_ID, or add {_HOME_CHAT} "
                f"to .env, {RELOAD}."
            )
        chat, _, thread = written.partition(":")
        settings = structs.replace(bot, chat_id=chat, thread_id=thread or None, listen=None)
        if problem := table_problem(settings):
            raise Refusal(f"In {source}, {problem}")
        return settings


def _class_and_limit(settings: ChannelSettings) -> tuple[Callable[[Account], Channel], Limit]:
    return (slack_bot.SlackBot, slack_bot.LIMIT) if settings.is_slack_bot else _KINDS[settings.kind]
