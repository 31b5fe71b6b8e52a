"""/watch: shows what a page holds and how it would be watched, and makes the job on a tap."""

import shlex

from cron.records.chat import Action
from cron.support.errors import Refusal
from cron.support.text import fenced, one_line, unlinked
from cron.support.units import DAY, counted, dollars, meeting
from gateway.chat.turn import Turn
from gateway.delivery.buttons import Choice
from gateway.service.operation import Json

_ROWS = 5


async def watch(turn: Turn, words: str) -> None:
    if not words:
        example = f"{turn.slash}watch https://example.org/jobs new Python roles"
        raise Refusal(f"Give a URL, and what you want to hear of: {example}")
    url, *wish = words.split(maxsplit=1)
    if "${" in url:
        raise Refusal("A URL from a chat cannot name a variable. Use `wakegate watch`.")
    await turn.charge()
    asked: Json = {"url": url, "wish": "".join(wish), "deliver": turn.channel}
    # For this look, and for each of the job's: a public page may later redirect elsewhere.
    asked |= {"public_only": True, "monitor_public": True}
    found, until = await turn.post("watch", **asked), turn.service.clock.now() + DAY
    choices = [
        Choice("Watch it", Action("watch", given=found["fields"]), turn.menu, until),
        Choice("Cancel", Action("cancel"), turn.menu, until),
    ]
    await turn.say(_described(found), choices)


def _described(found: Json) -> str:
    fields, preview, cost = found["fields"], found["preview"], found["cost"]
    rows = [
        one_line(row["title"] or ", ".join(map(str, row["fields"].values())), 80)
        for row in preview["rows"][:_ROWS]
    ]
    lines = [f"It has {counted(preview['count'], 'item')} now."]
    if fields.get("when"):
        lines[0] += f" {meeting(preview['matching'])}."
    lines += [fenced("\n".join(rows))] if rows else []
    lines.append(f"The job '{fields['name']}' would look {fields['schedule']}")
    lines[-1] += f", with:\n{fenced(shlex.join(found['flags']))}" if found["flags"] else "."
    lines.append(f"It wakes for {unlinked(found['coverage']['free'])}.")
    if judged := found["coverage"]["judged"]:
        lines.append(f"A model then judges each change, at a cost: {unlinked(judged)}")
    is_free = cost["wake_usd"] == 0
    lines.append(
        "Reports are free." if is_free else f"A report costs: {dollars(cost['wake_usd'])}."
    )
    return "\n".join(lines + found["warnings"])


async def create(turn: Turn, action: Action) -> None:
    job = (await turn.act("create", "created the job", **action.given))["job"]
    await turn.service.write(lambda tx: turn.log(tx, job["id"], "created the job"))
    await turn.say(f"'{job['name']}' is watching, and will report here.")
    # So that what changes before its first slot is news.
    await turn.post("run", job_id=job["id"])


async def cancel(turn: Turn, action: Action) -> None:
    await turn.close_menu()
    await turn.say("No job was made.")
