"""Every promised route, from its operation's docstring and types."""

from msgspec import structs

from gateway.service.operation import OPERATIONS, Json, OneJob
from tests.manual import replies
from tests.manual.markdown import code, prose, sections

_THE_PANELS = ("/api/panel/", "/api/shared/")
# By the folder of gateway/service/ that declares the route.
_TITLES = {
    "jobs": "Jobs",
    "jobfile": "Jobs",
    "runs": "Runs",
    "propose": "Runs",
    "items": "Items",
    "delivery": "Delivery",
    "admin": "The gateway",
    "imports": "The gateway",
    "webui": "In hermes-webui's shapes",
}


def routes():
    promised = [each for each in OPERATIONS.values() if not each.path.startswith(_THE_PANELS)]
    promised.sort(key=lambda operation: (operation.path, operation.method))
    entries = ((_folder(each), _entry(each)) for each in promised)
    return f"{sections(_TITLES, entries)}\n\n## Shared shapes\n\n{replies.shared_shapes()}"


def _folder(operation):
    return "jobs" if operation.path == "/api/crons" else operation.handler.__module__.split(".")[2]


def _entry(operation):
    route, given = f"{operation.method} {operation.path}", operation.input_type
    about, lines = prose(operation.handler.__doc__), []
    if given == Json:
        lines.append("- Takes [a job's fields](#a-jobs-fields).")
    elif fields := structs.fields(given):
        note = "" if given is OneJob else prose(given.__doc__)
        lines.append(f"- Takes {', '.join(map(_input, fields))}. {note}".strip())
    if shape := replies.of_route(operation.method, operation.path):
        lines.append(f"- Gives {code(shape)}")
    return "\n\n".join(filter(None, (f"### {code(route)}", about, "\n".join(lines))))


def _input(field):
    if field.required:
        return f"**{code(field.name)}**"
    if field.default and isinstance(field.default, str | int | float):
        return f"{code(field.name)} ({str(field.default).lower()})"
    return code(field.name)
