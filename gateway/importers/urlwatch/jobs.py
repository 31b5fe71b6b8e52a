"""Each urlwatch job, with the defaults and reporters of its config."""

import re
import shlex
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from msgspec import Struct, ValidationError, convert

from cron.support.errors import Refusal
from gateway.config.channels import ChannelSettings, table_problem, url_problem
from gateway.importers.urlwatch.files import Config, Table, read_config, read_documents
from gateway.importers.urlwatch.filters import Chain, Options, carry_diff_filter, carry_filters
from gateway.importers.watch import Destination, Found, Watch

_KINDS = {"url": "url", "navigate": "browser", "command": "shell"}
# Without these, a request would not be the one that it was.
_NEEDED = {
    "ssl_no_verify": "Certificates are always checked. Name its authority in SSL_CERT_FILE.",
    "http_proxy": "Requests use HTTP_PROXY from .env, or else go out directly.",
    "https_proxy": "Requests use HTTPS_PROXY from .env, or else go out directly.",
}


class Job(Struct):
    kind: str | None = None
    name: Any = None  # YAML reads some names as dates or as yes and no.
    url: str | None = None
    navigate: str | None = None
    command: str | None = None
    enabled: bool | None = None
    tags: list[Any] | str | None = None
    filter: Chain = None
    diff_filter: Chain = None
    max_tries: int | None = None
    method: str | None = None
    data: str | Options | None = None
    headers: Options | None = None
    cookies: Options | None = None
    useragent: str | None = None
    wait_for: str | None = None


def read(path: Path) -> Found:
    path = path / "urls.yaml" if path.is_dir() else path
    documents, found = read_documents(path), Found()
    config = read_config(path.with_name("urlwatch.yaml"))
    destinations = _destinations(config, found)
    if path.with_name("hooks.py").exists():
        found.warnings.append("hooks.py was not carried over, nor the filters that it applies.")
    for line, document in documents:
        if not isinstance(document, dict):
            raise Refusal(
                f"{path}, line {line}: a job is lines such as `url: https://…`, with --- between "
                "jobs. Name urlwatch's urls.yaml."
            )
        table = {str(key).strip().lower(): value for key, value in document.items()}
        place = f"The job at line {line}"
        if not (kind := next((_KINDS[key] for key in _KINDS if table.get(key)), None)):
            found.skip(place, "It has no url, navigate or command.")
            continue
        try:
            found.add(watch := _watch(_with_defaults(table, kind, config)))
            watch.destinations = destinations
        except ValidationError as error:
            found.skip(place, f"A setting cannot be read: {error}.")
    return found


def _with_defaults(table: Table, kind: str, config: Config) -> Table:
    defaults = config.job_defaults or {}
    own = {key: value for key, value in table.items() if value is not None}
    return (defaults.get("all") or {}) | (defaults.get(kind) or {}) | own


def _watch(table: Table) -> Watch:
    job = convert(table, Job, strict=False)
    location = (job.url or job.navigate or job.command or "").strip()
    # Jobs may share a location if they differ in this.
    shown = table.get("user_visible_url")
    key = shown if shown and isinstance(shown, str) else location
    watch = Watch(key, "" if job.name is None else str(job.name), is_paused=job.enabled is False)
    if location.startswith("file://"):
        watch.title = watch.title or location.rpartition("/")[2]
        watch.fields["monitor_command"] = f"cat {shlex.quote(location.removeprefix('file://'))}"
    elif job.url or job.navigate:
        _request(watch, job, location)
    else:
        watch.title = watch.title or _program(location)
        watch.fields["monitor_command"] = location
        watch.notes.differs("Its command runs as the gateway's user, with the gateway's PATH.")
    watch.group([job.tags] if isinstance(job.tags, str) else map(str, job.tags or ()))
    carry_filters(watch, job.filter)
    carry_diff_filter(watch, job.diff_filter)
    if job.max_tries and job.max_tries > 1:
        watch.fields["alert_after"] = job.max_tries
    for key in (key for key, value in table.items() if value and key not in Job.__struct_fields__):
        if key in _NEEDED:
            watch.needs(key, _NEEDED[key])
        else:
            watch.drops(key)
    return watch


def _program(command: str) -> str:
    """Its first word, after any variables that it sets: those may be passwords."""
    found = re.match(r"""(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*+\s+)*+([\w./~-]+)(?:\s|$)""", command)
    return found[1] if found else "command"


def _request(watch: Watch, job: Job, url: str) -> None:
    watch.fields["monitor_url"] = url
    watch.headers = {name: str(value) for name, value in (job.headers or {}).items()}
    if job.cookies:
        watch.headers["Cookie"] = "; ".join(f"{k}={v}" for k, v in job.cookies.items())
    if job.useragent:
        watch.headers["User-Agent"] = job.useragent
    body = urlencode(job.data) if isinstance(job.data, dict) else job.data
    watch.send(job.method or ("GET" if body is None else "POST"), body)
    if body and "content-type" not in map(str.lower, watch.headers):
        watch.headers["Content-Type"] = "application/x-www-form-urlencoded"
    if not job.url:
        watch.fields["monitor_render"] = True
        watch.fields |= {"monitor_wait": job.wait_for} if job.wait_for else {}


def _destinations(config: Config, found: Found) -> list[Destination]:
    destinations = []
    for name, table in (config.report or {}).items():
        if table and table.get("enabled") and name != "stdout":
            ours = _reporter(name, table)
            destinations += ours
            if not ours:
                found.warnings.append(
                    f"The reporter {name} was not carried over. Add a channel to config.toml, "
                    "and name it with --deliver."
                )
    return destinations


def _reporter(name: str, table: dict[str, Any]) -> list[Destination]:
    url, token, chats = (table.get(key) for key in ("webhook_url", "bot_token", "chat_id"))
    if name in ("slack", "discord") and isinstance(url, str) and not url_problem(url):
        return [Destination(name, {"kind": name}, url)]
    ids = [c for c in (chats if isinstance(chats, list) else [chats]) if isinstance(c, str | int)]
    if name != "telegram" or not (isinstance(token, str) and token):
        return []
    if any(table_problem(ChannelSettings(kind="telegram", chat_id=chat)) for chat in ids):
        return []
    return [Destination(name, {"kind": name, "chat_id": str(c)}, token, "token_env") for c in ids]
