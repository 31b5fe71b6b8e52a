"""One look at a source, outside any run. It is kept a while, to try more flags on."""

import secrets

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar
from msgspec import Struct

from cron.definition.spec import JobSpec
from cron.formats import Document, bundle
from cron.records.job import Job
from cron.records.look import Page
from cron.records.run import new_run
from cron.sources.kinds import identity_of, source_of
from cron.steps.context import Context
from cron.steps.reading import read_source
from cron.support.cancel import CancelEvent
from cron.support.errors import PoolDown, Refusal, SourceError, WorkerLost
from cron.support.memory import bodies
from cron.support.units import MINUTE
from gateway.service.core import Service

KEPT_FOR = 10 * MINUTE
MAX_KEPT = 4

_kept: RunVar[dict[str, "Sample"]] = RunVar("watch_samples")


class Sample(Struct, frozen=True):
    """`source` is what it is a look at, and under which rules. Secrets in it are masked."""

    id: str
    source: tuple[object, ...]
    look: list[Document]


def kept_sample(sample_id: str | None) -> Sample | None:
    return _kept.get({}).get(sample_id or "")


async def sample_of(service: Service, job: Job, sample_id: str | None = None) -> Sample:
    """The kept sample if it is of this source, or else a new one. Raises Refusal."""
    source = (*identity_of(job.spec), job.spec.monitor_public, job.spec.run_on)
    if (sample := kept_sample(sample_id)) and sample.source == source:
        return sample
    page = await _read(service, job)
    look = await anyio.to_thread.run_sync(_documents, service, job.spec, page)
    samples = _kept.get(None) or {}
    _kept.set(samples)
    sample = Sample(secrets.token_hex(12), source, look)
    samples[sample.id] = sample
    if len(samples) > MAX_KEPT:
        del samples[next(iter(samples))]
    service.tasks.start_soon(_forget, samples, sample.id)
    return sample


async def _forget(samples: dict[str, Sample], sample_id: str) -> None:
    await anyio.sleep(KEPT_FOR)
    samples.pop(sample_id, None)


async def _read(service: Service, job: Job) -> Page:
    setup, source = service.setup, source_of(job.spec)
    if not source:
        raise Refusal("Give the URL to watch.", field="monitor_url")
    secrets, places = setup.secrets_for(job.spec), service.engine.places
    context = Context(setup, service.clock, places, secrets, CancelEvent(), is_dry=True)
    run = new_run(job.id, "manual", service.clock.now())
    try:
        with bodies.scope(setup.scratch):
            page = await read_source(context, source, job, run, None, wants_body=True)
    except (SourceError, PoolDown, WorkerLost) as error:
        masked = secrets.mask(str(error))
        raise Refusal(error if masked == str(error) else masked, field=source.OPTION) from None
    assert page is not None  # only a source that was shown its last look may answer None
    return page


def _documents(service: Service, spec: JobSpec, page: Page) -> list[Document]:
    hidden = service.setup.secrets_for(spec)

    def masked(part: Page) -> Document:
        url, error = part.url and hidden.mask_base(part.url), part.error and hidden.mask(part.error)
        body = hidden.mask_bytes(part.body)
        return Document(
            body, part.content_type, url, hidden.mask(part.origin), error, part.has_more
        )

    if page.content_type == bundle.CONTENT_TYPE:
        return bundle.documents(page.body, page.content_type)
    return [masked(part) for part in page.parts or (page,)]
