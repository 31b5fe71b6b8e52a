"""What every request over TCP passes first: its Host, its origin, and the token."""

from collections.abc import Set
from functools import partial
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.api.bodies import error_response
from gateway.api.signin import CHALLENGE, SignIn
from gateway.panel.feed import FEED_PATH
from gateway.panel.routes import signin_page
from gateway.service.core import Service

_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "font-src 'self'; connect-src 'self'; manifest-src 'self'; form-action 'self'; "
        "frame-src 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_OPEN = ("/healthz", "/signin", "/signout", FEED_PATH)  # The feed checks a token of its own.
_FOREIGN_HOST = (
    "This gateway does not answer to that Host. Set public_url, or add the name to allowed_hosts, "
    "under [gateway] in config.toml, and run `wakegate gateway reload`."
)
_FOREIGN_ORIGIN = (
    "A page on another origin may not write here. Behind a proxy, add the public name, with its "
    "port if it has one, to allowed_hosts under [gateway] in config.toml."
)
_READ_ONLY = "This link is read-only: it shows news and items, and nothing else."
_NO_TOKEN = (
    "This needs the token in the home's gateway.token, as `Authorization: Bearer TOKEN`. "
    "For a browser, `wakegate panel` prints a sign-in link."
)


class _Site(NamedTuple):
    name: str
    port: int | None


class Guard:
    def __init__(
        self, app: ASGIApp, service: Service, sign_in: SignIn, listen_host: str, read_only: Set[str]
    ) -> None:
        """`read_only` has the paths of the routes that are declared open to a read-only link."""
        self._read_only = read_only
        self._app, self._service, self._sign_in = app, service, sign_in
        self._listen_host = listen_host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            refusal = await self._refusal(Request(scope))
        except HTTPException as error:
            refusal = error_response(error.status_code, error.detail)
        await (refusal or self._app)(scope, receive, send_secured)

    async def _refusal(self, request: Request) -> Response | None:
        # Not request.url, which is put together from the Host header.
        path, is_read = request.scope["path"], request.method in ("GET", "HEAD")
        if path.startswith(("/hooks/", "/ping/")):
            return None  # Tunnels bring any Host, and a page cannot forge a signature or a key.
        settings = self._service.loaded.config.gateway
        listed = (*settings.allowed_hosts, settings.public_base or "")
        allowed = {site for entry in listed if (site := _site(entry))}
        host = _site(request.headers.get("host", ""))
        names = {self._listen_host, request.scope["server"][0], *(site.name for site in allowed)}
        if not (host and (host.name in names or _is_loopback(host.name))):
            return error_response(403, _FOREIGN_HOST)
        if not (is_read or _comes_from(request.headers, {host, *allowed})):
            return error_response(403, _FOREIGN_ORIGIN)
        if path in _OPEN or path.startswith("/assets/"):
            return None
        if role := await self._sign_in.role_of(request):
            request.scope["role"] = role
            # For a stream, which outlasts a sign-out.
            request.scope["role_now"] = partial(self._sign_in.role_of, request)
            is_allowed = role == "owner" or (is_read and path in self._read_only)
            return None if is_allowed else error_response(403, _READ_ONLY)
        if is_read and path == "/":
            page = signin_page(401)
            page.headers.update(CHALLENGE)
            return page
        return error_response(401, _NO_TOKEN, CHALLENGE)


def _comes_from(headers: Headers, sites: Set[_Site]) -> bool:
    """A client that sends none of these headers is no browser, and carries no one's cookie."""
    # `same-site` is refused too: another port of this host is the same site.
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return False
    source = headers.get("origin", headers.get("referer"))
    return source is None or ("://" in source and _site(source) in sites)


def _site(text: str) -> _Site | None:
    """From a Host header, an origin, or either as someone typed it."""
    try:
        url = urlsplit(text.strip() if "://" in text else f"//{text.strip()}")
        port = None if url.port in (80, 443) else url.port
    except ValueError:
        return None
    return _Site(url.hostname.rstrip("."), port) if url.hostname and "@" not in url.netloc else None


def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"
