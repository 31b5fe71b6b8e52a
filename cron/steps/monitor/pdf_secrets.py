"""A PDF's text is compressed, so masking its bytes misses a secret in it."""

from msgspec.structs import replace

from cron.formats import Document, pdf
from cron.records.job import Job
from cron.records.look import Page
from cron.steps.monitor.filtering import in_worker
from cron.support.secrets import Secrets


async def without_secrets(job: Job, secrets: Secrets, page: Page) -> Page:
    """Each PDF that holds a secret gives way to its masked text. Raises SourceError."""
    if page.parts:
        parts = [await without_secrets(job, secrets, part) for part in page.parts]
        return replace(page, parts=tuple(parts))
    if page.error:
        return page
    text = await in_worker(job, pdf.text_of, Document(page.body, page.content_type))
    if (masked := secrets.mask(text)) == text:
        return page
    return replace(page, body=masked.encode(), content_type=pdf.TEXT_TYPE)
