"""Channel tables, and the names that lead to them."""

import msgspec
import pytest

from cron.support.clock import SystemClock
from cron.support.errors import Refusal
from cron.support.secrets import Secrets
from gateway.config.channels import ChannelSettings, channel_secrets, check_channels
from gateway.delivery.channel import DeliveryError, Mail
from gateway.delivery.directory import ChannelInfo, Directory
from tests.support.channels import TelegramServer

HOOK = {"kind": "webhook", "url": "https://example.org/in"}
CHAT = {"kind": "telegram", "chat_id": -100}
BOT = {"TELEGRAM_BOT_TOKEN": "123:abcdefgh"}


def convert(tables):
    return msgspec.convert(tables, dict[str, ChannelSettings])


def directory(env=None, **tables):
    return Directory(convert(tables), Secrets(env or {}), SystemClock())


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        ("Local", HOOK, "already has a meaning"),
        ("telegram", HOOK, "already has a meaning"),
        ("a,b", HOOK, "no commas"),
        ("OPS", HOOK, "only in letter case"),
        ("x", {"kind": "slack", "url": " "}, "url is missing"),
        ("x", HOOK | {"url_env": "URL"}, "both set"),
        ("x", HOOK | {"chat_id": 1}, "chat_id does not belong to kind 'webhook'"),
        ("x", HOOK | {"url": "example.org/hunter2"}, "url must be a whole"),
        ("x", HOOK | {"secret_env": "whsec_hunter2"}, "secret_env must be a variable's name"),
        ("x", CHAT | {"token_env": "123:hunter2"}, "token_env must be a variable's name"),
        ("x", CHAT | {"thread_id": "general"}, "thread_id must be"),
        ("x", CHAT | {"chat_id": "my chat"}, "chat_id must be"),
        ("x", {"kind": "telegram", "listen": True, "allow_users": ("1",)}, "needs chat_id"),
        ("x", {"kind": "telegram", "chat_id": 1, "listen": True}, "listen needs allow_users"),
        ("x", {"kind": "telegram", "allow_users": ("@ada",)}, "takes users' ids"),
        ("x", {"kind": "slack", "chat_id": "#ops"}, "not its name"),
        (
            "x",
            {"kind": "slack", "url": "https://a.example/b", "listen": True},
            "a webhook has none",
        ),
        ("x", HOOK | {"listen": True}, "listen does not belong"),
        ("x", {"kind": "ntfy", "url": "https://ntfy.sh/"}, "must end in a topic"),
        ("x", {"kind": "apprise", "url": "me@example.org"}, "must be an Apprise URL"),
    ],
)
def test_a_bad_table_is_refused(name, table, cause):
    with pytest.raises(Refusal) as raised:
        check_channels(convert({"ops": CHAT, name: table}))
    text = str(raised.value)
    assert text.startswith(f"[channels.{name}]") and cause in text and "hunter2" not in text


def test_pasted_spaces_are_dropped():
    tables = convert({"a": HOOK | {"url": " https://example.org/in\n", "secret_env": ""}})
    check_channels(tables)
    assert tables == convert({"a": HOOK})


def test_credentials_are_masked_and_withheld():
    tables = {
        "hook": HOOK | {"secret_env": "SIGN"},
        "keyed": HOOK | {"url": "https://example.org/x?token=query-secret"},
        "slack": {"kind": "slack", "url_env": "SLACK"},
        "discord": {"kind": "discord", "url": "https://d.example/1/tokenTokenToken0123456789"},
        "mail": {"kind": "apprise", "url": "mailtos://me:p%40ssword@example.org"},
    }
    env = BOT | {"SIGN": "whsec_abcd", "SLACK": "https://s.example/T/B/x", "LANG": "C"}
    secrets = Secrets(env).hiding(values=channel_secrets(convert(tables), Secrets(env)))
    assert secrets.script_env == {"LANG": "C"}
    assert secrets.mask(env["SLACK"]) == "[redacted:SLACK]"
    for secret in ("123:abcdefgh", "query-secret", "tokenTokenToken0123456789", "p@ssword"):
        assert secrets.mask(secret).startswith("[redacted:")
    assert secrets.mask("https://example.org/info") == "https://example.org/info"


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (" oPs ", "Ops"),
        ("LOCAL", "local"),
        ("Telegram", "telegram"),
        ("TELEGRAM : -100 : 42", "telegram:-100:42"),
        ("telegram:@news", "telegram:@news"),
    ],
)
def test_targets_as_typed(typed, stored):
    assert directory(BOT | {"TELEGRAM_HOME_CHANNEL": "5"}, Ops=HOOK).canonical(typed) == stored


@pytest.mark.parametrize(
    ("env", "typed", "cause"),
    [
        ({}, "opps", "Did you mean 'ops'"),
        ({}, "", "no channel"),
        ({}, "https://example.org/hunter2", r"\[channels.NAME\]"),
        ({}, "telegram:5", "needs TELEGRAM_BOT_TOKEN"),
        (BOT, "telegram", "TELEGRAM_HOME_CHANNEL"),
        (BOT, "telegram:", "needs a chat"),
        (BOT, "telegram:me", "chat_id must be"),
        (BOT, "telegram:1:2:3", "thread_id must be"),
        (BOT | {"TELEGRAM_BASE_URL": "x"}, "telegram:1", "TELEGRAM_BASE_URL must be"),
    ],
)
def test_unknown_targets_are_refused_but_their_mail_can_wait(env, typed, cause):
    channels = directory(env, ops=HOOK)
    with pytest.raises(Refusal, match=cause) as refused:
        channels.canonical(typed)
    with pytest.raises(DeliveryError, match=cause) as failed:
        channels.open(typed)
    assert "hunter2" not in str(refused.value) and not failed.value.permanent
    [part] = channels.split(typed, "x" * 9000, "/out.md")
    assert len(part) <= 1000 and part.endswith("/out.md")


async def test_the_shorthand_needs_no_table():
    with TelegramServer() as server:
        env = {"TELEGRAM_HOME_CHANNEL": server.chat_id, "TELEGRAM_BASE_URL": server.url}
        channels = directory(server.env | env)
        for target in ("telegram", f"telegram:{server.chat_id}:42"):
            await channels.open(target).send(Mail("m", "report", "j", "job", "r", target))
    assert channels.names == ["telegram"]
    assert [request.json.get("message_thread_id") for request in server.requests] == [None, 42]


def test_a_webhook_gets_one_untouched_part():
    channels = directory(hook=HOOK)
    assert channels.split("hook", " a\r\n" * 9000, None) == [" a\r\n" * 9000]
    assert [len(part) for part in channels.split("hook", "x" * 2**23, None)] == [250_000]


def test_descriptions_hold_no_secret():
    channels = directory(
        BOT,
        chat=CHAT | {"thread_id": 4},
        phone={"kind": "ntfy", "url": "https://me:hunter2@ntfy.example/topic"},
        mail={"kind": "apprise", "url": "mailtos://me:hunter2@example.org"},
    )
    assert channels.describe() == [
        ChannelInfo("chat", "telegram", "chat -100, thread 4", None),
        ChannelInfo("phone", "ntfy", "ntfy.example", None),
        ChannelInfo("mail", "apprise", "mailtos://…", None),
    ]


@pytest.mark.parametrize("env", [{}, {"VAR": "hunter2 \n oops"}])
@pytest.mark.parametrize(
    "table",
    [
        CHAT | {"token_env": "VAR"},
        HOOK | {"secret_env": "VAR"},
        {"kind": "discord", "url_env": "VAR"},
        {"kind": "ntfy", "url": "https://ntfy.example/topic", "token_env": "VAR"},
    ],
)
def test_a_missing_or_malformed_variable_is_named(table, env):
    channels = directory(env, x=table)
    with pytest.raises(DeliveryError, match=r"^VAR .*reload") as raised:
        channels.open("x")
    assert not raised.value.permanent and "hunter2" not in str(raised.value)
    assert channels.describe()[0].problem == str(raised.value)
