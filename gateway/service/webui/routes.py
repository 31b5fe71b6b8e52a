"""The read routes that clients written for hermes-webui expect, in that project's shapes."""

import os
import re
from contextlib import suppress
from typing import NotRequired, TypedDict

import anyio.to_thread
from msgspec import Struct

from cron.records.run import Run
from cron.store import Tx
from cron.support.errors import NotFound, Refusal, Unreadable
from gateway.service.core import Service
from gateway.service.jobs.manage import JobList, JobQuery, list_jobs
from gateway.service.operation import Id, Json, Nothing, operation
from gateway.service.replies import OfJob
from gateway.service.runs.history import read_output
from gateway.service.webui.profiles import IN_LISTED_JOB, PROFILE

WINDOW = 8000
_MAX_LIMIT = 500
_RESPONSE = re.compile(r"^##? Response.*", re.M)


def window(text: str) -> str:
    """At most 8,000 characters, chosen so that the response survives a huge prompt."""
    if len(text) <= WINDOW:
        return text
    if not (heading := _RESPONSE.search(text)):
        return text[-WINDOW:]
    header = text[: heading.start()][:200].rstrip()
    return ((f"{header}\n...\n" if header else "") + text[heading.start() :])[:WINDOW]


def snippet(text: str) -> str:
    heading = _RESPONSE.search(text)
    return (text[heading.end() :] if heading else text).strip()[:600] or "(empty)"


class ProfileQuery(JobQuery):
    __doc__ = JobQuery.__doc__
    all_profiles: str = ""


class ProfileJobs(JobList):
    all_profiles: bool
    active_profile: str
    other_profile_count: int


@operation("GET", "/api/crons")
async def jobs(service: Service, query: ProfileQuery) -> ProfileJobs:
    """The jobs, paused and finished ones included. `tags` counts the jobs of each tag."""
    return {
        **await list_jobs(service, query, IN_LISTED_JOB),
        "all_profiles": query.all_profiles in ("1", "true"),
        "active_profile": PROFILE,
        "other_profile_count": 0,
    }


class Outputs(Struct):
    job_id: Id
    limit: str = "5"


class Output(TypedDict):
    filename: str
    content: str


class OutputList(OfJob):
    outputs: list[Output]


@operation("GET", "/api/crons/output")
async def outputs(service: Service, query: Outputs) -> OutputList:
    """The job's newest output files, each cut to a window around its response."""
    limit = int(query.limit) if re.fullmatch(r"-?[0-9]{1,99}", query.limit) else 5
    folder = service.setup.output_dir(await _job_id(service, query.job_id))

    def read() -> list[Output]:
        found: list[Output] = []
        for name, _ in _files(folder)[: _clamp(limit)]:
            with suppress(OSError):  # One unreadable file must not hide the others.
                if (text := read_output(f"{folder}/{name}")) is not None:
                    found.append({"filename": name, "content": window(text)})
        return found

    return {"job_id": query.job_id, "outputs": await anyio.to_thread.run_sync(read)}


class HistoryPage(Struct):
    job_id: Id
    offset: int = 0
    limit: int = 50


class About(TypedDict):
    usage: Json
    run_id: str | None
    outcome: str | None
    reason: str | None


class File(About):
    filename: str
    size: int
    modified: float


class FileList(OfJob):
    runs: list[File]
    total: int
    offset: int


@operation("GET", "/api/crons/history")
async def history(service: Service, query: HistoryPage) -> FileList:
    """The job's output files, newest first, each with its usage and outcome."""
    job_id, offset = await _job_id(service, query.job_id), max(query.offset, 0)
    files = await anyio.to_thread.run_sync(_files, service.setup.output_dir(job_id))

    def read(tx: Tx) -> list[File]:
        return [
            {
                "filename": name,
                "size": info.st_size,
                "modified": info.st_mtime,
                **_about(tx.runs.with_file(job_id, name)),
            }
            for name, info in files[offset : offset + _clamp(query.limit)]
        ]

    return {
        "job_id": query.job_id,
        "runs": await service.read(read),
        "total": len(files),
        "offset": offset,
    }


class OneFile(Struct):
    job_id: Id
    filename: Id


class WholeFile(OfJob, Output, About):
    snippet: str


@operation("GET", "/api/crons/run")
async def output_file(service: Service, query: OneFile) -> WholeFile:
    """One output file, whole."""
    job_id = await _job_id(service, query.job_id)
    text = await anyio.to_thread.run_sync(
        _read_inside, service.setup.output_dir(job_id), query.filename
    )
    run = await service.read(lambda tx: tx.runs.with_file(job_id, query.filename))
    file: Output = {"filename": query.filename, "content": text}
    return {"job_id": query.job_id, **file, "snippet": snippet(text), **_about(run)}


class MaybeJob(Struct):
    job_id: str = ""


class Live(TypedDict):
    job_id: NotRequired[str]
    running: bool | dict[str, float]
    elapsed: NotRequired[float]


@operation("GET", "/api/crons/status")
async def running(service: Service, query: MaybeJob) -> Live:
    """How long each live run has lasted, whoever started it."""
    live, job = await service.read(lambda tx: (tx.runs.live(), tx.jobs.lookup(query.job_id)))
    now = service.clock.now()
    elapsed = {each.run.job_id: round(max(now - each.run.started_at, 0), 1) for each in live}
    if not query.job_id:
        return {"running": elapsed}
    seconds = elapsed.get(job.id) if job else None
    return {"job_id": query.job_id, "running": seconds is not None, "elapsed": seconds or 0.0}


class Since(Struct):
    since: str = "0"


class Completion(OfJob):
    name: str
    status: str
    outcome: str
    completed_at: float
    toast_notifications: bool
    session_id: str


class Recent(TypedDict):
    completions: list[Completion]
    since: float


@operation("GET", "/api/crons/recent")
async def recent(service: Service, query: Since) -> Recent:
    """Each job's latest run, if it ended after `since`, in epoch seconds."""
    since = float(query.since) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]*)?", query.since) else 0.0

    def read(tx: Tx) -> list[Completion]:
        return [
            {
                "job_id": job.id,
                "name": job.name,
                "status": "error" if last.outcome in ("failed", "interrupted") else "ok",
                "outcome": last.outcome,
                "completed_at": last.finished_at,
                "toast_notifications": job.spec.toast_notifications,
                "session_id": "",
            }
            for job in tx.jobs.all()
            if (last := job.history.last) and last.finished_at > since
        ]

    return {"completions": await service.read(read), "since": since}


class Platform(TypedDict):
    value: str
    label: str


class Platforms(TypedDict):
    platforms: list[Platform]


@operation("GET", "/api/crons/delivery-options")
async def delivery_options(service: Service, query: Nothing) -> Platforms:
    """The values that `deliver` takes. `origin` means the config's default."""
    default = service.setup.settings.deliver
    labels = {"local": "Local (the output file only)", "origin": f"Default ({default})"}
    labels |= {
        name: name for name in sorted(service.loaded.routing.directory.names) if name not in labels
    }
    return {"platforms": [{"value": value, "label": label} for value, label in labels.items()]}


async def _job_id(service: Service, given: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-][A-Za-z0-9_.-]{0,63}", given):
        raise Refusal(
            "job_id must be a job's id: up to 64 letters, digits, '_', '-' and '.'.", field="job_id"
        )
    job = await service.read(lambda tx: tx.jobs.lookup(given))
    return job.id if job else given


def _clamp(limit: int) -> int:
    return min(max(limit, 1), _MAX_LIMIT)


def _files(folder: str) -> list[tuple[str, os.stat_result]]:
    found = []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):  # Retention may remove it meanwhile.
                if entry.name.endswith(".md") and entry.is_file(follow_symlinks=False):
                    found.append((entry.name, entry.stat()))
    return sorted(found, key=lambda file: (file[1].st_mtime, file[0]), reverse=True)


def _read_inside(folder: str, name: str) -> str:
    path = os.path.realpath(os.path.join(folder, name))
    if os.path.dirname(path) != os.path.realpath(folder):
        raise Refusal("filename must name a file in the job's output folder.", field="filename")
    try:
        text = read_output(path) if os.path.isfile(path) else None
    except OSError as error:
        raise Unreadable(f"The output file cannot be read: {error.strerror}.") from None
    if text is None:
        raise NotFound("There is no such output file. Retention may have removed it.")
    return text


def _about(run: Run | None) -> About:
    if run is None:
        return {"usage": {}, "run_id": None, "outcome": None, "reason": None}
    spend = run.spend
    usage: Json = {
        "duration_seconds": round((run.finished_at or run.started_at) - run.started_at, 2)
    }
    if spend.calls:
        usage |= {
            "model": spend.model,
            "provider": spend.provider,
            "estimated_cost_usd": spend.cost_usd,
            "input_tokens": spend.input_tokens,
            "output_tokens": spend.output_tokens,
            "total_tokens": spend.input_tokens + spend.output_tokens,
        }
    known = {key: value for key, value in usage.items() if value is not None}
    return {"usage": known, "run_id": run.id, "outcome": run.outcome, "reason": run.reason}
