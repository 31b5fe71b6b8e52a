"""Every promised route, from its operation's docstring and input. OpenAPI has the replies."""

import inspect
import re

from msgspec import structs

from gateway.cli.commands import commands_by_task
from gateway.service import dispatch  # noqa: F401  (importing it registers the operations)
from gateway.service.operation import OPERATIONS, Json
from tests.manual.markdown import code, prose, sections

_CALL = re.compile(r'\.(get|post)[(,]\s*"(/api/[^"]+)"')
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
    callers = _callers()
    return sections(_TITLES, ((_folder(each), _entry(each, callers)) for each in promised), "\n")


def _callers():
    """Each route's command, and whether that calls no other. Of several, it calls the fewest."""
    calls = {
        command.words: set(_CALL.findall(inspect.getsource(command.run)))
        for listed in commands_by_task().values()
        for command in listed
    }
    return {
        (method.upper(), path): (words, len(calls[words]) == 1)
        for words in sorted(calls, key=lambda words: -len(calls[words]))
        for method, path in calls[words]
    }


def _folder(operation):
    return "jobs" if operation.path == "/api/crons" else operation.handler.__module__.split(".")[2]


def _entry(operation, callers):
    route, given = (operation.method, operation.path), operation.input_type
    if given == Json:
        takes = "[a job's fields](#a-jobs-fields)"
    else:
        takes = ", ".join(map(_input, structs.fields(given)))
    head = f"- {code(' '.join(route))} ({takes})".removesuffix(" ()")
    words, is_alone = callers.get(route, ("", False))
    if is_alone:
        return f"{head}: as {code(words)}."
    used = f" For {code(words)}." if words else ""
    return f"{head}: {prose(operation.handler.__doc__)}{used}"


def _input(field):
    if field.required:
        return f"**{code(field.name)}**"
    if field.name != "by" and field.default and isinstance(field.default, str | int | float):
        return code(f"{field.name}={str(field.default).lower()}")
    return code(field.name)
