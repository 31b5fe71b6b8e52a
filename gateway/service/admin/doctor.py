"""Everything that could keep a user from hearing of a change, each with its fix. Read-only."""

import shlex
import stat
from collections.abc import Iterator
from typing import TypedDict

import anyio
import anyio.to_thread
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.settings import RELAY
from cron.definition.spec import JobSpec
from cron.gates.holds import has_given_up
from cron.ledger.runs.finish import FRUITLESS
from cron.monitor.edits import edited
from cron.monitor.rules import Rules
from cron.records.incident import cause_of
from cron.records.job import Job
from cron.records.reasons import Reason
from cron.records.run import Run
from cron.render.doubts import problem_and_cure
from cron.steps.wake import NOTHING_TO_RELAY
from cron.store import Tx
from cron.support.errors import Refusal
from cron.support.notice import Code, code_of
from cron.support.text import one_line
from cron.support.units import counted
from gateway.backup.incident import WILL_RETRY, open_incident
from gateway.backup.litestream import litestream_note
from gateway.service.admin.health import restore_note
from gateway.service.admin.workers import workers
from gateway.service.core import NOT_RUNNING, Service
from gateway.service.jobs.validation import USES_RELAY, reviews
from gateway.service.operation import Nothing, operation

# This many changes in a row, with no quiet tick between them, look like noise.
_NOISY_STREAK = 5
_OVERLAPS = 3
# The agent's warnings about choices that work as they are.
_FOR_INFORMATION = (Code.NO_PRICE, Code.SHELL_RISK)
_SCRIPT_MISTAKES = (Code.GATE_LINE, Code.EMPTY_OUTPUT)


class Problem(Struct, frozen=True):
    job_id: str | None
    job_name: str | None
    message: str
    fix: str
    # How many jobs have it. The first one is named, and its fix is given.
    count: int = 1
    # What makes it one with others, where their messages differ in a number or a time.
    cause: str = ""


class Diagnosis(TypedDict):
    problems: list[Problem]
    notes: list[Problem]


@operation("GET", "/api/crons/doctor")
async def doctor(service: Service, query: Nothing) -> Diagnosis:
    """`problems` need action. `notes` are worth knowing, and need none."""
    problems = await _home_problems(service)
    notes: list[Problem] = []
    jobs = await service.read(
        lambda tx: [(j, _shared_part(j), list(_ledger_problems(tx, j))) for j in tx.jobs.all()]
    )
    firsts: dict[JobSpec, JobSpec] = {}
    for job, key, _ in jobs:
        if key:
            firsts.setdefault(key, job.spec)
    reviewed = dict(zip(firsts, await reviews(service, firsts.values()), strict=True))
    for job, key, in_ledger in jobs:
        problems += in_ledger
        if not key:
            continue
        found = reviewed[key]
        problems += [_from_text(job, text) for text in found.problems]
        for text in found.warnings:
            (notes if code_of(text) in _FOR_INFORMATION else problems).append(_from_text(job, text))
        if job.spec.needs_agent and service.setup.agent.identify(job.spec).provider == RELAY:
            if not (job.spec.has_gate or job.spec.is_triggered):
                problems.append(_from_text(job, NOTHING_TO_RELAY))
            elif not job.spec.provider:
                notes.append(_from_text(job, USES_RELAY))
        if job.pause and not has_given_up(job.memory):
            why = f": {job.pause.reason.rstrip('.')}" if job.pause.reason else ""
            notes.append(
                _problem(job, f"It is paused{why}.", "`wakegate cron resume {job}` starts it.")
            )
    with_models = [JobSpec(), *(spec for spec in reviewed if spec.needs_agent)]
    with_models += [service.setup.judge_for(spec) for spec in reviewed if spec.screen_if]
    for remark in await service.loaded.agent.check_models(with_models):
        (problems if remark.level == "problem" else notes).append(_from_text(None, remark.text))
    for pool in (await workers(service, query))["pools"]:
        # Its jobs' reviews have told of a pool that has no worker at all.
        problems += [_from_text(None, w["problem"]) for w in pool["workers"] if w["problem"]]
        if well := [worker["name"] for worker in pool["workers"] if not worker["problem"]]:
            text = f"Pool '{pool['name']}' has {counted(len(well), 'worker')}: {', '.join(well)}."
            notes.append(_from_text(None, f"{text} `wakegate cron status` shows their tasks."))
    if risk := await service.read(litestream_note):
        notes.append(_from_text(None, risk))
    if not service.ticker:
        counts = await service.read(lambda tx: tx.jobs.count_by_state())
        (problems if counts["scheduled"] else notes).insert(0, _from_text(None, NOT_RUNNING))
    return {"problems": _each_once(problems), "notes": _each_once(notes)}


def _shared_part(job: Job) -> JobSpec | None:
    """Jobs that have it in common share a review. One that will not run needs none."""
    is_over = job.state == "completed" or job.damage
    return None if is_over else replace(job.spec, name="", schedule="", prompt="")


def _each_once(problems: list[Problem]) -> list[Problem]:
    alike: dict[object, list[Problem]] = {}
    for problem in problems:
        cause = problem.cause or problem.message.replace(f"'{problem.job_name}'", "")
        alike.setdefault((bool(problem.job_id), cause), []).append(problem)
    return [replace(same[0], count=len({each.job_id for each in same})) for same in alike.values()]


async def _home_problems(service: Service) -> list[Problem]:
    texts, ticker, dotenv = [], service.ticker, anyio.Path(service.home.dotenv)
    if ticker and not ticker.is_healthy:
        texts.append(
            ticker.error or "The ticker has stalled. Read the log, and restart the gateway."
        )
    try:
        if (await service.read_config()).sources != service.loaded.sources or service.reload_error:
            texts.append(
                "config.toml or .env has changed since it was read. Run `wakegate gateway reload`."
            )
    except Refusal as refusal:
        texts.append(f"{refusal} Correct it: the gateway could not start with this file.")
    texts += filter(None, [service.listener_problem, restore_note(service)])
    if failed := await service.read(open_incident):
        texts.append(f"The last backup failed. {failed.summary} {WILL_RETRY}")
    texts += await anyio.to_thread.run_sync(service.loaded.network.problems)
    texts += service.listening.warnings
    is_shared = (await anyio.Path(service.home.root).stat()).st_mode & stat.S_IXOTH
    if is_shared and await dotenv.exists() and (await dotenv.stat()).st_mode & stat.S_IROTH:
        texts.append(f"Every user can read {dotenv}. Run `chmod 600 {shlex.quote(str(dotenv))}`.")
    channels = service.loaded.routing.directory.describe()
    texts += [
        f"Channel '{channel.name}': {channel.problem}" for channel in channels if channel.problem
    ]
    return [_from_text(None, text) for text in texts]


def _ledger_problems(tx: Tx, job: Job) -> Iterator[Problem]:
    last, memory = job.history.last, job.memory
    if job.damage:
        yield _problem(job, job.damage, "`wakegate cron remove {job}`, or restore a backup.")
        return
    if job.pause and has_given_up(memory):
        yield _problem(
            job,
            f"It paused itself: {FRUITLESS}.",
            "Fix the model, then `wakegate cron resume {job}`.",
        )
    if last and last.outcome in ("failed", "interrupted"):
        message = f"Its last run {'failed' if last.outcome == 'failed' else 'was interrupted'}"
        fix = (
            "`wakegate cron output {job}` shows it, and `wakegate cron test {job}` tries the gates."
        )
        error = one_line(last.error or "", 300)
        yield _problem(job, f"{message}: {error}", fix, cause_of(last.outcome, error))
    if memory.hold and memory.hold.reason in (Reason.BACKOFF, Reason.BUDGET):
        first = (
            "Raise the cap"
            if memory.hold.reason is Reason.BUDGET
            else "`wakegate cron run {job}` tries now"
        )
        message = f"It holds {counted(memory.held, 'finding')} ({memory.hold.reason})."
        fix = first + "; `wakegate cron drop {job}` discards them."
        yield _problem(job, message, fix, memory.hold.reason)
    if job.delivery_error:
        fix = "Fix the channel, then `wakegate cron outbox retry --all`."
        yield _problem(job, f"Its mail is not arriving. {job.delivery_error}", fix)
    for doubt in memory.monitor.doubts:
        yield _problem(job, *problem_and_cure(doubt, job.spec))
    if "stale" in job.troubles:
        message = f"It has had nothing to report for over {job.spec.expect_every}."
        yield _problem(job, message, "`wakegate cron why {job}` shows what its gate sees.")
    if job.history.recent and job.state != "completed":
        yield from _recent_run_problems(tx, job)


def _recent_run_problems(tx: Tx, job: Job) -> Iterator[Problem]:
    recent = [run for run in tx.runs.newest(job.id, 20) if run.outcome]
    if sum(run.reason is Reason.OVERLAP for run in recent) >= _OVERLAPS:
        fix = "Give it a longer --schedule, or a shorter --script-timeout."
        yield _problem(job, "Its runs outlast its interval, so slots are being skipped.", fix)
    report = tx.runs.last_report(job.id)
    for warning in report.warnings_of(Code.FALLBACK) if report else ():
        yield _problem(job, warning, "Fix the first provider, then `wakegate cron run {job}`.")
    looks = [step for run in recent for step in run.gates if step.gate == "monitor"][:_NOISY_STREAK]
    changes = sum(step.verdict in ("open", "held") for step in looks)
    if changes == _NOISY_STREAK and not _has_new_filters(job):
        message = (
            f"Its source changed on each of the last {_NOISY_STREAK} ticks, which may be noise."
        )
        yield _problem(
            job, message, "`wakegate cron noise {job}` proposes filters. A quiet tick clears this."
        )
    # A script's mistake stands until it runs without it. A swallowed reply was never seen at all.
    latest = next((run for run in recent if _ran_script(run)), None)
    texts = (
        [text for code in _SCRIPT_MISTAKES for text in latest.warnings_of(code)] if latest else []
    )
    if job.spec.silence == "loose" and job.spec.needs_agent:
        texts += [t for run in tx.runs.warned(job.id, 20) for t in run.warnings_of(Code.SWALLOWED)][
            :3
        ]
    yield from (_from_text(job, text) for text in dict.fromkeys(texts))


def _has_new_filters(job: Job) -> bool:
    """Whether they were edited after its last look, and so may have cured its noise."""
    return bool(edited(job.memory.monitor, Rules(job.spec)) - {"matches", "zone"})


def _ran_script(run: Run) -> bool:
    return any(step.gate == "script" for step in run.gates)


def _problem(job: Job, message: str, fix: str, cause: str = "") -> Problem:
    fix = fix.replace("{job}", shlex.quote(job.name))
    return Problem(job.id, job.name, message, fix, cause=cause)


def _from_text(job: Job | None, text: str) -> Problem:
    """Refusals and warnings end in a sentence that gives the fix."""
    message, _, fix = text.rpartition(". ")
    if job:
        otherwise = "Change it with `wakegate cron edit`."
    else:
        otherwise = "Correct it, then run `wakegate cron doctor` again."
    message, fix = (f"{message}.", fix) if message else (text, otherwise)
    return Problem(job.id if job else None, job.name if job else None, message, fix)
