"""A job's source and script are read here or, with --run-on, by the same calls on a worker."""

from msgspec.structs import replace

from cron.records.job import History, Job
from cron.records.look import Followed, Page, WakeLine
from cron.records.memory import Snapshot
from cron.records.run import Run
from cron.records.task import Answer, Failure, Task
from cron.sources import Source
from cron.sources.kinds import source_of
from cron.steps.context import Context
from cron.steps.monitor.sighting import sight
from cron.steps.script import ask_script
from cron.support.cancel import Stopped
from cron.support.errors import SourceError
from cron.support.memory.spool import Spool


async def read_source(
    context: Context,
    source: Source,
    job: Job,
    run: Run,
    seen: Snapshot | None,
    *,
    wants_body: bool = False,
) -> Page | None:
    """As `Source.read`. Without `wants_body`, a worker may answer with `Page.same`."""
    if not job.spec.run_on:
        return await source.read(context.request(job, run, seen))
    task = Task("source", job, run, context.is_dry, seen, wants_body)
    return (await _ask_worker(context, task, None, is_repeatable=not source.RUNS_CODE)).page


async def follow_links(
    context: Context, job: Job, run: Run, links: tuple[str, ...]
) -> dict[str, Followed]:
    """As `read_links`."""
    task = Task("links", job, run, context.is_dry, links=links)
    if not job.spec.run_on:
        return await _follow(context, task, run)
    found = (await _ask_worker(context, task, None, is_repeatable=True)).followed
    return {link: replace(f, text=context.secrets.mask(f.text)) for link, f in found.items()}


async def _follow(context: Context, task: Task, run: Run) -> dict[str, Followed]:
    from cron.sources.web.links import read_links

    return await read_links(context.request(task.job, run), task.links, context.setup.scratch)


async def read_script(context: Context, job: Job, run: Run, given: Spool | None) -> WakeLine:
    """As `ask_script`."""
    if not job.spec.run_on:
        return await ask_script(context, job, run, given)
    task = Task("script", job, run, context.is_dry)
    line, mask = (await _ask_worker(context, task, given)).line, context.secrets.mask
    assert line
    key, warning = line.key and mask(line.key), line.warning and mask(line.warning)
    return replace(line, text=mask(line.text), key=key, warning=warning)


async def _ask_worker(
    context: Context, task: Task, given: Spool | None, *, is_repeatable: bool = False
) -> Answer:
    """Raises SourceError, Stopped, PoolDown or WorkerLost."""
    # What is for the model and the channels stays here.
    spec = replace(task.job.spec, prompt="", screen_if=None, message=None, ping_url=None)
    job = replace(task.job, spec=spec, history=History(), heartbeat=None, delivery_error=None)
    task = replace(task, job=job, run=replace(task.run, context=None))
    with context.cancel.scope():
        answer = await context.setup.pools.perform(task, given, is_repeatable, context.note_worker)
        if not (failure := answer.failure):
            return answer
        raise SourceError(
            failure.message,
            timed_out=failure.timed_out,
            may_pass=failure.may_pass,
            printed=failure.printed,
        )
    raise Stopped


async def answer_to(context: Context, task: Task, given: Spool | None) -> Answer:
    """The worker's half. Raises Stopped."""
    # When a look is due is a time on this machine's clock.
    run = replace(task.run, started_at=context.clock.now(), scheduled_for=None)
    hidden, source = context.secrets, source_of(task.job.spec)
    try:
        if task.work == "links":
            return Answer(followed=await _follow(context, task, run))
        if task.work == "script" or not source:
            return Answer(line=await ask_script(context, task.job, run, given))
        page = await source.read(context.request(task.job, run, task.seen))
        return Answer(page=page and await _for_the_gateway(context, task, page))
    except SourceError as error:
        if context.cancel.why:
            raise Stopped from None
        text, printed = hidden.mask(str(error)), hidden.mask_bytes(error.printed)
        return Answer(failure=Failure(text, error.timed_out, error.may_pass, printed))


async def _for_the_gateway(context: Context, task: Task, page: Page) -> Page:
    mask = context.secrets.mask
    # Secrets that the job's own URL holds stay, or its validators would never match again.
    page = replace(page, url=page.url and context.setup.secrets.mask(page.url))
    page, sighting = await sight(task.job, context.secrets, page)
    if not (sighting.deflated or page.position or task.wants_body):
        return Page(b"", warnings=tuple(map(mask, page.all_warnings)), same=sighting.snapshot)

    def told(part: Page) -> Page:
        warnings, parts = tuple(map(mask, part.warnings)), tuple(map(told, part.parts))
        return replace(part, next_url=None, warnings=warnings, parts=parts)

    return told(page)
