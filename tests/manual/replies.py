"""The fields of JSON replies, as the compatibility tests took them from a real gateway."""

from collections import defaultdict
from pathlib import Path

from tests.compat import snapshot

# Any reply may have these, which the manual says once.
_COMMON = {"ok", "warnings"}

FIELDS = defaultdict(set)
for place, name in snapshot.read(Path(snapshot.__file__).with_name("interface.txt")):
    if place.startswith("reply of "):
        FIELDS[place.removeprefix("reply of ")].add(name)


def names(place):
    found = FIELDS.get(place, set()) - _COMMON
    # Beside no other field, `error` is a refusal and no part of the reply.
    return [] if found == {"error"} else sorted(found)


def shape(place, joint=" ."):
    """Such as `{findings: [{id, text}], job: Job}`."""
    fields = FIELDS[place]
    if {"schedule_display", "next_run_at"} <= fields:
        return "Job"
    if {"trigger", "gates"} <= fields:
        return "Run"
    parts = []
    for name in names(place):
        inner = f"{place}{joint}{name}"
        if f"{inner}[]" in FIELDS:
            parts.append(f"{name}: [{shape(f'{inner}[]', '.')}]")
        else:
            parts.append(f"{name}: {shape(inner, '.')}" if inner in FIELDS else name)
    return f"{{{', '.join(parts)}}}"
