"""--monitor-follow: reading the pages that items link to. A link is a stranger's text."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

import anyio
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.main_text import main_text
from cron.ports import SourceRequest
from cron.records.look import Followed, Page
from cron.sources.web.fetch import LeftSite
from cron.sources.web.page import host_key, read_page, rest_of
from cron.sources.web.request import address_of
from cron.support.cancel import Stopped
from cron.support.errors import SourceError
from cron.support.http.network import NO_PROXY
from cron.support.memory import bodies
from cron.support.processes.workers import TooSlow, offload
from cron.support.text import one_line
from cron.support.urls import is_same_site, is_web_url, without_login, without_variables

MAX_TEXT = 100_000
# Seconds between two requests to a host, and after which a tick begins no more.
_PAUSE, _ENOUGH = 1.0, 120.0
_HOSTS_AT_ONCE = 4
_TEXT_DEADLINE = 30.0


async def read_links(
    request: SourceRequest, links: Sequence[str], scratch: Path
) -> dict[str, Followed]:
    """One that there was no time for is left out. Raises Stopped."""
    found: dict[str, Followed] = {}
    by_host: dict[str, list[str]] = defaultdict(list)
    for link in links:
        if is_web_url(link):
            by_host[host_key(link)].append(link)
        else:
            found[link] = Followed(error="Its link is no web address.", is_final=True)
    places, end = anyio.CapacityLimiter(_HOSTS_AT_ONCE), request.clock.monotonic() + _ENOUGH

    async def read_host(own: list[str]) -> None:
        async with places:
            for number, link in enumerate(own):
                await request.clock.sleep(_PAUSE if number else 0)
                if request.clock.monotonic() > end:
                    return
                try:
                    with bodies.scope(scratch):
                        found[link] = await _followed(request, link)
                except Stopped:
                    return

    with request.cancel.scope():
        async with anyio.create_task_group() as tasks:
            for own in by_host.values():
                tasks.start_soon(read_host, own)
    if request.cancel.why:
        raise Stopped
    return found


async def _followed(request: SourceRequest, link: str) -> Followed:
    mask = request.secrets.mask
    try:
        url, is_own = _address(request, link)
        if rest := await rest_of(request, url):
            return Followed(rest=rest)
        page = await (_read_own if is_own else _read_other)(request, url)
        given = Document(page.body, page.content_type, page.url), url
        text = await offload(main_text, *given, timeout=_TEXT_DEADLINE, share=request.job_id)
    except (SourceError, FilterError, TooSlow) as error:
        is_final = isinstance(error, TooSlow)
        return Followed(error=one_line(mask(str(error)), 300), is_final=is_final)
    if len(text := await anyio.to_thread.run_sync(mask, text)) > MAX_TEXT:
        text = f"{text[:MAX_TEXT]}\n[Only its first {MAX_TEXT:,} characters were read.]"
    return Followed(text)


def _address(request: SourceRequest, link: str) -> tuple[str, bool]:
    """And whether it is on one of the job's own sites. Raises SourceError."""
    link = without_login(link)
    owns = [url for url in request.spec.monitor_urls if is_same_site(url, link)]
    if not owns:
        return without_variables(link), False
    addresses = (urlsplit(address_of(url, request.secrets)) for url in owns)
    parts = urlsplit(link)
    steps, pairs = parts.path.split("/"), parts.query.split("&")
    own = max(addresses, key=lambda own: len({*steps} & {*own.path.split("/")}))
    # A secret of the job's URL is masked in a link that repeats it, as `?card=2` does.
    for at, (step, real) in enumerate(zip(steps, own.path.split("/"), strict=False)):
        if step != real and not _is_masked(step):
            break
        steps[at] = real
    values = {pair.partition("=")[0]: pair for pair in own.query.split("&")}
    pairs = [values.get(p.partition("=")[0], p) if _is_masked(p) else p for p in pairs]
    parts = parts._replace(netloc=own.netloc, path="/".join(steps), query="&".join(pairs))
    return without_variables(parts.geturl()), True


def _is_masked(part: str) -> bool:
    return any(sign in unquote(part) for sign in ("[redacted:", "${"))


async def _read_own(request: SourceRequest, url: str) -> Page:
    of_the_list = ("monitor_method", "monitor_body", "monitor_wait", "monitor_css")
    spec = replace(request.spec, **dict.fromkeys(of_the_list))
    try:
        page = await _read(request, spec, url)
    except LeftSite as moved:
        return await _read_other(request, without_variables(without_login(moved.url)))
    if spec.monitor_render and page.url and not is_same_site(url, page.url):
        return await _read_other(request, without_login(page.url))
    return page


async def _read_other(request: SourceRequest, url: str) -> Page:
    if request.spec.monitor_proxy not in (None, NO_PROXY):
        raise SourceError("It is on another site, which would be asked without --monitor-proxy.")
    spec = JobSpec(monitor_public=True, monitor_max_bytes=request.spec.monitor_max_bytes)
    return await _read(request, spec, url)


async def _read(request: SourceRequest, spec: JobSpec, url: str) -> Page:
    onward = dataclasses.replace(
        request, spec=spec, force=False, takes_steps=False, stays_on_site=True
    )
    return await read_page(onward, url, None) or Page(b"")
