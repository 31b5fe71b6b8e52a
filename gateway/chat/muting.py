"""Less like this: offers what could be muted in a report, and shows what each would have hidden."""

from contextlib import suppress
from itertools import zip_longest

from msgspec.structs import replace

from cron.records.chat import Action
from cron.support.errors import NotFound
from cron.support.text import fenced
from cron.support.units import counted
from gateway.chat.turn import Turn
from gateway.delivery.buttons import Choice, most_buttons
from gateway.service.operation import Json

_MOST_OFFERED = 6


async def less(turn: Turn, action: Action) -> None:
    with suppress(NotFound):  # The report may have been pruned.
        await turn.post("unwanted", run_id=action.run_id or "none")
    found = await turn.get("mutes", job_id=action.job_id, run_id=action.run_id)
    offers, start = _mixed(found["offers"]), action.given.get("start", 0)
    room = min(most_buttons(turn.settings), _MOST_OFFERED)
    has_more = len(offers) - start > room
    if not (shown := offers[start : start + room - has_more]):
        await turn.say("There is nothing left to mute in that report.")
        return
    lines, choices = [], []
    for number, offer in enumerate(shown, start + 1):
        hides = f"{counted(offer['changes'], 'change')} and {counted(offer['wakes'], 'wake')}"
        is_all = offer["changes"] == found["changes"] > 1
        lines.append(f"{number}. {offer['label']}: {hides}" + ", which is everything" * is_all)
        given = {"mute": offer["mute"], "label": offer["label"]}
        choices.append(
            Choice(f"{number}. {offer['label']}", Action("mute", action.job_id, None, given))
        )
    if has_more:
        choices.append(Choice("More", replace(action, given={"start": start + len(shown)})))
    had = f"{counted(found['changes'], 'change')} and {counted(found['wakes'], 'wake')}"
    listed = fenced("\n".join(lines))  # The labels are the source's own text.
    lead = f"Mute what? Of the job's {had} in {found['days']} days, each would have hidden:"
    await turn.say(f"{lead}\n{listed}", choices)


def _mixed(offers: list[Json]) -> list[Json]:
    """An item, a field and a kind in turn, so that the first few buttons have one of each."""
    sorts = ([o for o in offers if o["mute"].startswith(s)] for s in ("item:", "field:", "kind:"))
    return [offer for round_ in zip_longest(*sorts) for offer in round_ if offer]


async def mute(turn: Turn, action: Action) -> None:
    """Also its Undo, whose verb is `unmute`."""
    named, did = action.given["mute"], f"{action.verb}d"
    done = await turn.act(
        action.verb, f"{did} {named}", job_id=action.job_id, mute=[named], by=turn.who
    )
    is_undoable = action.verb == "mute" and done["changed"]
    undo = [Choice("Undo", replace(action, verb="unmute"), turn.menu)] if is_undoable else []
    state = did if done["changed"] else f"already {did}"
    await turn.say(
        f"In '{done['job']['name']}', this is {state}:\n{fenced(action.given['label'])}", undo
    )


async def tighten(turn: Turn, action: Action) -> None:
    did = "applied the tighter gate"
    done = await turn.act(
        "tighten", did, log_in=action.job_id, job_id=action.job_id, **action.given
    )
    await turn.say(" ".join([f"'{done['name']}' now has the tighter gate.", *done["warnings"]]))
