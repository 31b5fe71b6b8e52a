"""Bringing a download into memory, and undoing its compression, within the memory budget."""

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats.reader import Reader
from cron.records.look import Page
from cron.sources.limits import max_bytes, too_large
from cron.sources.web.fetch import Download
from cron.support.errors import SourceError, Unreadable
from cron.support.http.client import unpacked
from cron.support.http.inflate import GZIP_MAGIC, BodyTooLarge
from cron.support.memory import bodies
from cron.support.memory.bodies import SMALL


async def loaded(download: Download, spec: JobSpec) -> Page:
    """What a packed body comes to is not known, so it is first tried as a small one.

    Raises SourceError.
    """
    limit, size = max_bytes(spec), download.body.size
    if not (download.layers or await download.body.read(most=2) == GZIP_MAGIC):
        return replace(download.head, body=await bodies.admit(download.body))
    if size < SMALL < limit and (page := await _within(SMALL, download, spec)):
        return page
    if page := await _within(limit, download, spec):
        return page
    raise too_large(limit)


async def _within(limit: int, download: Download, spec: JobSpec) -> Page | None:
    """None if it comes to more."""
    before = bodies.admitted()
    packed, page = await bodies.admit(download.body, limit), download.head
    try:
        page = replace(page, body=await unpacked(packed, download.layers, limit))
        # A file such as sitemap.xml.gz comes packed, with no Content-Encoding.
        if page.body.startswith(GZIP_MAGIC) and (Reader(spec).parses or spec.monitor_follow):
            page = replace(page, body=await unpacked(page.body, 1, limit), content_type=None)
        await bodies.reserve(before + len(page.body))
        return page
    except BodyTooLarge:
        return None
    except Unreadable as error:
        raise SourceError(f"The URL could not be read: {error}.", may_pass=True) from None
