"""What the buttons on reports, alerts and approvals do. Commands on a job do the same."""

import anyio
from msgspec.structs import replace

from cron.records.chat import Action
from cron.support.text import clip, fenced
from cron.support.units import MINUTE
from gateway.chat.turn import Turn
from gateway.delivery.buttons import Choice
from gateway.service.operation import Json

_SNOOZES = {"1 hour": "1h", "8 hours": "8h", "1 day": "1d", "1 week": "7d"}
_LONGEST_WHY = 2500
_FOLLOW_RUN_FOR = 10 * MINUTE


def moment(iso: str) -> str:
    """The service gives times in the job's zone already."""
    return f"{iso[:10]} {iso[11:16]}"


async def job_of(turn: Turn, action: Action) -> Json:
    job: Json = (await turn.get("show", job_id=action.job_id))["job"]
    return job


async def snooze_menu(turn: Turn, action: Action) -> None:
    job = await job_of(turn, action)
    choices = [
        Choice(label, Action("snooze", job["id"], given={"duration": duration}), turn.menu)
        for label, duration in _SNOOZES.items()
    ]
    await turn.say(f"Snooze '{job['name']}' for how long? What it finds is kept.", choices)


async def snooze(turn: Turn, action: Action) -> None:
    duration = action.given.get("duration")
    did = f"snoozed the job for {duration}" if duration else "ended the snooze"
    done = await turn.act("snooze", did, job_id=action.job_id, duration=duration, by=turn.who)
    job = done["job"]
    if duration:
        until = f"{moment(job['snoozed_until'])} ({job['timezone']})"
        undo = Choice("End the snooze", Action("snooze", job["id"]), turn.menu)
        await turn.say(f"'{job['name']}' is snoozed until {until}.", [undo])
    else:
        await turn.say(f"'{job['name']}' is no longer snoozed.")


async def why(turn: Turn, action: Action) -> None:
    found = await turn.get("why", job_id=action.job_id, run_id=action.run_id)
    lines = [found["summary"]]
    for detail in found["details"]:
        lead, _, quoted = detail.partition("\n")
        lines.append(f"{lead}\n{fenced(quoted)}" if quoted else lead)
    await turn.say(clip("\n".join(lines), _LONGEST_WHY))


async def acknowledge(turn: Turn, action: Action) -> None:
    did = f"acknowledged incident {action.given['id']}"
    done = await turn.act("incidents/ack", did, log_in=action.job_id, id=action.given["id"])
    name, is_over = done["incident"]["job_name"], done["incident"]["state"] == "closed"
    then = "It has ended meanwhile." if is_over else "It will send no more reminders."
    await turn.say(f"The incident of '{name}' is acknowledged. {then}")


async def run(turn: Turn, action: Action) -> None:
    job = await job_of(turn, action)
    await turn.charge()
    started = await turn.act("run", "asked for a run", log_in=job["id"], job_id=job["id"])
    if not started["ok"]:
        await turn.say(f"'{job['name']}' is already running.")
        return
    await turn.say(f"'{job['name']}' is running.")
    ran = started["run"]
    with anyio.move_on_after(_FOLLOW_RUN_FOR):
        while not ran["outcome"]:
            ran = (await turn.get("wait", run_id=ran["id"]))["run"]
    if ran["outcome"] and turn.channel not in (each["channel"] for each in ran["deliveries"]):
        found = await turn.get("why", job_id=job["id"], run_id=ran["id"])
        await turn.say(ran["message"] if ran["outcome"] == "ok" else found["summary"])


async def pause(turn: Turn, action: Action) -> None:
    job = await job_of(turn, action)
    await turn.act(
        "pause", "paused the job", log_in=job["id"], job_id=job["id"], reason=f"by {turn.who}"
    )
    undo = Choice("Resume", replace(action, verb="resume", job_id=job["id"]), turn.menu)
    await turn.say(f"'{job['name']}' is paused.", [undo])


async def resume(turn: Turn, action: Action) -> None:
    job = await job_of(turn, action)
    if not job["paused"]:
        await turn.say(f"'{job['name']}' is not paused.")
        return
    done = await turn.act("resume", "resumed the job", log_in=job["id"], job_id=job["id"])
    await turn.say(" ".join([f"'{job['name']}' is resumed.", *done["warnings"]]))


async def decide(turn: Turn, action: Action) -> None:
    did = "approved the call" if action.verb == "approve" else "denied the call"
    done = await turn.act(f"approvals/{action.verb}", did, id=action.given["id"], by=turn.who)
    approval = done["approval"]
    said = f"Approval {approval['id']} of '{approval['job_name']}' is {approval['state']}."
    await turn.say(" ".join([said, *done["warnings"]]))


async def accept_repair(turn: Turn, action: Action) -> None:
    given = {"job_id": action.job_id, "id": action.given["id"], "by": turn.who}
    done = await turn.act("repair/accept", "accepted the repair", **given)
    said = f"'{done['job']['name']}' is mended. Its next run tells what happened meanwhile."
    undo = Choice("Undo", replace(action, verb="undo_repair"), turn.menu)
    await turn.say(" ".join([said, *done["warnings"]]), [undo])


async def undo_repair(turn: Turn, action: Action) -> None:
    given = {"job_id": action.job_id, "id": action.given["id"], "by": turn.who}
    done = await turn.act("repair/undo", "undid the repair", **given)
    await turn.say(f"'{done['job']['name']}' has its old options again.")
