"""Connecting, changing and removing a channel. The panel tests it before it saves it."""

import itertools
import re
from typing import Literal
from urllib.parse import quote, urlencode

from msgspec import Struct, structs

from cron.definition.declare import Text
from cron.definition.validate import convert
from cron.ledger.mail import note_delivery, repost
from cron.store import Tx
from cron.store.tables.outbox import Entry
from cron.support.errors import Conflict, NotFound, Refusal
from cron.support.secrets import Secrets
from cron.support.text import first_few, one_line
from cron.support.units import counted
from gateway.config.add_channel import ChannelChange, is_among
from gateway.config.channels import ChannelSettings, Kind, name_problem, url_problem, value_problem
from gateway.delivery.channel import DeliveryError
from gateway.delivery.directory import Directory
from gateway.delivery.routing import LOCAL, targets
from gateway.loader import Loaded
from gateway.service.core import Service
from gateway.service.delivery.mail import change_channel, send_test
from gateway.service.operation import Json, operation

_SERVER = re.compile(r"[A-Za-z0-9.-]+(:[0-9]{1,5})?")
_ADDRESS = re.compile(r"[^\s@,<>]+@[^\s@,<>]+")
# The variables that the panel makes start with this. It removes no others.
_PREFIX = "CHANNEL_"
_KEYS_IN_FORM = ("url", "url_env", "token_env", "chat_id")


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
    replace: bool = False


@operation("POST", "/api/panel/channel/test")
async def try_channel(service: Service, query: NewChannel) -> Json:
    """Send a test message through a channel that is not saved yet. Nothing changes."""
    change, directory = await _planned(service, query)
    try:
        await send_test(directory, change.name)
    except DeliveryError as error:
        problem = f"The test message did not go through, so nothing was saved. {error}"
        raise Refusal(problem) from None
    return {"ok": True}


@operation("POST", "/api/panel/channel")
async def connect(service: Service, query: NewChannel) -> Json:
    """Save a channel, or with `replace` change the one of that name. Its secrets go to .env."""
    change, _ = await _planned(service, query)
    await change_channel(service, change)
    return {"ok": True, "channel": change.name}


async def _planned(service: Service, query: NewChannel) -> tuple[ChannelChange, Directory]:
    """The edit, and a directory that has the channel as it would then be."""
    loaded, name = await service.read_config(), query.name.strip()
    kind: Kind = "apprise" if query.kind == "email" else query.kind
    if problem := name_problem(name, kind):
        raise Refusal(problem, field="name")
    old = _existing(loaded, name) if query.replace else None
    if not old and name.casefold() in map(str.casefold, loaded.routing.directory.names):
        raise Refusal(f"There is already a channel '{name}'. Choose another name.", field="name")
    table, secrets = _settings(query)
    names = {key: _free_variable(name, key, loaded.setup.secrets) for key in secrets}
    table |= {"kind": kind} | {f"{key}_env": variable for key, variable in names.items()}
    variables = {names[key]: value for key, value in secrets.items()}

    keys = _outdated_keys(old, kind) | table
    tried = convert(
        {k: v for k, v in (_keys_set(old) | keys).items() if v is not None}, ChannelSettings
    )
    known = loaded.setup.secrets.with_variables(variables)
    unused = {*_own_variables(loaded, name)} - variables.keys()
    change = ChannelChange(name, keys, variables, unused, old is None, query.as_default)
    return change, Directory({name: tried}, known, service.clock)


class OneChannel(Struct):
    name: Text


@operation("GET", "/api/panel/channel/uses")
async def channel_uses(service: Service, query: OneChannel) -> Json:
    """The jobs that name a channel, what else goes to it, and the channels that could take that."""
    loaded, name = await service.read_config(), query.name
    _existing(loaded, name)
    jobs, mail = await service.read(lambda tx: (_jobs_using(tx, name), _unsent(tx, name)))
    uses = {
        counted(len(mail), "unsent message"): bool(mail),
        "the reports of new jobs": is_among(name, loaded.config.cron.deliver),
        "alerts": is_among(name, loaded.config.delivery.alerts),
    }
    used = f"It is used by {first_few(jobs, 5)}. Give those jobs another channel first."
    return {
        "obstacle": used if jobs else None,
        "uses": [use for use, applies in uses.items() if applies],
        "others": [other for other in loaded.routing.directory.names if other != name],
    }


class Removal(OneChannel):
    """`move_to` takes over all that goes to the channel. With `local`, nothing does."""

    move_to: Text = ""


@operation("POST", "/api/panel/channel/remove")
async def remove(service: Service, query: Removal) -> Json:
    """Take a channel that no job uses out of config.toml, and its secrets out of .env."""
    found, loaded, name = (
        await channel_uses(service, query),
        await service.read_config(),
        query.name,
    )
    if found["obstacle"]:
        raise Conflict(found["obstacle"])
    if found["uses"] and not query.move_to:
        uses = " and ".join(found["uses"])
        raise Conflict(f"It takes {uses}. Press Remove anew, and choose where those go.")
    heir = loaded.routing.directory.canonical(query.move_to or LOCAL)
    if heir == name:
        raise Refusal("Choose another channel.", field="move_to")
    change = ChannelChange(name, None, {}, _own_variables(loaded, name), heir=heir)
    await change_channel(service, change)
    await service.write(lambda tx: _move_mail(tx, service, name, heir))
    return {"ok": True, "channel": name}


def _unsent(tx: Tx, name: str) -> list[Entry]:
    entries = tx.outbox.pending(name, -1) + tx.outbox.failed(name, -1)
    return sorted(entries, key=lambda entry: entry.id)


def _move_mail(tx: Tx, service: Service, name: str, heir: str) -> None:
    entries = _unsent(tx, name)
    for entry in entries:
        tx.outbox.save(structs.replace(entry, state="dropped"))
        if heir != LOCAL:
            repost(tx, service.setup, entry, heir)
    for job_id in {entry.job_id for entry in entries}:
        note_delivery(tx, job_id)


def _jobs_using(tx: Tx, name: str) -> list[str]:
    return [
        f"'{job.name}'"
        for job in tx.jobs.mentioning(name)
        if name in targets(job.spec.deliver) + targets(job.spec.alert_to)
    ]


def _existing(loaded: Loaded, name: str) -> ChannelSettings:
    if old := loaded.config.channels.get(name):
        return old
    raise NotFound(f"config.toml has no [channels.{one_line(name, 64)}].")


def _keys_set(settings: ChannelSettings | None) -> Json:
    keys = structs.asdict(settings) if settings else {}
    return {key: value for key, value in keys.items() if value not in (None, ())}


def _outdated_keys(old: ChannelSettings | None, kind: Kind) -> dict[str, str | None]:
    """On the same service, keys that the form lacks, such as `listen`, stay as they are."""
    is_same = old and old.kind == kind and not old.is_slack_bot
    return {key: None for key in _keys_set(old) if key in _KEYS_IN_FORM or not is_same}


def _own_variables(loaded: Loaded, name: str) -> set[str]:
    """Those that the panel made for this channel, and that no other channel names."""
    named = {
        other: {settings.url_env or "", settings.token_env or ""}
        for other, settings in loaded.config.channels.items()
    }
    own = {each for each in named.pop(name, ()) if each.startswith(_PREFIX)}
    return own.difference(*named.values())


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
    stem = re.sub(r"[^A-Z0-9]", "_", f"{_PREFIX}{channel}_{key}".upper())
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in names if not secrets.get(name))
