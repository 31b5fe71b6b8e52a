"""The noise finder's proposals, as edits to a job."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from cron.definition.options import flag
from cron.definition.spec import JobSpec
from cron.formats.options import Filters
from cron.lab.recording import Recording


class Suggestion(Struct, frozen=True):
    """`fields` is empty when the advice is to leave the job as it is."""

    fields: dict[str, Any]
    why: str
    hides: list[str]


def suggest(spec: JobSpec, recording: Recording) -> list[Suggestion]:
    """The recommendation first. Runs in a worker, so the gateway never loads the finder."""
    from cron.lab.noise import find_noise
    from cron.lab.noise.sample import MAX_BYTES, MAX_TICKS, MIN_TICKS

    sample = recording.newest(MAX_BYTES, MIN_TICKS).observations[-MAX_TICKS:]
    distinct = {seen.snapshot.digest: seen for seen in sample}
    inflated = {digest: recording.raw(seen) for digest, seen in distinct.items()}
    bodies = [inflated[seen.snapshot.digest] for seen in sample]
    suggestions = []
    for proposal in find_noise(bodies, sample[-1].snapshot.content_type, Filters.of(spec)):
        wanted = {f"monitor_{name}": value for name, value in asdict(proposal.filters).items()}
        wanted["monitor_only"] = proposal.only or spec.monitor_only
        fields = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in wanted.items()
            if value != getattr(spec, name)
        }
        suggestions.append(Suggestion(fields, proposal.why, proposal.hides))
    return suggestions


def as_flags(fields: dict[str, Any]) -> list[str]:
    """The words that make `cron edit` set these fields."""
    words = []
    for name, value in fields.items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
            continue
        for item in value if isinstance(value, list) else [value]:
            # On its own, a value that starts with a dash would be read as a flag.
            words += [f"{flag(name)}={item}"] if item.startswith("-") else [flag(name), item]
    return words
