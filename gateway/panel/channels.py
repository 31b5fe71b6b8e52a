"""Connecting a channel from the panel: it is saved only once a test message has gone through."""

import functools
import itertools
import re
from typing import Literal
from urllib.parse import quote, urlencode

import anyio.to_thread
from msgspec import Struct

from cron.definition.spec import Text
from cron.definition.validate import convert
from cron.support.errors import Refusal
from cron.support.secrets import Secrets
from gateway.config.add_channel import add_channel
from gateway.config.channels import ChannelSettings, Kind, name_problem, url_problem, value_problem
from gateway.delivery.channel import DeliveryError
from gateway.delivery.directory import Directory
from gateway.loader import Loaded, load
from gateway.service.core import Service
from gateway.service.delivery.mail import send_test
from gateway.service.operation import Json, operation

_SERVER = re.compile(r"[A-Za-z0-9.-]+(:[0-9]{1,5})?")
_ADDRESS = re.compile(r"[^\s@,<>]+@[^\s@,<>]+")


class NewChannel(Struct):
    """Each kind reads its own few fields. `email` is made into an Apprise URL."""

    kind: Literal["ntfy", "email", "telegram", "slack", "discord", "webhook", "apprise"]
    name: Text
    url: Text = ""
    token: Text = ""
    chat_id: Text = ""
    server: Text = ""
    security: Literal["starttls", "ssl", "insecure"] = "starttls"
    user: Text = ""
    password: Text = ""
    to: Text = ""
    sender: Text = ""
    as_default: bool = False


@operation("POST", "/api/panel/channel")
async def connect(service: Service, query: NewChannel) -> Json:
    """Send a test message and, if it is taken, save the channel. Its secrets go to .env."""
    loaded, name = await service.read_config(), query.name.strip()
    kind: Kind = "apprise" if query.kind == "email" else query.kind
    _check_name(name, kind, loaded)
    table, secrets = _settings(query)
    names = {key: _free_variable(name, key, loaded.setup.secrets) for key in secrets}
    table |= {"kind": kind} | {f"{key}_env": variable for key, variable in names.items()}
    variables = {names[key]: value for key, value in secrets.items()}

    known = loaded.setup.secrets.with_variables(variables)
    directory = Directory({name: convert(table, ChannelSettings)}, known, service.clock)
    try:
        await send_test(directory, name)
    except DeliveryError as error:
        problem = f"The test message did not go through, so nothing was saved. {error}"
        raise Refusal(problem) from None

    check = functools.partial(load, service.home, service.clock, service.environ)
    await anyio.to_thread.run_sync(
        lambda: add_channel(
            service.home, name, table, variables, as_default=query.as_default, check=check
        )
    )
    await service.reload()
    return {"ok": True, "channel": name}


def _check_name(name: str, kind: Kind, loaded: Loaded) -> None:
    if problem := name_problem(name, kind):
        raise Refusal(problem, field="name")
    if name.casefold() in map(str.casefold, loaded.routing.directory.names):
        raise Refusal(f"There is already a channel '{name}'. Choose another name.", field="name")


def _settings(query: NewChannel) -> tuple[dict[str, str], dict[str, str]]:
    """What may stand in the config, and what is secret. No refusal quotes a value."""
    if query.kind == "email":
        return {}, {"url": _email_url(query)}
    token = query.token.strip()
    if not re.fullmatch(r"[\w:.=+~-]*", token, re.ASCII):
        raise Refusal("That holds characters that no token has.", field="token")
    if query.kind == "telegram":
        if not token:
            raise Refusal("Paste the token that @BotFather gave you.", field="token")
        if problem := value_problem("telegram", "chat_id", query.chat_id.strip()):
            raise Refusal(f"It {problem}", field="chat_id")
        return {"chat_id": query.chat_id.strip()}, {"token": token}
    url = query.url.strip()
    if problem := url_problem(url, query.kind) if url.isprintable() else "must be one line.":
        raise Refusal(f"It {problem}", field="url")
    return {}, {"url": url} | ({"token": token} if token and query.kind == "ntfy" else {})


def _email_url(query: NewChannel) -> str:
    server, user, to = query.server.strip(), query.user.strip(), query.to.strip()
    sender = query.sender.strip() or (user if "@" in user else to)
    if not _SERVER.fullmatch(server):
        raise Refusal("Write it like smtp.example.org, or smtp.example.org:587.", field="server")
    for field, address in (("to", to), ("sender", sender)):
        if not _ADDRESS.fullmatch(address):
            raise Refusal("Write one address, like me@example.org.", field=field)
    if bool(user) != bool(query.password):
        missing = "password" if user else "user"
        raise Refusal("Give both a user name and a password, or neither.", field=missing)
    login = f"{quote(user, safe='')}:{quote(query.password, safe='')}@" if user else ""
    # With `smtp`, Apprise does not swap the server for one that it knows by that domain.
    options = {"smtp": server.partition(":")[0], "mode": query.security, "from": sender, "to": to}
    return f"mailto://{login}{server}?{urlencode(options, quote_via=quote)}"


def _free_variable(channel: str, key: str, secrets: Secrets) -> str:
    stem = re.sub(r"[^A-Z0-9]", "_", f"channel_{channel}_{key}".upper())
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in names if not secrets.get(name))
