"""One look at a job's URLs, and at the further pages of their lists."""

import dataclasses

import anyio
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats.kinds import format_of
from cron.formats.next_page import check_next
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.sources.limits import max_bytes
from cron.sources.web.browser import browser_warnings
from cron.sources.web.cookies import cookie_warnings
from cron.sources.web.next_pages import with_next_pages, with_sitemaps
from cron.sources.web.page import host_key, host_name, read_page
from cron.sources.web.request import message_warnings
from cron.support.cancel import Stopped
from cron.support.credentials import shown_urls
from cron.support.errors import SourceError, about_field
from cron.support.secrets import Secrets
from cron.support.units import MIB

_ROOM_FOR_SEVERAL = 32 * MIB
_ERRORS_SHOWN = 10


def check(spec: JobSpec, secrets: Secrets) -> list[str]:
    with about_field("monitor_next"):
        check_next(spec.monitor_next, format_of(spec).KIND)
    warnings = message_warnings(spec, secrets)
    if spec.monitor_cookies:
        with about_field("monitor_cookies"):
            warnings += cookie_warnings(
                spec.monitor_cookies, list(map(host_name, spec.monitor_urls))
            )
    sends_more = spec.monitor_header or spec.monitor_body or spec.monitor_step
    if sends_more and len(set(map(host_key, spec.monitor_urls))) > 1:
        warnings.append(
            "Each of the job's hosts gets its headers, body and steps. If one holds a secret, give "
            "each host a job of its own."
        )
    if spec.monitor_render:
        warnings += browser_warnings(spec, secrets)
    return warnings


async def read(request: SourceRequest) -> Page | None:
    spec = request.spec
    with request.cancel.scope():
        if len(spec.monitor_urls) > 1:
            first: Page | None = await _read_several(request)
        else:  # That a list's first page is unchanged says nothing of the others.
            seen = None if spec.follows_pages else request.seen
            first = await read_page(request, spec.first_url, seen)
        if first and spec.monitor_follow:
            first = await with_sitemaps(request, first)
        return await with_next_pages(request, first) if first and spec.follows_pages else first
    raise Stopped


async def screenshot(request: SourceRequest, selector: str = "") -> Page | None:
    """As `read`, with a PNG of the rendered page, or of one element, for each body."""
    spec = replace(request.spec, monitor_render=True, monitor_next=None, monitor_pages=None)
    return await read(dataclasses.replace(request, spec=spec, picture=selector))


async def _read_several(request: SourceRequest) -> Page:
    """One that fails is a part with an error. Together they have one size limit."""
    parts: dict[str, Page] = {}
    errors: dict[str, SourceError] = {}
    room = max(max_bytes(request.spec), _ROOM_FOR_SEVERAL)

    async def read_part(url: str) -> None:
        nonlocal room
        try:
            page = await read_page(request, url, None) or Page(b"")
            if len(page.body) > room:
                raise SourceError("Together, the job's URLs give over 32 MiB. Divide the job.")
            room -= len(page.body)
        except SourceError as error:
            errors[url], page = error, Page(b"", error=str(error))
        except Stopped:
            return
        parts[url] = replace(page, origin=request.secrets.mask(shown[url]))

    urls = request.spec.monitor_urls
    shown = dict(zip(urls, shown_urls(urls), strict=True))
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
