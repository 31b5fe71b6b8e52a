"""From watches to whole jobs: their ids, names, channels and secrets."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from cron.definition.masks import each_text
from cron.definition.settings import RELAY
from cron.store.tables.jobs import name_key
from cron.support.credentials import looks_secret, without_credentials
from cron.support.text import VARIABLE, one_line, sha256, unlinked
from cron.support.urls import is_web_url, without_variables
from gateway.importers.additions import Additions, numbered, slug
from gateway.importers.watch import Destination, Found, Watch

_DEFAULTS = {"schedule": "every 1h", "first_run": "record"}


def plan_jobs(
    found: Found, present: Mapping[str, str], given: Mapping[str, Any], additions: Additions
) -> dict[str, Watch]:
    """By job id. `present` has the names of the home's jobs, whose watches are left as they are."""
    watches: dict[str, Watch] = {}
    names, channels = _Names(present), _Channels(additions)
    for watch in found.watches:
        job_id = sha256(f"{additions.program}:{watch.key}".encode(errors="replace"))[:12]
        if job_id in watches:
            found.skip(_title(watch), "It is in the list twice, and the first one counts.")
            continue
        watches[job_id] = watch
        if job_id in present:
            continue
        _name_variables(watch, additions)
        fields = watch.fields = _DEFAULTS | watch.fields | dict(given)
        fields["name"] = names.take(_title(watch))
        if "prompt" not in fields:  # As free as it was, whatever the home's default model is.
            fields["provider"] = RELAY
        if watch.headers:
            fields["monitor_header"] = list(_headers(watch, additions))
        if watch.destinations and "deliver" not in fields:
            fields["deliver"] = ",".join(map(channels.name_of, watch.destinations))
    return watches


class _Names:
    def __init__(self, present: Mapping[str, str]) -> None:
        self._taken = {*present, *map(name_key, present.values())}
        self._candidates = cache(lambda title: numbered(title, " "))

    def take(self, title: str) -> str:
        name = next(n for n in self._candidates(title) if name_key(n) not in self._taken)
        self._taken.add(name_key(name))
        return name


class _Channels:
    def __init__(self, additions: Additions) -> None:
        self._additions, self._variables = additions, cache(additions.secret)

    def name_of(self, destination: Destination) -> str:
        name = slug(f"{self._additions.program}-{destination.name}")
        wanted = _variable(name, destination.secret_key.removesuffix("_env"))
        variable = self._variables(wanted, destination.secret)
        table = destination.table | {destination.secret_key: variable}
        return self._additions.table("channels", name, table)


def _title(watch: Watch) -> str:
    """Without one, the host and path, less any password or token."""
    url = without_credentials(_url(watch))
    fallback = f"{urlsplit(url).hostname}{urlsplit(url).path.rstrip('/')}" if url else "watch"
    printable = re.sub(r"[\0-\x1f\x7f-\x9f\ud800-\udfff]", " ", watch.title)
    return one_line(unlinked(printable.strip() or fallback), 100)


def _url(watch: Watch) -> str:
    url = watch.fields.get("monitor_url", "")
    return url if is_web_url(url) else ""


def _name_variables(watch: Watch, additions: Additions) -> None:
    """A ${VAR} that the other program would have sent as it is must not be filled in here."""
    fields = watch.fields
    names = {place: _stored(watch, *secret, additions) for place, secret in watch.secrets.items()}

    def named(text: str) -> str:
        return VARIABLE.sub(lambda found: names.get(found[0], found[0]), text)

    for key in fields.keys() & ("monitor_step", "monitor_proxy"):
        fields[key] = each_text(fields[key], named)
    if "monitor_url" in fields:
        fields["monitor_url"] = each_text(fields["monitor_url"], without_variables)


def _headers(watch: Watch, additions: Additions) -> Iterator[str]:
    for name, value in watch.headers.items():
        if not value.strip():
            watch.drops(f"The empty header {name}")
        elif looks_secret(name) or "${" in value:
            yield f"{name}: {_stored(watch, name, value.strip(), additions)}"
        else:
            yield f"{name}: {value}"


def _stored(watch: Watch, word: str, secret: str, additions: Additions) -> str:
    """The ${VAR} that will hold the secret."""
    host = slug(urlsplit(_url(watch)).hostname or "")
    return f"${{{additions.secret(_variable(additions.program, host, word), secret)}}}"


def _variable(*words: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", "_".join(words).upper())
