"""From a route and its input to a status and JSON, for HTTP and for the CLI alike.

Importing a module of operations registers them.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec
import structlog

from cron.definition.options import as_key, as_label, options_in
from cron.support.errors import (
    Conflict,
    NotFound,
    Overloaded,
    Refusal,
    StoreError,
    Unreadable,
    WakegateError,
)
from cron.support.notice import Spelling, problem_in, worded
from gateway.service.admin import doctor, health, workers  # noqa: F401
from gateway.service.core import Service
from gateway.service.delivery import mail, pairing  # noqa: F401
from gateway.service.imports import operations  # noqa: F401
from gateway.service.items import muting, reading, series  # noqa: F401
from gateway.service.jobfile import apply  # noqa: F401
from gateway.service.jobs import (  # noqa: F401
    duplicate,
    editing,
    held,
    manage,
    memory,
    pausing,
    removing,
    repairing,
    snooze,
    when,
)
from gateway.service.operation import OPERATIONS, Json
from gateway.service.propose import new, noise, tighten, tune  # noqa: F401
from gateway.service.runs import (  # noqa: F401
    approvals,
    backtest,
    control,
    costs,
    heartbeat,
    history,
    screened,
    versions,
    why,
)
from gateway.service.webui import routes  # noqa: F401

_STATUS = {NotFound: 404, Conflict: 409, Overloaded: 429, Unreadable: 500, StoreError: 503}
# What any request may give as `option_names`: how its reply's messages name a job's options.
_SPELLINGS: dict[str, Spelling] = {"keys": as_key, "labels": as_label}

log = structlog.get_logger()


def status_of(error: WakegateError) -> int:
    return _STATUS.get(type(error), 400)


async def dispatch(
    service: Service, method: str, path: str, given: Mapping[str, Any]
) -> tuple[int, bytes]:
    given = dict(given)
    spell = _SPELLINGS.get(str(given.pop("option_names", "")))
    try:
        if (method, path) not in OPERATIONS:
            raise NotFound(f"There is no route {method} {path[:200]}.")
        reply = await OPERATIONS[method, path].call(service, given)
        return 200, msgspec.json.encode(reply, enc_hook=partial(worded, spell=spell or str))
    except WakegateError as error:
        return status_of(error), _error_json(service, error, spell)
    except Exception as error:
        log.exception("operation_crashed", path=path)
        text = f"wakegate failed inside ({type(error).__name__}: {error}). See its log."
        return 500, _error_json(service, text, None)


def _error_json(service: Service, error: object, spell: Spelling | None) -> bytes:
    def shown(said: object) -> str:
        text = service.setup.secrets.mask(worded(said, spell or str))
        return text.encode(errors="replace").decode()

    reply: Json = {"error": shown(error)}
    if isinstance(error, Refusal) and error.field:
        reply["field"] = error.field
    if spell:  # A form shows the problem beside its field, and reveals the options that it names.
        reply |= {"problem": shown(problem_in(error)), "options": options_in(error)}
    return msgspec.json.encode(reply)
