"""Following a list's next-page links, so that its pages make one look."""

import dataclasses
from urllib.parse import urldefrag, urlsplit

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.next_page import HEADER, next_link
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.sources.limits import max_bytes, too_large
from cron.sources.web.page import read_page
from cron.support.credentials import shown_urls
from cron.support.errors import SourceError
from cron.support.processes.workers import TooSlow, offload
from cron.support.urls import host_of

_LINK_DEADLINE = 30.0
DEFAULT_PAGES = 10


async def with_next_pages(request: SourceRequest, first: Page) -> Page:
    """A page that fails makes the look partial. Raises SourceError or Stopped."""
    parts: list[Page] = []
    for start in first.parts or (first,):
        parts += [start] if start.error else await _follow(request, start)
    return Page(b"", parts=tuple(parts))


async def _follow(request: SourceRequest, start: Page) -> list[Page]:
    spec, pages, asked = request.spec, [start], {start.url}
    while True:
        try:
            url = urldefrag(await _next_url(request, pages[-1])).url
            if not url or url in asked:
                break
            if len(pages) == (spec.monitor_pages or DEFAULT_PAGES):
                return [*pages[:-1], replace(pages[-1], has_more=True)]
            asked.add(url)
            onward = dataclasses.replace(
                request, spec=_asking_for(url, spec, start), takes_steps=False
            )
            page = await read_page(onward, onward.spec.first_url, None) or Page(b"")
            if sum(len(each.body) for each in (*pages, page)) > max_bytes(spec):
                raise too_large(max_bytes(spec))
        except SourceError as error:
            problem = f"Page {len(pages) + 1}: {error}"
            if request.is_first:  # Or all that it holds would later pass for news.
                raise SourceError(problem, may_pass=error.may_pass) from None
            return [*pages, Page(b"", origin=start.origin, error=problem)]
        if page.body == pages[-1].body:  # Some servers give the last page for any later number.
            break
        pages.append(replace(page, origin=start.origin))
    return pages


async def _next_url(request: SourceRequest, page: Page) -> str:
    expression = request.spec.monitor_next or HEADER
    if expression.lower() == HEADER:
        return page.next_url or ""
    document = Document(page.body, page.content_type, page.url)
    try:
        link = await offload(
            next_link, document, expression, timeout=_LINK_DEADLINE, share=request.job_id
        )
    except (FilterError, TooSlow) as error:
        raise SourceError(f"Its link could not be found: {error}") from None
    return link or page.next_url or ""


def _asking_for(url: str, spec: JobSpec, start: Page) -> JobSpec:
    """The page names the link, so it may lead nowhere else, and takes secrets to no other site."""
    own = dict(zip(shown_urls(spec.monitor_urls), spec.monitor_urls, strict=True)).get(start.origin)
    own = own or start.origin or spec.first_url
    if _site(url) == _site(own):
        return replace(
            spec, monitor_url=urlsplit(url)._replace(netloc=urlsplit(own).netloc).geturl()
        )
    if _site(url) == _site(start.url or ""):
        return replace(
            spec, monitor_url=url, monitor_header=(), monitor_body=None, monitor_method=None
        )
    raise SourceError(f"Its link leads to another site, {host_of(url)}, and is not followed.")


def _site(url: str) -> tuple[str, str]:
    return urlsplit(url).scheme, host_of(url).lower()
