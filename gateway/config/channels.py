"""The [channels.NAME] tables: their keys, their checks, and the secrets that they name."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from msgspec import Meta, Struct, structs

from cron.support.credentials import credentials
from cron.support.errors import Refusal
from cron.support.secrets import Secrets
from cron.support.text import is_variable_name, one_line
from cron.support.urls import is_endpoint

TELEGRAM_TOKEN = "TELEGRAM_BOT_TOKEN"
SLACK_BOT_TOKEN = "SLACK_BOT_TOKEN"
SLACK_APP_TOKEN = "SLACK_APP_TOKEN"

Kind = Literal["telegram", "discord", "slack", "ntfy", "webhook", "apprise"]

_LISTENING = ("listen", "allow_users", "requests_per_hour", "attach")
_KEYS: dict[Kind, tuple[str, ...]] = {
    "telegram": ("token_env", "chat_id", "thread_id", "base_url", *_LISTENING),
    "discord": ("url", "url_env", "thread_id", "attach"),
    "slack": ("url", "url_env", "token_env", "app_token_env", "chat_id", "base_url", *_LISTENING),
    "ntfy": ("url", "url_env", "token_env", "reply_topic", *_LISTENING),
    "webhook": ("url", "url_env", "secret_env"),
    "apprise": ("url", "url_env"),
}
_RESERVED = ("local", "none")
# A webhook secret and an ntfy token would pass for a variable's name.
_TOKEN_PREFIXES = ("whsec_", "tk_")


class ChannelSettings(Struct, frozen=True, kw_only=True):
    kind: Kind
    """The service."""
    url: str | None = None
    """Where messages are sent. Telegram and a Slack bot have none."""
    url_env: str | None = None
    """The variable that holds the URL, in place of `url`."""
    token_env: str | None = None
    """The variable that holds the bot's or the ntfy topic's token. A bot's is by default
    `TELEGRAM_BOT_TOKEN` or `SLACK_BOT_TOKEN`."""
    secret_env: str | None = None
    """The variable that holds a webhook's signing secret."""
    chat_id: str | int | None = None
    """The chat that a Telegram or Slack bot writes to."""
    thread_id: str | int | None = None
    """A Telegram topic, or a Discord thread."""
    base_url: str | None = None
    """Another server for a bot's API, such as your own Telegram Bot API server."""
    app_token_env: str | None = None
    """The variable that holds Slack's app-level token. By default, `SLACK_APP_TOKEN`."""
    reply_topic: str | None = None
    """Where ntfy's taps go. By default, the topic with `-replies` added."""
    listen: bool | None = None
    """`true` takes taps, replies and commands, on Telegram, Slack or ntfy."""
    allow_users: Annotated[tuple[str, ...], Meta(max_length=1000)] = ()
    """The ids of those who may answer. To listen, Telegram and Slack need at least one."""
    requests_per_hour: Annotated[int, Meta(ge=0, le=3600)] | None = None
    """Runs, replies and watches an hour, which are what can cost money. By default, 20."""
    attach: bool | None = None
    """Send a message of more than three parts as its start and a file. By default, as `listen`,
    but off on ntfy, whose files expire."""

    def __post_init__(self) -> None:
        """Pasted values come with spaces around them, and an empty one means unset."""
        for key in self.__struct_fields__:
            if isinstance(value := getattr(self, key), str):
                structs.force_setattr(self, key, value.strip() or None)
        users = (user.strip().upper() for entry in self.allow_users for user in entry.split(","))
        structs.force_setattr(self, "allow_users", tuple(filter(None, users)))

    @property
    def is_slack_bot(self) -> bool:
        return self.kind == "slack" and bool(self.token_env or self.chat_id or self.listen)

    @property
    def bot_token_env(self) -> str:
        return self.token_env or (SLACK_BOT_TOKEN if self.kind == "slack" else TELEGRAM_TOKEN)

    @property
    def socket_token_env(self) -> str:
        return self.app_token_env or SLACK_APP_TOKEN

    def token_variables(self, *, listening: bool) -> list[str]:
        """Those that a bot needs."""
        if self.is_slack_bot and listening:
            return [self.bot_token_env, self.socket_token_env]
        return [self.bot_token_env] if self.is_slack_bot or self.kind == "telegram" else []

    @property
    def hourly_requests(self) -> int:
        return 20 if self.requests_per_hour is None else self.requests_per_hour

    @property
    def attaches(self) -> bool:
        return bool(self.listen and self.kind != "ntfy") if self.attach is None else self.attach


def check_channels(tables: Mapping[str, ChannelSettings]) -> None:
    seen: dict[str, str] = {}
    for name, settings in tables.items():
        problem = name_problem(name, settings.kind) or table_problem(settings)
        if not problem and (twin := seen.setdefault(name.casefold(), name)) != name:
            problem = f"the name differs from [channels.{twin}] only in letter case. Rename one."
        if problem:
            raise Refusal(f"[channels.{one_line(name, 64)}]: {problem}")


def table_problem(settings: ChannelSettings) -> str | None:
    """What is wrong with a table. Values are never quoted: a misplaced one may be a secret."""
    kind, keys = settings.kind, _KEYS[settings.kind]
    for key, value in structs.asdict(settings).items():
        if key == "kind" or value in (None, ()):
            continue
        if key not in keys:
            return f"{key} does not belong to kind '{kind}', which takes {', '.join(keys)}."
        if problem := value_problem(kind, key, str(value)):
            return f"{key} {problem}"
    if kind == "slack" and (settings.url or settings.url_env):
        needs_bot = [key for key in keys[2:] if getattr(settings, key)]
        if needs_bot:
            return f"{needs_bot[0]} is for a bot token, and a webhook has none. Remove one of them."
    elif kind == "telegram" or settings.is_slack_bot:
        return _bot_problem(settings)
    if settings.url and settings.url_env:
        return "url and url_env are both set. Keep one."
    if not (settings.url or settings.url_env):
        return "url is missing. Add url, or url_env with the name of a variable that holds it."
    return None


def _bot_problem(settings: ChannelSettings) -> str | None:
    """A bot with no chat_id is waiting to be paired, which `channels list` says."""
    pair = "`wakegate channels pair` finds"
    if settings.listen and not (settings.allow_users and settings.chat_id):
        missing = "chat_id" if settings.allow_users else "allow_users"
        return f"listen needs {missing}, which {pair}. Take listen out until then."
    user_id = r"[0-9]{1,20}" if settings.kind == "telegram" else r"[UW][A-Z0-9]{2,20}"
    if not all(re.fullmatch(user_id, user) for user in settings.allow_users):
        return f"allow_users takes users' ids, since names can change hands. {pair} them."
    return None


def url_problem(url: str, kind: Kind = "webhook") -> str | None:
    """The end of a sentence that starts with the URL's key or variable."""
    if kind == "apprise":
        fine = re.match(r"[a-z0-9]+://", url, re.I)
        return None if fine else "must be an Apprise URL, such as mailtos://user:pass@example.org."
    if not is_endpoint(url):
        return "must be a whole http:// or https:// URL, with no spaces."
    if kind == "ntfy" and not re.search(r"/[\w-]{1,64}/?$", urlsplit(url).path, re.ASCII):
        return "must end in a topic (letters, digits, - and _), as in https://ntfy.sh/my-topic."
    return None


def name_problem(name: str, kind: Kind) -> str | None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        return "a name is up to 64 letters, digits, '_', '-' and '.', with no commas or spaces."
    if name.casefold() in _RESERVED or (name.casefold() == "telegram" and kind != "telegram"):
        return f"the name '{name}' already has a meaning in --deliver. Choose another."
    return None


def value_problem(kind: Kind, key: str, value: str) -> str | None:
    if key.endswith("url"):
        return url_problem(value, kind)
    if key == "reply_topic" and not re.fullmatch(r"[\w-]{1,64}", value, re.ASCII):
        return "must be a topic's name: up to 64 letters, digits, - and _."
    if key == "chat_id" and kind == "slack":
        is_id = re.fullmatch(r"[CDG][A-Z0-9]{2,20}", value)
        return None if is_id else "must be a channel's id, such as C0123456789, not its name."
    if key.endswith("_env") and (not is_variable_name(value) or value.startswith(_TOKEN_PREFIXES)):
        return "must be a variable's name, such as MY_SECRET. Put the value itself in .env."
    if key == "chat_id" and not re.fullmatch(r"-?[0-9]{1,20}|@\w{1,64}", value):
        return "must be a number such as -1001234567890, or a public channel's @name."
    if key == "thread_id" and not re.fullmatch(r"[0-9]{1,20}", value):
        return "must be a whole number."
    return None


def channel_secrets(tables: Mapping[str, ChannelSettings], secrets: Secrets) -> dict[str, str]:
    """Label -> value of everything to mask, and to withhold from scripts."""
    variables = [TELEGRAM_TOKEN]
    for settings in tables.values():
        variables += filter(None, (settings.token_env, settings.secret_env, settings.url_env))
        variables += settings.token_variables(listening=True)
    found = {variable: value for variable in variables if (value := secrets.get(variable))}
    for name, settings in tables.items():
        url = settings.url or found.get(settings.url_env or "", "")
        label = settings.url_env or f"channels.{name}.url"
        pieces = list(dict.fromkeys(_credentials(url)))
        # A plain webhook's address is no secret, and masking it would spoil links in messages.
        if url and (pieces or settings.kind != "webhook"):
            found[label] = url
        found |= {f"{label}.{number}": piece for number, piece in enumerate(pieces, 1)}
    return found


def _credentials(url: str) -> Iterator[str]:
    """The pieces of a URL that would give it away when quoted alone."""
    for each in credentials(url):
        yield from (url[each.start : each.end], unquote(url[each.start : each.end]))
    # Nobody needs a link to a channel, so a long piece with digits is taken for a key too.
    pieces = re.split("[?#]", url)[0].split("/")[3:]
    yield from (piece for piece in pieces if len(piece) >= 20 and re.search("[0-9]", piece))
