"""What the owner and the model are told of the calls that an unfinished wake has made."""

from collections.abc import Sequence
from datetime import tzinfo

from msgspec.structs import replace

from cron.records.conversation import Prompt
from cron.records.progress import Act
from cron.support.text import fenced, local_time, one_line
from cron.support.units import counted

_MOST_SHOWN = 5


def already_done(acts: Sequence[Act], *, goes_on: bool) -> str:
    """For the owner. Empty if nothing was done."""
    if not acts:
        return ""
    lines = ["…"] * (len(acts) > _MOST_SHOWN)
    lines += [one_line(f"{act.tool} {act.arguments}", 200) for act in acts[-_MOST_SHOWN:]]
    then = " The retry carries on from there, and does not start again." * goes_on
    made = counted(len(acts), "tool call")
    return f"It had already made {made}.{then}\n" + fenced("\n".join(lines))


def with_acts(prompt: Prompt, acts: Sequence[Act], zone: tzinfo) -> Prompt:
    """For a model that cannot carry the conversation on."""
    if not acts:
        return prompt
    calls = (f"{local_time(a.at, zone)}: {a.tool} {a.arguments}\nResult: {a.result}" for a in acts)
    lead = "An earlier attempt at this made these calls, and then stopped. Do not repeat them."
    section = f"## Already Done\n{lead}\n" + fenced("\n\n".join(calls))
    return replace(prompt, user=f"{prompt.user}\n\n{section}")
