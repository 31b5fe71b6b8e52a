"""--monitor-url: a page, fetched or rendered, with politeness to its host."""

from pathlib import Path

import anyio
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.sources.limits import max_bytes
from cron.sources.web.browser import browser_warnings
from cron.sources.web.cookies import cookie_warnings
from cron.sources.web.page import host_key, host_name, read_page
from cron.sources.web.request import message_warnings
from cron.support.cancel import Stopped
from cron.support.credentials import shown_urls
from cron.support.errors import SourceError, about_field
from cron.support.secrets import Secrets
from cron.support.units import MIB

OPTION = "monitor_url"
IS_REMOTE = True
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
            warnings += cookie_warnings(
                spec.monitor_cookies, list(map(host_name, spec.monitor_urls))
            )
    if len(set(map(host_key, spec.monitor_urls))) > 1 and (
        spec.monitor_header or spec.monitor_body
    ):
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
        return await read_page(request, request.spec.monitor_url or "", request.seen)
    raise Stopped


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
