"""--monitor-cookies: the user's cookies, with what sites have since renewed.

The user's file is only read. Renewals are kept in the home, until that cookie is exported anew.
"""

import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakValueDictionary

import anyio
import anyio.to_thread
import msgspec
from msgspec import Struct

from cron.sources.web.cookie_file import Cookie, read_cookie_file
from cron.support.errors import Refusal, SourceError
from cron.support.files import write_file
from cron.support.secrets import Secrets
from cron.support.text import sha256

if TYPE_CHECKING:
    from http.cookiejar import CookieJar

MAX_RENEWED = 3000
# Shorter values are settings, such as a language, which a page may well show.
_SHORTEST_SECRET = 16
# A byte that is no UTF-8 is kept as a private character, as in the web's x-user-defined.
_STORED = {0xDC00 + byte: 0xF700 + byte for byte in range(0x80, 0x100)}
_SENT = {stored: sent for sent, stored in _STORED.items()}
_turns: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()


class Jar(Struct):
    """A fetch replaces `cookies` with what it ended with."""

    cookies: list[Cookie] = []


class _Renewals(Struct, frozen=True):
    """`replaced` are digests of the exported cookies that sites have changed or removed."""

    replaced: frozenset[str] = frozenset()
    cookies: tuple[Cookie, ...] = ()


@asynccontextmanager
async def cookie_jar(path: str | None, home: Path, host: str) -> AsyncIterator[Jar]:
    """Jobs that share a file take turns, as a site may accept each value only once."""
    if not path:
        yield Jar()
        return
    store = f"{home}/cron/cookies/{sha256(f'{path} {host}'.encode())[:32]}.json"
    async with _turns.setdefault(store, anyio.Lock()):
        try:
            exported, before = await anyio.to_thread.run_sync(_load, path, store, host)
        except Refusal as refusal:
            raise SourceError(str(refusal)) from None
        jar = Jar(list(before))
        try:
            yield jar
        finally:
            if set(jar.cookies) != set(before):
                with anyio.CancelScope(shield=True):
                    await anyio.to_thread.run_sync(_save, store, exported, jar.cookies)


def cookie_warnings(path: str, hosts: list[str]) -> list[str]:
    """Blocks. Raises Refusal."""
    if any(cookie.is_for(host) for cookie in read_cookie_file(path) for host in hosts):
        return []
    return [f"{path} has no cookie for {hosts[0]}. Sign in there, and export its cookies again."]


def without_cookies(body: bytes, cookies: list[Cookie], host: str) -> bytes:
    """A page may repeat its session's cookie, which is as good as a password."""
    for cookie in cookies:
        if len(cookie.value) >= _SHORTEST_SECRET and cookie.is_for(host):
            body = Secrets({}, hidden={"cookie": cookie.value}).mask_bytes(body)
    return body


def _digest(cookie: Cookie) -> str:
    return sha256(msgspec.json.encode(cookie))[:32]


def _is_live(cookie: Cookie) -> bool:
    return cookie.expires is None or cookie.expires > time.time()


def _load(path: str, store: str, host: str) -> tuple[list[Cookie], list[Cookie]]:
    """The file's cookies for this site, and those to send. Other sites' are never used."""
    exported = [cookie for cookie in read_cookie_file(path) if cookie.is_for(host)]
    renewals = _Renewals()
    with suppress(OSError, msgspec.DecodeError):
        renewals = msgspec.json.decode(Path(store).read_bytes(), type=_Renewals)
    kept = [cookie for cookie in exported if _digest(cookie) not in renewals.replaced]
    latest = {cookie.key: cookie for cookie in (*renewals.cookies, *filter(_is_live, kept))}
    return exported, list(filter(_is_live, latest.values()))


def _save(store: str, exported: list[Cookie], now: list[Cookie]) -> None:
    old, new = set(exported), set(now)
    renewed = tuple(cookie for cookie in now if cookie not in old)[-MAX_RENEWED:]
    renewals = _Renewals(frozenset(map(_digest, old - new)), renewed)
    try:
        os.makedirs(os.path.dirname(store), 0o700, exist_ok=True)
        write_file(store, msgspec.json.encode(renewals).decode())
    except OSError as error:
        problem = f"The site's new cookies could not be saved in {store}: {error.strerror}."
        raise SourceError(problem, may_pass=True) from None


class CookieSession:
    """The cookies of one fetch. Each goes back as the bytes that came."""

    def __init__(self, cookies: list[Cookie]) -> None:
        self._jar = _to_standard(cookies) if cookies else None

    def take(self, url: str, headers: list[tuple[bytes, bytes]]) -> None:
        from email.message import Message
        from urllib.request import Request

        sent = Message()
        for name, value in headers:
            if name.lower() == b"set-cookie":
                sent["Set-Cookie"] = value.decode(errors="surrogateescape").translate(_STORED)
        self._jar = self._jar or _to_standard([])
        self._jar.extract_cookies(cast(Any, SimpleNamespace(info=lambda: sent)), Request(url))

    def header(self, url: str) -> bytes:
        if not self._jar:
            return b""
        from urllib.request import Request

        self._jar.add_cookie_header(request := Request(url))
        return request.get_header("Cookie", "").translate(_SENT).encode(errors="surrogateescape")

    def all(self) -> list[Cookie]:
        return [
            Cookie(
                each.get_nonstandard_attr("domain") or each.domain,
                each.path,
                each.name,
                each.value or "",
                each.secure,
                each.expires,
            )
            for each in self._jar or ()
        ]


def _to_standard(cookies: list[Cookie]) -> "CookieJar":
    """The standard library's jar, which knows which cookie goes with which request."""
    from http import cookiejar

    policy = cookiejar.DefaultCookiePolicy
    jar = cookiejar.CookieJar(policy(strict_ns_domain=policy.DomainStrictNonDomain))
    for cookie in cookies:
        is_shared = cookie.domain.startswith(".")
        # It knows a host with no dot, such as localhost, by another name.
        domain = cookie.domain if "." in cookie.domain[1:] else f"{cookie.domain}.local"
        address = (None, False, domain, is_shared, is_shared, cookie.path, True)
        rest = (cookie.secure, cookie.expires, False, None, None, {"domain": cookie.domain})
        jar.set_cookie(cookiejar.Cookie(0, cookie.name, cookie.value, *address, *rest))
    return jar
