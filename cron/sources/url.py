"""--monitor-url: a page, fetched or rendered, with politeness to its host."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit

import anyio
from msgspec.structs import replace

from cron.definition.spec import JobSpec, without_credentials
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.records.memory import Snapshot
from cron.sources.limits import max_bytes
from cron.sources.web.browser import browser_warnings, page_place, render
from cron.sources.web.cookie_file import Cookie
from cron.sources.web.cookies import Jar, cookie_jar, cookie_warnings, without_cookies
from cron.sources.web.fetch import Download, StatusError, fetch
from cron.sources.web.request import Message, message_of, message_warnings
from cron.sources.web.sharing import Flight, Flights
from cron.sources.web.unpack import loaded
from cron.support.cancel import Stopped
from cron.support.errors import Refusal, SourceError, about_field
from cron.support.secrets import Secrets
from cron.support.spool import Spool
from cron.support.units import MIB, MINUTE
from cron.support.urls import host_of

OPTION = "monitor_url"
IS_REMOTE = True
# A longer Retry-After is left to later ticks, and not waited out by `retry_source`.
_SHORT_REST = 5 * MINUTE
_ROOM_FOR_SEVERAL = 32 * MIB
_ERRORS_SHOWN = 10
_flights = Flights[Download | None]()


def identity(spec: JobSpec) -> tuple[object, ...]:
    """Headers and cookies are left out, so a new token keeps the baseline.

    So are several URLs: each has its own first look, and a new one costs the others nothing.
    """
    where = None if spec.monitor_more_urls else spec.monitor_url
    return (where, spec.monitor_method, spec.monitor_body, spec.monitor_render)


def check(spec: JobSpec, home: Path, secrets: Secrets) -> list[str]:
    warnings = message_warnings(spec, secrets)
    if spec.monitor_cookies:
        with about_field("monitor_cookies"):
            warnings += cookie_warnings(spec.monitor_cookies, list(map(_name, spec.monitor_urls)))
    if len(set(map(_host, spec.monitor_urls))) > 1 and (spec.monitor_header or spec.monitor_body):
        warnings.append(
            "Each of the job's hosts is sent its headers and body. If one holds a secret, give "
            "each host a job of its own."
        )
    if spec.monitor_render:
        warnings += browser_warnings(spec, secrets)
    return warnings


async def read(request: SourceRequest) -> Page | None:
    with request.cancel.scope():
        if request.spec.monitor_more_urls:
            return await _read_several(request)
        return await _read_one(request, request.spec.monitor_url or "", request.seen)
    raise Stopped


async def _read_several(request: SourceRequest) -> Page:
    """One that fails is a part with an error. Together they have one size limit."""
    parts: dict[str, Page] = {}
    errors: dict[str, SourceError] = {}
    room = max(max_bytes(request.spec), _ROOM_FOR_SEVERAL)

    async def read_part(url: str) -> None:
        nonlocal room
        try:
            page = await _read_one(request, url, None) or Page(b"")
            if len(page.body) > room:
                raise SourceError("Together, the job's URLs give over 32 MiB. Divide the job.")
            room -= len(page.body)
        except SourceError as error:
            errors[url], page = error, Page(b"", error=str(error))
        except Stopped:
            return
        parts[url] = replace(page, origin=request.secrets.mask(without_credentials(url)))

    urls = request.spec.monitor_urls
    async with anyio.create_task_group() as tasks:
        for url in urls:
            tasks.start_soon(read_part, url)
    if request.cancel.why:
        raise Stopped
    if len(errors) == len(parts):
        raise SourceError(
            "\n".join(f"{parts[url].origin}: {errors[url]}" for url in urls[:_ERRORS_SHOWN]),
            may_pass=any(error.may_pass for error in errors.values()),
        )
    return Page(b"", parts=tuple(parts[url] for url in urls))


async def _read_one(request: SourceRequest, url: str, seen: Snapshot | None) -> Page | None:
    spec, cookies = request.spec, list[Cookie]()
    message = message_of(spec, request.secrets)

    async def send(flight: Flight[Download | None]) -> Download | None:
        async with _place(request, url) as jar:
            flight.sent_at = request.clock.now()
            cookies.extend(jar.cookies)
            download = await _download(request, url, message, jar, seen)
            cookies.extend(jar.cookies)
            return download

    if spec.monitor_cookies or spec.monitor_render:  # Each visit may change what the next sends.
        download = await send(Flight())
    else:
        validators = None
        if seen and (seen.etag or seen.last_modified):
            validators = (seen.url, seen.etag, seen.last_modified)
        sent = (url, message.method, tuple(message.headers.items()), message.body, validators)
        rules = request.fetch_public if spec.monitor_public else None
        key = (request.places, *sent, rules, max_bytes(spec), request.force)
        download = await _flights.share(key, request.due, send)
    if not download:
        return None
    page = await loaded(download, request.room, spec)
    if spec.monitor_cookies:
        return replace(page, body=without_cookies(page.body, cookies, _name(url)))
    return page


@asynccontextmanager
async def _place(request: SourceRequest, url: str) -> AsyncIterator[Jar]:
    """The place that every job needs is taken last, so a slow host holds up only its own jobs."""
    spec, hosts = request.spec, request.places.hosts
    async with (
        cookie_jar(spec.monitor_cookies, request.home, _name(url)) as jar,
        hosts.turn(_host(url)),
        page_place(spec),
        request.places.script(request.cancel),
    ):
        if not request.force:
            _check_rest(request, url)
        try:
            yield jar
        except StatusError as error:
            if error.wait:
                for address in (url, error.answered):
                    hosts.rest(_host(address), error.wait, error.status, request.clock.monotonic())
                _check_rest(request, url)
            raise


async def _download(
    request: SourceRequest, url: str, message: Message, jar: Jar, seen: Snapshot | None
) -> Download | None:
    spec, body = request.spec, request.room.spool()
    if spec.monitor_render:
        page = await render(url, message, jar, spec, request.secrets)
        download: Download | None = await _spooled(page, body)
    elif spec.monitor_public:
        download = await _spooled(await _load_public(request, url), body)
    else:
        download = await fetch(url, message, jar, max_bytes(spec), body, seen)
    await request.room.push_back(body)
    return download


async def _spooled(page: Page, into: Spool) -> Download:
    await into.write(page.body)
    return Download(replace(page, body=b""), into)


async def _load_public(request: SourceRequest, url: str) -> Page:
    assert request.fetch_public, "a job's request always has it"
    try:
        return await request.fetch_public(url, max_bytes(request.spec))
    except Refusal as refusal:
        raise SourceError(str(refusal), may_pass=True) from None


def _check_rest(request: SourceRequest, url: str) -> None:
    left, status = request.places.hosts.resting(_host(url), request.clock.monotonic())
    if left:
        raise SourceError(
            f"{host_of(url)} answered HTTP {status} with a Retry-After, so no job asks it again "
            f"for {math.ceil(left / MINUTE)} min. If this recurs, check it less often.",
            may_pass=left <= _SHORT_REST,
        )


def _name(url: str) -> str:
    return urlsplit(url).hostname or ""


def _host(url: str) -> str:
    return host_of(url).lower()
