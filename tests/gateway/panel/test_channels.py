"""Saving or removing a channel: whole or not at all, and its secrets are never shown."""

import errno
import json
import tomllib

import pytest

from gateway.config import editing
from gateway.config.envfile import without_variables
from tests.support.channels import NtfyServer, WebhookServer
from tests.support.http import Response
from tests.support.mail_servers import Inbox
from tests.support.world import Refused

CONFIG = '# Mine.\ntimezone = "UTC"\n\n[gateway]\nlisten = ""  # off\n'


def files(world):
    return [path.exists() and path.read_bytes() for path in (world.home.config, world.home.dotenv)]


async def connect(world, **fields):
    fields = {"name": "phone", "kind": "ntfy"} | fields
    await world.post("/api/panel/channel/test", **fields)
    return await world.post("/api/panel/channel", **fields)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_the_owners_lines_stay_and_the_secrets_go_to_dotenv(world, line_end):
    config, dotenv = (text.replace("\n", line_end) for text in (CONFIG, "A=1\nCHANNEL_PHONE_URL=2"))
    world.home.config.write_bytes(config.encode())
    world.home.dotenv.write_bytes(dotenv.encode())
    with NtfyServer("tk_0123456789abcdef") as ntfy:
        url = f"{ntfy.url}{ntfy.path}"
        replies = [await connect(world, url=f" {url}\n", token=ntfy.token, as_default=True)]
        await world.create(message="Hello.")
        assert (await world.run())["outcome"] == "ok"
        assert "test message" in ntfy.messages[0] and ntfy.messages[1:] == ["Hello."]
    new_config, new_dotenv = (each.decode() for each in files(world))
    assert new_config.startswith(config) and new_dotenv.startswith(dotenv + line_end)
    assert 'url_env = "CHANNEL_PHONE_URL_2"' in new_config
    assert new_config.count("\n") == new_config.count(line_end)
    replies += [await world.get(f"/api/{path}") for path in ("channels", "panel/form")]
    for secret in (ntfy.token, ntfy.path):
        assert secret in new_dotenv and secret not in new_config + json.dumps(replies)


async def test_any_password_reaches_the_mail_server_as_it_was_typed(world):
    user, password = "me@example.org", "p@ss: /#?%41+'\\\"${HOME} "
    with Inbox((user, password)) as inbox:
        fields = {"kind": "email", "server": f"127.0.0.1:{inbox.port}", "security": "insecure"}
        fields |= {"user": user, "to": "you+news@example.org"}
        with pytest.raises(Refused, match="nothing was saved") as refused:
            await connect(world, **fields, password="wrong-password")
        assert "wrong-password" not in str(refused.value)
        await connect(world, **fields, password=password)
        await world.post("/api/channels/test", name="phone")
    assert [mail["To"] for mail in inbox.mail] == ["you+news@example.org"] * 2
    assert world.home.dotenv.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"name": "my phone"}, "no commas or spaces"),
        ({"name": "Local"}, "already has a meaning"),
        ({"name": "HOOK"}, "already a channel"),
        ({"url": "ntfy.example/hunter2"}, "whole http"),
        ({"kind": "apprise", "url": "json://hunter2\nB=1"}, "one line"),
        ({"token": "hunter2\nB=1"}, "no token has"),
        ({"kind": "telegram", "token": "1:hunter2", "chat_id": "me"}, "must be a number"),
        ({"kind": "email", "server": "smtp://hunter2"}, "smtp.example.org"),
        ({"kind": "email", "server": "127.0.0.1", "to": "hunter2"}, "one address"),
    ],
)
async def test_a_bad_value_is_refused_without_being_quoted(world, hook, fields, text):
    before = files(world)
    with pytest.raises(Refused, match=text) as refused:
        await connect(world, **fields)
    assert "hunter2" not in str(refused.value) and files(world) == before


@pytest.mark.parametrize("dotenv", [None, "\ufeffA=1\n"])
async def test_nothing_is_saved_if_the_test_or_the_second_write_fails(world, monkeypatch, dotenv):
    if dotenv:
        world.home.dotenv.write_text(dotenv)
    before, write_file = files(world), editing.write_file

    def disk_fills(path, text):
        if path.endswith("config.toml"):
            raise OSError(errno.ENOSPC, "No space left on device", path)
        write_file(path, text)

    with WebhookServer() as hook:
        hook.fail_with = Response(500)
        with pytest.raises(Refused, match="nothing was saved"):
            await connect(world, **hook.table)
        hook.fail_with = None
        monkeypatch.setattr(editing, "write_file", disk_fills)
        with pytest.raises(Refused, match=r"config\.toml cannot be written"):
            await connect(world, **hook.table)
    assert files(world) == before and (await world.get("/api/channels"))["channels"] == []


@pytest.mark.parametrize(
    "config",
    [
        'channels = { a = { kind = "ntfy", url = "http://127.0.0.1/a" } }\n',
        '[Channels.a]\nkind = "ntfy"\nurl = "http://127.0.0.1/a"\n[Cron]\nDeliver = "a"\n',
        '[channels.a]\nkind = "ntfy"\nurl = "http://127.0.0.1/a"\n[cron]\n[channels.c]\n'
        'kind = "ntfy"\nurl = "http://127.0.0.1/c"\n',
    ],
)
async def test_channels_are_saved_however_their_tables_are_written(world, config):
    world.home.config.write_text(config)
    await world.post("/api/panel/channel", name="b", kind="ntfy", url="http://127.0.0.1/b")
    await world.post("/api/panel/channel/remove", name="a", move_to="b")
    assert world.service.loaded.config.channels.keys() - {"c"} == {"b"}
    assert world.service.loaded.config.cron.deliver == ("b" if "Deliver" in config else "local")


def tables(world):
    return tomllib.loads(world.home.config.read_text()).get("channels", {})


async def test_a_change_keeps_the_other_keys_and_drops_the_old_secrets(world):
    world.home.config.write_text(CONFIG)
    with NtfyServer("tk_0123456789abcdef") as old, NtfyServer() as new, WebhookServer() as hook:
        await connect(world, url=f"{old.url}{old.path}", token=old.token)
        world.home.config.write_text(world.home.config.read_text() + "Listen = true  # mine\n")
        await world.create(message="Hello.", deliver="phone")
        before, new.fail_with = files(world), Response(500)
        with pytest.raises(Refused, match="nothing was saved"):
            await connect(world, url=f"{new.url}{new.path}", replace=True)
        assert files(world) == before

        new.fail_with = None
        await connect(world, url=f"{new.url}{new.path}", replace=True)
        await world.run()
        assert new.messages[-1] == "Hello." and len(old.messages) == 1
        assert "Listen = true  # mine" in world.home.config.read_text()
        assert world.home.dotenv.read_text() == f"CHANNEL_PHONE_URL_2={new.url}{new.path}\n"

        await connect(world, **hook.table, replace=True)
        assert tables(world) == {"phone": {"kind": "webhook", "url_env": "CHANNEL_PHONE_URL"}}


async def test_a_change_mends_a_channel_whose_secret_is_gone(world):
    world.home.config.write_text(CONFIG)
    with NtfyServer() as ntfy:
        await connect(world, url=f"{ntfy.url}{ntfy.path}")
        world.home.dotenv.write_text("")
        await connect(world, url=f"{ntfy.url}{ntfy.path}", replace=True)
        await world.create(message="Hello.", deliver="phone")
        await world.run()
        assert ntfy.messages[-1] == "Hello."


@pytest.mark.parametrize("line", ["export NAME=x", " NAME = 'x'  # old", 'NAME="x\ny"'])
def test_a_secret_is_taken_out_however_it_was_typed(line):
    text = f"A=1\r\n\r\n{line}\r\n# mine\r\nNAME_2=2\r\n"
    assert without_variables(text, {"NAME"}) == "A=1\r\n\r\n# mine\r\nNAME_2=2\r\n"


async def test_a_channel_is_removed_only_once_no_job_uses_it(world):
    world.home.config.write_text(CONFIG)
    world.home.dotenv.write_text("A=1\n")
    with WebhookServer() as hook:
        await connect(world, **hook.table, as_default=True)
    await world.create("phone bill", message="Hello.", deliver="local")
    await world.create(message="Hello.", deliver="local", alert_to="PHONE")
    with pytest.raises(Refused, match=r"used by 'job'\."):
        await world.post("/api/panel/channel/remove", name="phone")
    await world.post("delete", job_id="job")
    with pytest.raises(Refused, match="takes the reports of new jobs"):
        await world.post("/api/panel/channel/remove", name="phone")
    await world.post("/api/panel/channel/remove", name="phone", move_to="local")
    assert (tables(world), world.home.dotenv.read_text()) == ({}, "A=1\n")
    assert (await world.create(message="Hello."))["deliver"] == "local"
    with pytest.raises(Refused, match=r"has no \[channels.phone\]"):
        await world.post("/api/panel/channel/remove", name="phone")
