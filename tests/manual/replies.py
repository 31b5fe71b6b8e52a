"""The fields of JSON replies, as the compatibility tests took them from a real gateway."""

from pathlib import Path

from tests.compat import snapshot
from tests.manual.markdown import code, table

# Any reply may have these, which the manual says once.
_COMMON = {"ok", "warnings"}
# Objects that several replies share, each with a place where it occurs.
_SHARED = {
    "Approval": "GET /api/crons/approvals .approvals[]",
    "Finding": "GET /api/crons/held .findings[]",
    "Incident": "GET /api/crons/incidents .incidents[]",
    "Preview": "POST /api/crons/watch .preview",
    "Role": "GET /api/crons/costs .total.roles[]",
    "Total": "GET /api/crons/costs .total",
    "Usage": "GET /api/crons/run .usage",
}

FIELDS = {}
for place, name in snapshot.read(Path(snapshot.__file__).with_name("interface.txt")):
    if place.startswith("reply of "):
        FIELDS.setdefault(place.removeprefix("reply of "), set()).add(name)


def names(place):
    return sorted(FIELDS.get(place, set()) - _COMMON)


def shape(place, joint=" ."):
    """Such as `{findings: [Finding], job: Job, next}`."""
    parts = []
    for name in names(place):
        inner = f"{place}{joint}{name}"
        if f"{inner}[]" in FIELDS:
            parts.append(f"{name}: [{_inner(f'{inner}[]')}]")
        else:
            parts.append(f"{name}: {_inner(inner)}" if inner in FIELDS else name)
    return f"{{{', '.join(parts)}}}"


def shared_shapes():
    rows = [(code(name), code(shape(place, "."))) for name, place in _SHARED.items()]
    return table(("Name", "Shape"), rows)


def _inner(place):
    if {"schedule_display", "next_run_at"} <= FIELDS[place]:
        return "Job"
    if {"trigger", "gates"} <= FIELDS[place]:
        return "Run"
    alike = (name for name, other in _SHARED.items() if FIELDS[other] == FIELDS[place])
    return next(alike, None) or shape(place, ".")
