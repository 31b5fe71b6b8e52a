"""--monitor-url: a page, fetched or rendered, with politeness to its host."""

import math
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import anyio.to_thread
from msgspec.structs import replace

from cron.definition.spec import JobSpec, without_credentials
from cron.formats.options import Filters
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.records.memory import Snapshot
from cron.sources.limits import max_bytes, too_large
from cron.sources.web.browser import browser_warnings, page_place, render
from cron.sources.web.cookies import Jar, cookie_jar, cookie_warnings, without_cookies
from cron.sources.web.fetch import StatusError, fetch
from cron.sources.web.request import message_of, message_warnings
from cron.support.cancel import Stopped
from cron.support.errors import Refusal, SourceError, Unreadable, about_field
from cron.support.inflate import GZIP_MAGIC, BodyTooLarge, inflate
from cron.support.secrets import Secrets
from cron.support.units import MIB, MINUTE
from cron.support.urls import host_of

OPTION = "monitor_url"
IS_REMOTE = True
# A longer Retry-After is left to later ticks, and not waited out by `retry_source`.
_SHORT_REST = 5 * MINUTE
_ROOM_FOR_SEVERAL = 32 * MIB
_ERRORS_SHOWN = 10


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
            return await _load(request, url, jar, seen)
        except StatusError as error:
            if error.wait:
                for address in (url, error.answered):
                    hosts.rest(_host(address), error.wait, error.status, request.clock.monotonic())
                _check_rest(request, url)
            raise


async def _load(request: SourceRequest, url: str, jar: Jar, seen: Snapshot | None) -> Page | None:
    spec, message, sent = request.spec, message_of(request.spec, request.secrets), jar.cookies
    if spec.monitor_render:
        page: Page | None = await render(url, message, jar, spec, request.secrets)
    elif spec.monitor_public:
        page = await _load_public(request, url)
    else:
        page = await fetch(url, message, jar, max_bytes(spec), seen)
    if page and page.body.startswith(GZIP_MAGIC) and Filters.of(spec).parses:
        page = await anyio.to_thread.run_sync(_unpacked, page, max_bytes(spec))
    if page and spec.monitor_cookies:
        return replace(page, body=without_cookies(page.body, [*sent, *jar.cookies], _name(url)))
    return page


async def _load_public(request: SourceRequest, url: str) -> Page:
    assert request.fetch_public, "a job's request always has it"
    try:
        return await request.fetch_public(url, max_bytes(request.spec))
    except Refusal as refusal:
        raise SourceError(str(refusal), may_pass=True) from None


def _unpacked(page: Page, limit: int) -> Page:
    """A file such as sitemap.xml.gz comes packed, with no Content-Encoding."""
    try:
        return replace(page, body=inflate(page.body, limit), content_type=None)
    except BodyTooLarge:
        raise too_large(limit) from None
    except Unreadable as error:
        raise SourceError(f"The URL could not be read: {error}.", may_pass=True) from None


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
