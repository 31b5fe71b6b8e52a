"""Inbound hooks: a signed POST queues a run, with the event and its body as the run's context."""

import hashlib
import secrets
from collections.abc import Callable
from urllib.parse import unquote_plus

import anyio
import msgspec
import structlog
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from cron.records.job import Job
from cron.support.text import decode, one_line
from cron.support.units import MIB, MINUTE
from gateway.api.bodies import error_response, read_body
from gateway.api.signatures import Delivery, verified
from gateway.service.core import Service
from gateway.service.runs.hooks import accept_hook

MAX_BODY = MIB
_CLOCK_TOLERANCE = 5 * MINUTE
_LOG_EVERY = MINUTE
_UNSIGNED = "No job at this address takes that signature. Check the URL and the secret."
_STALE = "webhook-timestamp is more than 5 minutes from the gateway's clock. Sign it afresh."

log = structlog.get_logger()


class Hooks:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._decoy = secrets.token_hex()
        self._next_log_at = 0.0
        # Anyone can cause a lookup, so they queue here and not ahead of the owner's reads.
        self._one_lookup = anyio.Lock()

    async def receive(self, request: Request) -> Response:
        service, body = self._service, await read_body(request, MAX_BODY)
        async with self._one_lookup:
            job = await service.read(lambda tx: tx.jobs.lookup(request.path_params["job"]))
        variable = job.spec.hook_secret_env if job else None
        secret = service.setup.secrets.get(variable) if variable else None
        # Without a secret the work and the answer are the same, so nobody can probe for jobs.
        delivery = verified(secret or self._decoy, request.headers, body)
        if not (job and secret and delivery):
            self._explain_in_log(job, has_secret=bool(secret))
            return error_response(401, _UNSIGNED)
        sent_at = delivery.sent_at
        if sent_at is not None and abs(service.clock.now() - sent_at) > _CLOCK_TOLERANCE:
            return error_response(401, _STALE)
        if (delivery.scheme, delivery.event) == ("github", "ping"):  # It only tests the address.
            return JSONResponse({"ok": True, "job_id": job.id, "status": "pong"})
        context = _context(delivery, body, service.setup.secrets_for(job.spec).mask)
        is_new = await accept_hook(service, job.id, _identity(delivery), context)
        return JSONResponse(
            {"ok": True, "job_id": job.id, "status": "queued" if is_new else "duplicate"},
            202 if is_new else 200,
        )

    def _explain_in_log(self, job: Job | None, *, has_secret: bool) -> None:
        """The owner may know what the caller may not. Paced, since anyone can cause it."""
        now = self._service.clock.monotonic()
        if job is None or now < self._next_log_at:
            return
        self._next_log_at = now + _LOG_EVERY
        if has_secret:
            cause = "The signature is missing, or was made with another secret."
        elif variable := job.spec.hook_secret_env:
            cause = f"{variable} is not set. Add it to .env, and run `wakegate gateway reload`."
        else:
            cause = "The job takes no hooks. Give it --hook-secret-env NAME."
        log.warning("hook_refused", job=job.name, error=cause)


def _identity(delivery: Delivery) -> str:
    """Never the body's hash: two real events may have the same body, and neither may be lost.

    Nor would that stop a replay of GitHub's kind, whose sender can just leave the id out. The
    scheme is part of it, so that an unsigned id cannot use up a signed one.
    """
    if delivery.id is None:
        return secrets.token_hex(16)
    return hashlib.sha256(f"{delivery.scheme}:{delivery.id}".encode()).hexdigest()[:32]


def _context(delivery: Delivery, body: bytes, mask: Callable[[str], str]) -> str:
    """One line of JSON. Its `body` is parsed if it can be, and is text otherwise."""
    text = decode(body)
    if text.startswith("payload=") and "&" not in text:  # GitHub's default: a form of one field.
        text = unquote_plus(text.removeprefix("payload="))
    try:
        return _encoded(delivery, msgspec.json.decode(mask(text)))
    except (msgspec.MsgspecError, RecursionError):
        return _encoded(delivery, mask(text))


def _encoded(delivery: Delivery, body: object) -> str:
    # Standard Webhooks name the event in the body.
    event = delivery.event or (body.get("type") if isinstance(body, dict) else None)
    context = {
        "event": one_line(event, 200) if isinstance(event, str) else None,
        "delivery_id": delivery.id and one_line(delivery.id, 200),
        "body": body,
    }
    return msgspec.json.encode(context).decode()
