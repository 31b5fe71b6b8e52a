"""What a job sends: its URL, method, headers and body, with each ${VAR} filled in."""

import json
import re
from collections.abc import Callable
from html import escape
from urllib.parse import quote_plus

from msgspec import Struct

from cron.definition.spec import JobSpec
from cron.support.errors import Refusal, SourceError
from cron.support.http.network import NO_PROXY, proxy_url
from cron.support.notice import Notice
from cron.support.secrets import Secrets
from cron.support.text import VARIABLE, one_line
from cron.support.urls import in_url

_JSON, _XML, _FORM = "application/json", "application/xml", "application/x-www-form-urlencoded"
# A value stays one value, whatever characters it has.
_QUOTING: dict[str, Callable[[str], str]] = {
    "json": lambda value: json.dumps(value)[1:-1],
    "xml": escape,
    "urlencoded": quote_plus,
}
_BARE_GRAPHQL = re.compile(r"\s*(?:query\b[^{=]*(?:\([^{]*)?)?\{\s*[A-Za-z_]")
_URL_PARTS = re.compile(r"([^/]*//[^/?#]*)([^?#]*)(.*)", re.S)
_TYPED_SECRET = re.compile(r"""(?:password|secret|token|api_?key)["']?\s*[:=]\s*["']?\w""", re.I)


class Message(Struct, frozen=True):
    """`headers` and `body` may hold secrets, so they go to the job's own site alone."""

    method: str
    headers: dict[str, str]
    body: bytes | None
    # In place of the proxy variables.
    proxy: str | None = None
    stays_on_site: bool = False


def message_of(spec: JobSpec, secrets: Secrets) -> Message:
    """Raises SourceError."""
    headers, proxy = {}, _proxy_of(spec, secrets)
    for header in spec.monitor_header:
        name, _, value = filled(header, "--monitor-header", secrets, str).partition(":")
        if not value.isprintable():
            raise SourceError(f"The header {name} has a line break in it. Correct its variable.")
        headers[name.strip()] = value.strip()
    if not spec.monitor_body:
        return Message(spec.monitor_method or "GET", headers, None, proxy)
    body = spec.monitor_body
    kind = next((value for name, value in headers.items() if name.lower() == "content-type"), None)
    if kind is None:
        body, kind = _with_type(body)
        headers["Content-Type"] = kind
    quote = next((how for word, how in _QUOTING.items() if word in kind.lower()), str)
    body = filled(body, "--monitor-body", secrets, quote)
    return Message(spec.monitor_method or "POST", headers, body.encode(), proxy)


def _proxy_of(spec: JobSpec, secrets: Secrets) -> str | None:
    if not spec.monitor_proxy or spec.monitor_proxy == NO_PROXY:
        return spec.monitor_proxy
    quote = str if VARIABLE.fullmatch(spec.monitor_proxy) else in_url
    try:
        url = filled(spec.monitor_proxy, "--monitor-proxy", secrets, quote)
        return proxy_url("--monitor-proxy", url)
    except Refusal as refusal:
        raise SourceError(str(refusal)) from None


def address_of(url: str, secrets: Secrets) -> str:
    """Raises SourceError."""
    if "${" not in url:
        return url
    site, path, rest = _URL_PARTS.findall(url)[0]
    quotes = (in_url, lambda value: in_url(value, safe="/:"), in_url)
    parts = zip((site, path, rest), quotes, strict=True)
    return "".join(filled(part, "--monitor-url", secrets, quote) for part, quote in parts)


def has_secret_in_body(spec: JobSpec) -> bool:
    return bool(_TYPED_SECRET.search(spec.monitor_body or ""))


def message_warnings(spec: JobSpec, secrets: Secrets) -> list[str]:
    """Raises Refusal."""
    warnings = secrets.unset(spec.monitor_variables)
    try:
        if not secrets.unset(VARIABLE.findall(spec.monitor_proxy or "")):
            _proxy_of(spec, secrets)
    except SourceError as error:
        raise Refusal(error, field="monitor_proxy") from None
    body, kind = _with_type(spec.monitor_body or "")
    try:
        if kind == _JSON:
            json.loads(VARIABLE.sub("0", body))
    except (ValueError, RecursionError) as error:
        warnings.append(
            Notice("{--monitor-body} is not valid JSON ({}). Correct it.", one_line(str(error)))
        )
    if has_secret_in_body(spec):
        warnings.append(
            Notice(
                "{--monitor-body} seems to hold a secret, which a backup would hold too. Put it "
                "in .env, and write ${{NAME}} in its place."
            )
        )
    return warnings


def _with_type(body: str) -> tuple[str, str]:
    """A GraphQL query may be given alone, without the JSON around it."""
    if _BARE_GRAPHQL.match(body):
        return json.dumps({"query": body}), _JSON
    return body, {"{": _JSON, "[": _JSON, "<": _XML}.get(body[:1], _FORM)


def filled(text: str, flag: str, secrets: Secrets, quote: Callable[[str], str]) -> str:
    if missing := [name for name in VARIABLE.findall(text) if not secrets.get(name)]:
        raise SourceError(
            f"{flag} needs {missing[0]}, which is not set. Add it to .env, then run "
            "`wakegate gateway reload`."
        )
    return VARIABLE.sub(lambda variable: quote(secrets.get(variable[1]) or ""), text)
