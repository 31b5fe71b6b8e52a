"""A text watch's versions: listing them, reading one, and comparing two."""

from datetime import tzinfo
from typing import TypedDict

from msgspec import Struct

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.reader import Reader
from cron.monitor.text.diff import unified_diff
from cron.records.job import Job
from cron.store import Tx
from cron.store.tables.versions import Version
from cron.support.errors import NotFound, Refusal, Unreadable
from cron.support.memory.compression import decompress
from cron.support.processes.workers import TooSlow, offload
from gateway.service.core import Service
from gateway.service.operation import MAX_ROWS, Id, Limit, RowId, operation
from gateway.service.replies import OfJob, Time
from gateway.service.views import iso, zone_shown

_DEADLINE = 30.0
# A longer diff has less unchanged text around its changes.
_ROOM = 1_000_000
_UNFILTERED = "The job's present filters do not fit that version, so this is the whole source."

Stored = tuple[Version, bytes]


class VersionJson(TypedDict):
    number: int
    at: Time
    run_id: str | None


class VersionPage(Struct):
    """`before` is the number of the previous page's last version."""

    job_id: Id
    limit: Limit = 200
    before: RowId | None = None


class VersionList(OfJob):
    versions: list[VersionJson]
    timezone: str


@operation("GET", "/api/crons/versions")
async def list_versions(service: Service, query: VersionPage) -> VersionList:
    """A text watch's first version and those that it reported, newest first."""

    def read(tx: Tx) -> VersionList:
        job = tx.jobs.find(query.job_id)
        zone = zone_shown(job, service.setup)
        found = tx.versions.newest(job.id, min(query.limit, MAX_ROWS), query.before)
        shown = [_shown(version, zone) for version in found]
        return {"job_id": job.id, "versions": shown, "timezone": str(zone)}

    return await service.read(read)


class OneVersion(Struct):
    job_id: Id
    number: RowId


class VersionText(OfJob):
    version: VersionJson
    text: str
    warnings: list[str]


@operation("GET", "/api/crons/version")
async def read_version(service: Service, query: OneVersion) -> VersionText:
    """One version, as the job's present filters read it."""
    job = await service.read(lambda tx: tx.jobs.find(query.job_id))
    stored = await service.read(lambda tx: _stored(tx, job, query.number))
    text, warnings = await _read(service, job, [stored])
    version = _shown(stored[0], zone_shown(job, service.setup))
    return {"job_id": job.id, "version": version, "text": text, "warnings": warnings}


class TwoVersions(Struct):
    """By default `new` is the newest version, and `old` the one before it."""

    job_id: Id
    old: RowId | None = None
    new: RowId | None = None


class VersionDiff(OfJob):
    old: VersionJson
    new: VersionJson
    timezone: str
    diff: str
    warnings: list[str]


@operation("GET", "/api/crons/diff")
async def compare_versions(service: Service, query: TwoVersions) -> VersionDiff:
    """A unified diff of two versions, as the job's present filters read them."""

    def read(tx: Tx) -> tuple[Job, list[Stored]]:
        job = tx.jobs.find(query.job_id)
        new = _stored(tx, job, query.new)
        if query.old:
            return job, [_stored(tx, job, query.old), new]
        if not (earlier := tx.versions.newest(job.id, 1, new[0].number)):
            raise NotFound(
                f"Job '{job.name}' has no version before its first, so there is nothing to "
                "compare. It keeps one for each change that it reports."
            )
        return job, [_stored(tx, job, earlier[0].number), new]

    job, both = await service.read(read)
    diff, warnings = await _read(service, job, both)
    zone = zone_shown(job, service.setup)
    old, new = (_shown(version, zone) for version, _ in both)
    return VersionDiff(
        job_id=job.id, old=old, new=new, timezone=str(zone), diff=diff, warnings=warnings
    )


async def text_of_run(service: Service, job: Job, run_id: str) -> str | None:
    """What the run's monitor saw, if that is kept as a version and can still be read."""
    if version := await service.read(lambda tx: tx.versions.of_run(job.id, run_id)):
        try:
            return (await read_version(service, OneVersion(job.id, version.number)))["text"]
        except (NotFound, Refusal, Unreadable):
            return None
    return None


def _stored(tx: Tx, job: Job, number: int | None) -> Stored:
    """With no number, the newest."""
    if not (newest := tx.versions.newest(job.id, 1)):
        if job.spec.keeps_versions:
            raise NotFound(f"Job '{job.name}' has no version yet. `wakegate cron run` looks now.")
        raise NotFound(
            f"Job '{job.name}' watches no text, so it keeps no versions. `wakegate cron runs` "
            "has its history, and `wakegate cron items` that of its items."
        )
    if not (version := tx.versions.get(job.id, number) if number else newest[0]):
        raise NotFound(
            f"Job '{job.name}' has no version {number}. `wakegate cron versions` lists them."
        )
    if not (deflated := tx.snapshots.deflated(job.id, version.digest)):
        raise NotFound(
            f"Version {version.number} of job '{job.name}' is damaged. Choose another, or restore "
            "a backup."
        )
    return version, deflated


async def _read(service: Service, job: Job, stored: list[Stored]) -> tuple[str, list[str]]:
    """A page may have been redesigned since its early versions, and the job's selector with it."""
    is_html = "html" in (stored[0][0].content_type or "")
    try:
        try:
            text, warnings = await offload(_shown_text, job.spec, stored, timeout=_DEADLINE), []
        except FilterError:
            whole = JobSpec(monitor_text=is_html)
            text = await offload(_shown_text, whole, stored, timeout=_DEADLINE)
            warnings = [_UNFILTERED]
    except (FilterError, TooSlow) as error:
        raise Refusal(f"The version could not be read: {error}") from None
    return service.setup.secrets_for(job.spec).mask(text), warnings


def _shown_text(spec: JobSpec, stored: list[Stored]) -> str:
    """One version's text, or the diff of two. Runs in a worker."""
    documents = (Document(decompress(body), v.content_type, spec.shown_url) for v, body in stored)
    old, *new = (Reader(spec).text(document).text for document in documents)
    return unified_diff(old, new[0], _ROOM) if new else old


def _shown(version: Version, zone: tzinfo) -> VersionJson:
    return {"number": version.number, "at": iso(version.at, zone), "run_id": version.run_id}
