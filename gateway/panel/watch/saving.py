"""What both forms do with a new job: try it on its source, and take its first look."""

from cron.definition.define import with_fields
from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.ledger.setup_meter import NO_JOB_YET
from cron.propose.views import Preview
from cron.records.job import Job
from cron.support.errors import Refusal
from gateway.service.core import Service
from gateway.service.jobs import manage
from gateway.service.jobs.validation import Draft
from gateway.service.operation import Json
from gateway.service.propose.choose import checked_preview, in_worker
from gateway.service.propose.samples import Sample, sample_of
from gateway.service.runs.control import Running, run_now


async def try_on_source(
    service: Service, draft: Draft, sample_id: str | None = None
) -> tuple[Sample, Preview]:
    """Raises Refusal if the job's ticks would fail, or would watch a login form."""
    spec = draft.definition.spec
    job = Job(NO_JOB_YET, spec, draft.definition.schedule, service.clock.now())
    sample = await sample_of(service, job, sample_id)
    if sample.id != sample_id:
        await refuse_a_wall(spec, sample)
    return sample, await checked_preview(spec, sample.look)


async def refuse_a_wall(spec: JobSpec, sample: Sample) -> None:
    if not spec.monitor_url or spec.monitor_require == "":
        return
    if wall := await in_worker(_wall, sample.look[0], spec.first_url):
        raise Refusal.of(
            "This address leads to {}, and not to the page that you meant. In the full form, "
            "{--monitor-cookies} or {--monitor-header} can sign in, and {--monitor-render} runs "
            "scripts.",
            wall,
            field="monitor_url",
        )


def _wall(document: Document, asked: str) -> str | None:
    from cron.formats.walls import new_wall

    return wall.kind if (wall := new_wall(document, None, asked)) and wall.certain else None


async def create_and_look(service: Service, given: Json) -> Json:
    """A job that starts from what is there looks at once, so that all that follows is news."""
    created = await manage.create(service, given)
    fields, controls, _ = manage.split_input(given)
    spec = with_fields(JobSpec(), fields)
    starts_from_now = spec.tracks_items or spec.first_run == "record"
    if spec.has_monitor and starts_from_now and not controls.wants_pause:
        await run_now(service, Running(job_id=created["job"]["id"]))
    return dict(created)
