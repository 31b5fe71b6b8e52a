"""Following a list's next-page links, or a sitemap's index, so that its pages make one look."""

import dataclasses
from urllib.parse import urldefrag, urlsplit

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.next_page import HEADER, next_link
from cron.formats.sitemap import sitemap_root, sitemaps_in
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
_MOST_SITEMAPS = 100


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
            page = await _read(request, url, start, pages)
        except SourceError as error:
            return [*pages, _failed(request, f"Page {len(pages) + 1}", start, error)]
        if page.body == pages[-1].body:  # Some servers give the last page for any later number.
            break
        pages.append(replace(page, origin=start.origin))
    return pages


async def with_sitemaps(request: SourceRequest, first: Page) -> Page:
    """Each index gives way to the sitemaps that it lists. Raises SourceError or Stopped."""
    parts: list[Page] = []
    for start in (starts := first.parts or (first,)):
        is_index = sitemap_root(start.body) == b"sitemapindex"
        parts += await _listed(request, start) if is_index else [start]
    return first if (*parts,) == starts else Page(b"", parts=tuple(parts))


async def _listed(request: SourceRequest, index: Page) -> list[Page]:
    document, pages = Document(index.body, index.content_type, index.url), list[Page]()
    try:
        urls = await offload(sitemaps_in, document, timeout=_LINK_DEADLINE, share=request.job_id)
    except (FilterError, TooSlow) as error:
        raise SourceError(f"The index of sitemaps cannot be read: {error}") from None
    if not 0 < len(urls) <= _MOST_SITEMAPS:
        raise SourceError(
            f"The index lists {len(urls):,} sitemaps, and a job reads 1 to {_MOST_SITEMAPS}. "
            "Give the one that matters as --monitor-url."
        )
    for number, url in enumerate(urls, 1):
        try:
            pages.append(replace(await _read(request, url, index, pages), origin=index.origin))
        except SourceError as error:
            return [*pages, _failed(request, f"Sitemap {number}", index, error)]
    return pages


def _failed(request: SourceRequest, which: str, start: Page, error: SourceError) -> Page:
    if request.is_first:  # Or all that it holds would later pass for news.
        raise SourceError(f"{which}: {error}", may_pass=error.may_pass) from None
    return Page(b"", origin=start.origin, error=f"{which}: {error}")


async def _read(request: SourceRequest, url: str, start: Page, so_far: list[Page]) -> Page:
    spec = _asking_for(url, request.spec, start)
    onward = dataclasses.replace(request, spec=spec, takes_steps=False)
    page = await read_page(onward, spec.first_url, None) or Page(b"")
    if sum(len(each.body) for each in (*so_far, page)) > max_bytes(spec):
        raise too_large(max_bytes(spec))
    return page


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
