"""Typed commands. None of them can make a script, set a tool or change a job's options."""

import re
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from cron.records.chat import Action
from cron.support.errors import Refusal
from cron.support.units import counted, dollars
from gateway.chat import actions
from gateway.chat.actions import moment
from gateway.chat.turn import Turn
from gateway.service.operation import Json

_JOBS_LISTED = 30
_ENDS_IN_DURATION = re.compile(r"(?:(.*)\s)?(\d+[a-z]+)", re.I | re.S)
_HELP = """\
{0}status: is all well?
{0}jobs [WORD]: the jobs, or those with that word in their name
{0}why JOB: why it did or did not report
{0}run JOB, {0}pause JOB, {0}resume JOB
{0}snooze JOB [2h]: hold what it finds
{0}costs [JOB]: the last 30 days
{0}watch URL WISH: watch a page

Reply to a report to ask its model about it. In a reply, a command needs no JOB."""


def on_job(
    do: Callable[[Turn, Action], Awaitable[None]],
) -> Callable[[Turn, str], Awaitable[None]]:
    """A button's action as a command: on the job that it names, or whose message it replies to."""

    async def command(turn: Turn, words: str) -> None:
        if words:
            return await do(turn, Action("", words.strip("\"'“”‘’`")))
        run_id = await turn.replied_run() or ""
        if not (run := await turn.service.read(lambda tx: tx.runs.get(run_id))):
            raise Refusal(f"Add a job's name. {turn.slash}jobs lists them.")
        return await do(turn, Action("", run.job_id, run.id))

    return command


async def snooze(turn: Turn, words: str) -> None:
    """For the time that follows the job's name. With none, it offers the usual ones."""
    found = _ENDS_IN_DURATION.fullmatch(words)
    is_a_name = await turn.service.read(lambda tx: tx.jobs.lookup(words) is not None)
    if is_a_name or not found:
        return await on_job(actions.snooze_menu)(turn, words)

    async def for_that_time(turn: Turn, action: Action) -> None:
        await actions.snooze(turn, replace(action, given={"duration": found[2]}))

    return await on_job(for_that_time)(turn, (found[1] or "").strip())


async def show_help(turn: Turn, words: str) -> None:
    await turn.say(_HELP.format(turn.slash))


async def status(turn: Turn, words: str) -> None:
    found = await turn.get("/api/gateway/status")
    health = "healthy" if found["healthy"] else f"NOT healthy. {found['error'] or 'See its log'}"
    lines = [f"The gateway is {health.rstrip('.')}."]
    if jobs := found.get("jobs"):
        counts = ", ".join(
            f"{jobs[state]} {state}" for state in ("scheduled", "paused", "completed")
        )
        lines += [f"Jobs: {counts}. Running now: {found['live_run_count']}."]
    if due := found.get("next_due"):
        lines += [f"Next: '{due['name']}', at {moment(due['at'])}."]
    waiting = {
        "open incident": found.get("open_incidents"),
        "undelivered message": found.get("outbox", {}).get("failed"),
        "waiting approval": len((await turn.get("approvals"))["approvals"]),
    }
    lines += [f"{counted(count, noun)}." for noun, count in waiting.items() if count]
    await turn.say("\n".join(lines + found["warnings"]))


async def jobs(turn: Turn, words: str) -> None:
    found = await turn.get("", q=words, limit=_JOBS_LISTED)
    lines = [f"{job['name']}: {_standing(job)}" for job in found["jobs"]]
    if more := found["total"] - len(lines):
        lines.append(f"And {more:,} more. {turn.slash}jobs WORD finds them by name.")
    await turn.say("\n".join(lines) or ("No job has that name." if words else "There are no jobs."))


def _standing(job: Json) -> str:
    facts = [job["schedule_display"] if job["state"] == "scheduled" else job["state"]]
    outcome, why_held = (
        (job[name] or "").replace("_", " ") for name in ("last_outcome", "held_reason")
    )
    facts += [f"last run: {outcome}"] if outcome else []
    facts += [f"{job['held']} held ({why_held})"] if why_held else []
    facts += [f"snoozed until {moment(job['snoozed_until'])}"] if job["snoozed_until"] else []
    return ", ".join(facts + ["needs attention"] * job["needs_attention"])


async def costs(turn: Turn, words: str) -> None:
    found = await turn.get("costs", job_id=words or None)

    def line(name: str, tally: Json) -> str:
        counts = f"{counted(tally['wakes'], 'wake')} in {counted(tally['ticks'], 'tick')}"
        return f"{name}: {dollars(tally['cost_usd'])}, {counts}"

    dearest = [job for job in found["jobs"][:10] if job["wakes"]]
    lines = [line(job["name"] or "(removed)", job) for job in dearest]
    await turn.say("\n".join([line(f"Since {found['since']}", found["total"]), *lines]))
