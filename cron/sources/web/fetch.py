"""One HTTP exchange, bounded in time, redirects and size."""

import re
import socket
import time
from base64 import b64encode
from contextlib import suppress
from typing import TYPE_CHECKING

import anyio
from msgspec import Struct

from cron.records.look import Page
from cron.records.memory import Snapshot
from cron.sources.limits import too_large
from cron.sources.web.cookies import CookieSession, Jar
from cron.sources.web.request import Message
from cron.support.errors import Refusal, SourceError, Unreadable
from cron.support.http.client import (
    BodyTooLarge,
    current_network,
    new_transport,
    read_body,
    retry_after,
    spool_body,
)
from cron.support.memory.spool import Spool
from cron.support.notice import Notice
from cron.support.text import one_line
from cron.support.urls import absolute_link, is_same_site, redirect_note, without_login

if TYPE_CHECKING:
    import httpx

DEADLINE = 30.0
MAX_REDIRECTS = 5
_LONGEST_ERROR, _ERROR_DEADLINE = 16_000, 2.0
_CUT_SHORT = re.compile(r"peer (unexpectedly )?closed|ConnectionClosed")
_IF_FORBIDDEN = Notice(
    " If a browser can open it, set contact under [web] in config.toml, or try {--monitor-header} "
    "'User-Agent: …' or {--monitor-render}."
)


class StatusError(SourceError):
    """`wait` is the seconds that `answered`, the last address, asked for in a Retry-After."""

    # Of a short one in JSON, which may say why.
    body = b""

    def __init__(self, status: str, asked: str, answered: str, wait: float | None) -> None:
        self.code = code = int(status[:3])
        cure = _IF_FORBIDDEN if code == 403 else ""
        super().__init__(
            f"The URL answered HTTP {status.strip()}.{redirect_note(asked, answered)}" + cure,
            may_pass=code in (408, 425, 429) or code >= 500,
        )
        self.status, self.answered, self.wait = status.strip(), answered, wait


class LeftSite(SourceError):
    def __init__(self, url: str) -> None:
        super().__init__("The URL redirects to another site.")
        self.url = url


def refused(response: "httpx.Response", asked: str, answered: str) -> StatusError:
    status, sent = f"{response.status_code} {response.reason_phrase[:80]}", response.headers
    return StatusError(status, asked, answered, retry_after(sent, _now(sent)))


class Download(Struct, frozen=True):
    """A page whose body is still in a spool, under that many layers of compression."""

    head: Page
    body: Spool
    layers: int = 0


async def fetch(
    url: str,
    message: Message,
    jar: Jar,
    limit: int,
    into: Spool,
    seen: Snapshot | None = None,
    deadline: float = DEADLINE,
) -> Download | None:
    """None if the server says that `seen` is still current. Raises SourceError."""
    async with await new_transport(current_network().through(message.proxy)) as transport:
        import httpx

        cookies = CookieSession(jar.cookies)
        try:
            with anyio.fail_after(deadline):
                return await _Exchange(transport, cookies, url, message, limit, into).follow(seen)
        except TimeoutError:
            raise SourceError(f"The URL gave no answer in {deadline:g} s.", may_pass=True) from None
        except BodyTooLarge:
            raise too_large(limit) from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, Unreadable) as error:
            raise _failure(error) from None
        finally:
            jar.cookies = cookies.all()


def _failure(error: BaseException) -> SourceError:
    """The libraries wrap what happened in words that say less."""
    import h11

    cause = str(error)
    while inner := (getattr(error, "exceptions", None) or [error.__cause__ or error.__context__])[
        0
    ]:
        error = inner
        if isinstance(error, Refusal):
            break
        if isinstance(error, OSError):
            cause = _in_words(error) or cause
        # A reply that was cut short may be whole next time. One that breaks the rules will not.
        if isinstance(error, h11.RemoteProtocolError) and not _CUT_SHORT.search(str(error)):
            return SourceError.of(
                "The server's reply is malformed ({}). Try {--monitor-render}, or curl in "
                "{--monitor-command}, which forgive more.",
                one_line(str(error), 120),
            )
    cause = cause or "the connection was closed"
    return SourceError(f"The URL could not be fetched: {cause}", may_pass=True)


def _in_words(error: OSError) -> str:
    """What a slip in the address comes to, with its cure."""
    import ssl

    match error:
        case ConnectionRefusedError():
            return "the connection was refused. Check the port, and that the server is running."
        case socket.gaierror():
            return "its host's name was not found. Check the spelling, and this machine's network."
        case ssl.SSLCertVerificationError(verify_message=why):
            cure = "Check the host's name, or name your own authority in SSL_CERT_FILE."
            return f"its certificate is not trusted ({why.rstrip('.')}). {cure}"
        case ssl.SSLError(reason="WRONG_VERSION_NUMBER" | "RECORD_LAYER_FAILURE"):
            return "the server does not speak https on that port. Try http://, or check the port."
    return re.sub(r"^\[Errno -?\d+\] ", "", str(error))


class _Exchange:
    """Follows redirects itself, since which headers and body may go on depends on the site."""

    def __init__(
        self,
        transport: "httpx.AsyncBaseTransport",
        cookies: CookieSession,
        url: str,
        message: Message,
        limit: int,
        into: Spool,
    ) -> None:
        import httpx

        self._transport, self._cookies, self._message = transport, cookies, message
        self._first, self._limit, self._into = httpx.URL(url), limit, into

    async def follow(self, seen: Snapshot | None) -> Download | None:
        url, method = self._first, self._message.method
        for _ in range(MAX_REDIRECTS + 1):
            address = str(url.copy_with(userinfo=b"") if url.userinfo else url)
            is_known = seen and seen.url == address and method == "GET"
            conditions = _conditions(seen) if seen and is_known else {}
            request = self._request(method, url, conditions)
            response = await self._transport.handle_async_request(request)
            try:
                if "set-cookie" in response.headers:
                    self._cookies.take(address, response.headers.raw)
                if response.has_redirect_location:
                    url = _redirected(url, response.headers["location"])
                    method = _method_after(response.status_code, method)
                elif not (response.status_code == 304 and conditions):
                    return await self._page(response, address)
                elif seen and _agrees(response.headers, seen):
                    return None
                else:
                    break
            finally:
                await response.aclose()
        else:
            raise SourceError(
                f"The URL redirected more than {MAX_REDIRECTS} times. Use its last address."
            )
        return await self.follow(None)

    def _request(
        self, method: str, url: "httpx.URL", conditions: dict[str, str]
    ) -> "httpx.Request":
        import httpx

        message, is_own = self._message, is_same_site(str(self._first), str(url))
        if message.stays_on_site and not is_own:
            raise LeftSite(str(url))
        body = message.body if method == message.method else None
        if body and not is_own:
            raise SourceError.of(
                "{--monitor-body} is not sent on to another site.{} Use that address.",
                redirect_note(str(self._first), str(url)),
            )
        headers = httpx.Headers(current_network().headers | conditions, encoding="utf-8")
        if message.headers and is_own:
            headers.update(httpx.Headers(message.headers, encoding="utf-8"))
        if url.userinfo:
            login = b64encode(f"{url.username}:{url.password}".encode()).decode()
            headers["Authorization"] = f"Basic {login}"
        if message.body and not body:
            headers.pop("content-type", None)
        sent = headers.raw
        if "cookie" not in headers and (cookie := self._cookies.header(without_login(str(url)))):
            sent.append((b"Cookie", cookie))
        return httpx.Request(method, url, headers=sent, content=body)

    async def _page(self, response: "httpx.Response", address: str) -> Download:
        import httpx

        sent = response.headers
        if not response.is_success:
            error = refused(response, str(self._first), address)
            if "json" in sent.get("content-type", ""):
                with suppress(BodyTooLarge, httpx.HTTPError), anyio.move_on_after(_ERROR_DEADLINE):
                    error.body = await read_body(response, _LONGEST_ERROR)
            raise error
        layers, kind = await spool_body(response, self._limit, self._into), sent.get("content-type")
        following = absolute_link(response.links.get("next", {}).get("url"), address) or None
        head = Page(b"", kind, sent.get("etag"), _modified(sent), address, following)
        return Download(head, self._into, layers)


def _redirected(url: "httpx.URL", location: str) -> "httpx.URL":
    """Some servers name a scheme and no host."""
    target = url.join(location)
    return target if target.host else target.copy_with(host=url.host)


def _method_after(status: int, method: str) -> str:
    """As in a browser, some redirects turn the request into a GET."""
    return "GET" if status in (302, 303) or (status == 301 and method == "POST") else method


def _now(headers: "httpx.Headers") -> float:
    """By the server's own clock if it says, since ours may differ."""
    from email.utils import parsedate_to_datetime

    try:
        return float(parsedate_to_datetime(headers.get("date", "")).timestamp())
    except (ValueError, OverflowError):
        return time.time()


def _conditions(seen: Snapshot) -> dict[str, str]:
    pairs = {"If-None-Match": seen.etag, "If-Modified-Since": seen.last_modified}
    return {name: value for name, value in pairs.items() if value}


def _agrees(headers: "httpx.Headers", seen: Snapshot) -> bool:
    """A server says "not modified since" of an older file too, as after a rollback."""
    modified = headers.get("last-modified")
    return not (modified and seen.last_modified) or modified == seen.last_modified


def _modified(headers: "httpx.Headers") -> str | None:
    # Dates have whole seconds, so one from this very second could hide a second change in it.
    modified: str | None = headers.get("last-modified")
    return None if modified == headers.get("date") else modified
