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
_WORDS_OF_A_TIME = 4
_STARTS_A_TIME = re.compile(r"\d|off$", re.I)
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
            return await do(turn, Action("", await _name_in(turn, words)))
        run_id = await turn.replied_run() or ""
        if not (run := await turn.service.read(lambda tx: tx.runs.get(run_id))):
            raise Refusal(f"Add a job's name. {turn.slash}jobs lists them.")
        return await do(turn, Action("", run.job_id, run.id))

    return command


async def _name_in(turn: Turn, words: str) -> str:
    """Less the quotes around it, unless they are a part of it."""
    return words if await _is_a_job(turn, words) else words.strip("\"'“”‘’`")


async def _is_a_job(turn: Turn, name: str) -> bool:
    return await turn.service.read(lambda tx: tx.jobs.lookup(name) is not None)


async def snooze(turn: Turn, words: str) -> None:
    """For the time that follows the job's name. With none, it offers the usual ones."""
    name, time = await _name_and_time(turn, words)

    async def for_that_time(turn: Turn, action: Action) -> None:
        duration = None if time.lower() == "off" else time
        await actions.snooze(turn, replace(action, given={"duration": duration}))

    return await on_job(for_that_time if time else actions.snooze_menu)(turn, name)


async def _name_and_time(turn: Turn, words: str) -> tuple[str, str]:
    """Both may have spaces and digits, so the longest name that a job has decides."""
    parts = words.rsplit(maxsplit=_WORDS_OF_A_TIME)
    splits = [(" ".join(parts[:n]), " ".join(parts[n:])) for n in range(len(parts), -1, -1)]
    splits = [(name, time) for name, time in splits if not time or _STARTS_A_TIME.match(time)]
    for name, time in splits:
        if await _is_a_job(turn, await _name_in(turn, name)):
            return name, time
    return splits[-1]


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
    found = await turn.get("costs", job_id=await _name_in(turn, words) or None)

    def line(name: str, tally: Json) -> str:
        counts = f"{counted(tally['wakes'], 'wake')} in {counted(tally['ticks'], 'tick')}"
        return f"{name}: {dollars(tally['cost_usd'])}, {counts}"

    dearest = [job for job in found["jobs"][:10] if job["wakes"]]
    lines = [line(job["name"] or "(removed)", job) for job in dearest]
    await turn.say("\n".join([line(f"Since {found['since']}", found["total"]), *lines]))
