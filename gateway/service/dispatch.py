"""From a route and its input to a status and JSON, for HTTP and for the CLI alike.

Importing a module of operations registers them.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import structlog

from cron.support.errors import (
    Conflict,
    NotFound,
    Overloaded,
    Refusal,
    StoreError,
    Unreadable,
    WakegateError,
)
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
from gateway.service.operation import OPERATIONS
from gateway.service.propose import new, noise, tighten, tune  # noqa: F401
from gateway.service.runs import (  # noqa: F401  # noqa: F401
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

# A notice is sent as its text.
_encode = msgspec.json.Encoder(enc_hook=str.__str__).encode

log = structlog.get_logger()


def status_of(error: WakegateError) -> int:
    return _STATUS.get(type(error), 400)


async def dispatch(
    service: Service, method: str, path: str, given: Mapping[str, Any]
) -> tuple[int, bytes]:
    field = None
    try:
        if (method, path) not in OPERATIONS:
            raise NotFound(f"There is no route {method} {path[:200]}.")
        return 200, _encode(await OPERATIONS[method, path].call(service, given))
    except WakegateError as error:
        status, text = status_of(error), str(error)
        field = error.field if isinstance(error, Refusal) else None
    except Exception as error:
        log.exception("operation_crashed", path=path)
        status = 500
        text = f"wakegate failed inside ({type(error).__name__}: {error}). See its log."
    text = service.setup.secrets.mask(text).encode(errors="replace").decode()
    return status, msgspec.json.encode({"error": text} | ({"field": field} if field else {}))
