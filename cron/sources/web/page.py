"""Reading one URL: take a turn at its host, download it, and bring it into memory."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from cron.ports import SourceRequest
from cron.records.look import Page
from cron.records.memory import Snapshot
from cron.sources.limits import max_bytes
from cron.sources.web.browser import page_place, render
from cron.sources.web.cookie_file import Cookie
from cron.sources.web.cookies import Jar, cookie_jar, without_cookies
from cron.sources.web.fetch import Download, StatusError, fetch, refused
from cron.sources.web.request import Message, address_of, message_of
from cron.sources.web.sharing import Flight, Flights
from cron.sources.web.unpack import loaded
from cron.support.errors import Refusal, SourceError, Unreadable
from cron.support.http.client import ErrorStatus, spool_body
from cron.support.memory import bodies
from cron.support.memory.spool import Spool
from cron.support.units import MINUTE
from cron.support.urls import host_of, without_login, without_variables

if TYPE_CHECKING:
    import httpx

# A longer Retry-After is left to later ticks, and not waited out by `retry_source`.
_SHORT_REST = 5 * MINUTE
_flights = Flights[Download | None]()


async def read_page(request: SourceRequest, url: str, seen: Snapshot | None) -> Page | None:
    """A page that comes from the job's own address has that as it is written, with its ${VAR}."""
    if (address := address_of(url, request.secrets)) == url:
        return await _read(request, url, seen)
    written, sent = without_login(url), without_login(address)
    if seen and seen.url == written:
        seen = replace(seen, url=sent)
    page = await _read(request, address, seen)
    is_own = page and unquote(page.url or "").lower() == unquote(sent).lower()
    return replace(page, url=written) if page and is_own else page


async def _read(request: SourceRequest, url: str, seen: Snapshot | None) -> Page | None:
    spec, cookies = request.spec, list[Cookie]()
    message = replace(message_of(spec, request.secrets), stays_on_site=request.stays_on_site)

    async def send(flight: Flight[Download | None]) -> Download | None:
        async with place(request, url) as jar:
            flight.sent_at = request.clock.now()
            cookies.extend(jar.cookies)
            download = await _download(request, url, message, jar, seen)
            cookies.extend(jar.cookies)
            return download

    # Each visit may change what the next sends, and a LeftSite is for its own sender.
    if spec.monitor_cookies or spec.monitor_render or request.stays_on_site:
        download = await send(Flight())
    else:
        validators = None
        if seen and (seen.etag or seen.last_modified):
            validators = (seen.url, seen.etag, seen.last_modified)
        sent = (url, message.method, tuple(message.headers.items()), message.body, validators)
        rules = request.fetch_public if spec.monitor_public else None
        key = (request.places, *sent, message.proxy, rules, max_bytes(spec), request.force)
        download = await _flights.share(key, request.due, send)
    if not download:
        return None
    page = await loaded(download, spec)
    answered, following = (each and without_variables(each) for each in (page.url, page.next_url))
    page = replace(page, url=answered, next_url=following)
    if (spec.monitor_cookies or spec.monitor_step) and request.picture is None:
        return replace(page, body=without_cookies(page.body, cookies, host_name(url)))
    return page


@asynccontextmanager
async def place(request: SourceRequest, url: str) -> AsyncIterator[Jar]:
    """Waiting on a host takes no script's place, and no place of another host."""
    spec, host, rests = request.spec, host_key(url), request.places.rests
    async with (
        cookie_jar(spec.monitor_cookies, request.home, host_name(url)) as jar,
        page_place(spec, host),
        request.places.hosts.turn(host),
    ):
        if not request.force:
            await _check_rest(request, url)
        try:
            yield jar
        except StatusError as error:
            if error.wait:
                # Only a 429 speaks for the whole host. One route may be down while others work.
                for what in (url, host_key(error.answered))[: 1 + (error.code == 429)]:
                    now = request.clock.now()
                    await rests.add(request.home, what, error.wait, error.status, now)
                await _check_rest(request, url)
            raise


async def _download(
    request: SourceRequest, url: str, message: Message, jar: Jar, seen: Snapshot | None
) -> Download | None:
    spec, body = request.spec, bodies.spool()
    if spec.monitor_render:
        page = await render(request, url, message, jar)
        await body.write(page.body)
        download: Download | None = Download(replace(page, body=b""), body)
    elif spec.monitor_public:
        download = await _download_public(request, url, body)
    else:
        download = await fetch(url, message, jar, max_bytes(spec), body, seen)
    await bodies.push_back(body)
    return download


async def _download_public(request: SourceRequest, url: str, into: Spool) -> Download:
    layers = 0

    async def to_spool(response: "httpx.Response", limit: int) -> bytes:
        nonlocal layers
        layers = await spool_body(response, limit, into)
        return b""

    assert request.fetch_public, "a job's request always has it"
    try:
        head = await request.fetch_public(url, max_bytes(request.spec), to_spool)
    except ErrorStatus as error:
        raise refused(error.response, url, error.url) from None
    except (Refusal, Unreadable) as error:
        raise SourceError(str(error), may_pass=True) from None
    return Download(head, into, layers)


async def rest_of(request: SourceRequest, url: str) -> float:
    """The seconds for which its site has asked to be left alone."""
    now, rests = request.clock.now(), request.places.rests
    found = [await rests.find(request.home, what, now) for what in (host_key(url), url)]
    return max((rest.until - now for rest in found if rest), default=0)


async def _check_rest(request: SourceRequest, url: str) -> None:
    now = request.clock.now()
    for what, whom in ((host_key(url), "it"), (url, "for this URL")):
        if rest := await request.places.rests.find(request.home, what, now):
            minutes = math.ceil((rest.until - now) / MINUTE)
            raise SourceError(
                f"{host_of(url)} answered HTTP {rest.status} with a Retry-After, so no job asks "
                f"{whom} again for {minutes} min. If this recurs, check it less often.",
                may_pass=rest.until - now <= _SHORT_REST,
            )


def host_name(url: str) -> str:
    return urlsplit(url).hostname or ""


def host_key(url: str) -> str:
    return host_of(url).lower()
