"""Creating, listing and showing jobs."""

from typing import Annotated, TypedDict

from msgspec import Meta, Struct

from cron.definition.declare import Text, Texts
from cron.definition.options import field_name, option_table, options
from cron.definition.tags import tidy_tags
from cron.definition.validate import convert
from cron.gates import backlog
from cron.ledger.findings import held_by
from cron.ledger.jobs import add_job, new_job_id
from cron.records.job import Job, Pause, State
from cron.schedule import explain, next_slot
from cron.store import Tx
from cron.support.errors import did_you_mean
from cron.support.text import one_line
from gateway.service.core import Service
from gateway.service.jobs.held import findings_json
from gateway.service.jobs.validation import advice, validated
from gateway.service.operation import Id, Json, Limit, Nothing, Offset, OneJob, operation
from gateway.service.replies import FindingJson, JobDone, JobJson, JobStatus, Time
from gateway.service.views import encoded, iso, job_json, zone_shown
from gateway.service.webui.profiles import without_profile


class Controls(Struct):
    """What `create` and `update` take beside the job's options."""

    job_id: Id | None = None
    paused: bool | None = None
    enabled: bool | None = None
    paused_reason: Text | None = None
    add_skill: tuple[Text, ...] = ()
    remove_skill: tuple[Text, ...] = ()
    add_tag: Texts = ()
    remove_tag: Texts = ()

    @property
    def wants_pause(self) -> bool | None:
        """None if the request does not say."""
        if self.paused or self.enabled is False:
            return True
        if self.paused is None and self.enabled is None:
            return True if self.paused_reason else None
        return False


def split_input(given: Json) -> tuple[Json, Controls, list[str]]:
    """The job's options, the rest, and a warning for each key that is neither."""
    fields: Json = {}
    controls: Json = {}
    warnings: list[str] = []
    for key, value in without_profile(given).items():
        name = field_name(key)
        if name in options():
            inner = {"schedule": "expression", "repeat": "times"}.get(name)
            fields[name] = value.get(inner) if inner and isinstance(value, dict) else value
        elif name in Controls.__struct_fields__:
            controls |= {} if value in (None, "") else {name: value}
        elif name not in JobStatus.__annotations__ and len(warnings) < 10:
            # A client may send a job back as it read it, so its status brings no warning.
            warnings.append(f"'{one_line(key, 60)}' was ignored.{did_you_mean(name, options())}")
    return fields, convert(controls, Controls), warnings


class JobQuery(Struct):
    """With `limit`, one page: jobs that need attention first. `q` searches names."""

    q: Text = ""
    state: State | None = None
    tag: Texts = ()
    offset: Offset = 0
    limit: Annotated[Limit, Meta(le=10**9)] | None = None


class JobList(TypedDict):
    jobs: list[JobJson]
    total: int
    tags: dict[str, int]
    warnings: list[str]


async def list_jobs(service: Service, query: JobQuery, extra: Json) -> JobList:
    """Each job has the `extra` keys too."""

    def read(tx: Tx) -> JobList:
        if query.limit or query.q or query.state or query.tag:
            page, total = tx.jobs.page(
                query.q, query.state, query.offset, query.limit or -1, tidy_tags(query.tag)
            )
            jobs = iter(page)
        else:
            jobs, total = tx.jobs.all(), tx.jobs.count()
        return {
            "jobs": [encoded(job_json(job, service.setup) | extra) for job in jobs],
            "total": total,
            "tags": tx.jobs.count_by_tag(),
            "warnings": service.warnings,
        }

    return await service.read(read)


class Described(JobDone):
    meaning: str
    next: list[Time]


class Shown(Described):
    findings: list[FindingJson]


@operation("GET", "/api/crons/show")
async def show(service: Service, query: OneJob) -> Shown:
    """One job, its next times, and the findings that it holds."""

    def read(tx: Tx) -> tuple[Job, list[FindingJson]]:
        job = tx.jobs.find(query.job_id)
        return job, findings_json(tx, service, job, backlog.ready(held_by(tx, job)))

    job, findings = await service.read(read)
    return {**described(service, job, []), "findings": findings}


@operation("POST", "/api/crons/create")
async def create(service: Service, given: Json) -> Described:
    """Create a job from its fields. `paused` or `enabled: false` creates it paused."""
    fields, controls, warnings = split_input(given)
    new, job_id, now = await validated(service, fields, None), new_job_id(), service.clock.now()
    pause = Pause(now, controls.paused_reason) if controls.wants_pause else None
    job = await service.write(
        lambda tx: add_job(tx, service.setup, job_id, new.definition, now, pause, new.wake_usd)
    )
    return described(service, job, warnings + new.review.warnings + advice(service, new))


def described(service: Service, job: Job, warnings: list[str]) -> Described:
    setup = service.setup
    times: list[str] = []
    zone, shown = job.shown_zone(setup.zone), zone_shown(job, setup)
    slot = job.planned(zone, service.clock.now()).slot if job.pause and job.slot else job.slot
    while slot is not None and len(times) < min(3, (job.spec.repeat or 10**9) - job.completed):
        times.append(iso(slot + job.offset, shown))
        slot = next_slot(job.schedule, zone, slot)
    return {
        "ok": True,
        "job": job_json(job, setup),
        "meaning": explain(job.schedule, zone),
        "next": times,
        "warnings": warnings + service.warnings,
    }


class OptionList(TypedDict):
    options: list[Json]


@operation("GET", "/api/crons/options")
async def job_options(service: Service, query: Nothing) -> OptionList:
    """Each job option, with its flag, group, help, shape, choices and default."""
    return {"options": option_table()}
