"""Where a body's text is compressed, masking its bytes misses a secret in it."""

from msgspec.structs import replace

from cron.formats import Document
from cron.formats.reader import Reader
from cron.records.job import Job
from cron.records.look import Page
from cron.steps.monitor.filtering import in_worker
from cron.support.secrets import Secrets


async def without_secrets(job: Job, secrets: Secrets, page: Page) -> Page:
    """Each body that holds a secret gives way to its masked text. Raises SourceError."""
    if page.parts:
        parts = [await without_secrets(job, secrets, part) for part in page.parts]
        return replace(page, parts=tuple(parts))
    if page.error:
        return page
    opened = await in_worker(job, Reader(job.spec).opened, Document(page.body, page.content_type))
    if (masked := secrets.mask(text := opened.raw.decode())) == text:
        return page
    return replace(page, body=masked.encode(), content_type=opened.content_type)
