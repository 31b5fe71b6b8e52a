"""JSON to any URL, signed as Standard Webhooks specifies."""

import base64
import hmac

from msgspec.structs import replace

from cron.support.urls import host_of
from gateway.delivery.account import RELOAD, Account
from gateway.delivery.channel import NO_PICTURES, DeliveryError, Mail
from gateway.delivery.exchange import Reply, to_json
from gateway.delivery.text.split import Limit

LIMIT = Limit(250_000, len)
_FIELDS = ("id", "kind", "job_id", "job_name", "run_id", "message")


class Webhook:
    def __init__(self, account: Account) -> None:
        self._url, self._clock = account.url(), account.clock
        self._exchange = account.exchange("The webhook")
        variable = account.settings.secret_env
        self._key = _signing_key(variable, account.variable(variable)) if variable else None
        self.destination = host_of(self._url)

    async def send(self, mail: Mail) -> None:
        try:
            await self._post(mail)
        except DeliveryError as error:  # Many receivers take only small bodies.
            if not (mail.pictures and error.permanent):
                raise
            await self._post(replace(mail, message=f"{mail.message}\n\n{NO_PICTURES}", pictures=()))

    async def _post(self, mail: Mail) -> None:
        event = {name: getattr(mail, name) for name in _FIELDS}
        event |= {"link": mail.link} if mail.link else {}
        if mail.pictures:
            event["pictures"] = [{"name": p.name, "url": p.data_url} for p in mail.pictures]
        body, timestamp = to_json(event), str(int(self._clock.now()))
        headers = {
            "Content-Type": "application/json",
            "webhook-id": mail.id,
            "webhook-timestamp": timestamp,
        }
        if self._key:
            digest = hmac.digest(self._key, f"{mail.id}.{timestamp}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(digest).decode()}"
        reply = await self._exchange.request(self._url, content=body, headers=headers)
        if not reply.ok or _reports_failure(reply):
            # A proxy answers 404 while the receiver behind it restarts; 410 is the way to say stop.
            raise self._exchange.failure(reply, permanent=False if reply.status == 404 else None)


def _reports_failure(reply: Reply) -> bool:
    fields = reply.fields
    verdict = fields.get("ok", fields.get("success"))
    if isinstance(verdict, bool):
        return not verdict
    return bool(fields.get("error")) or fields.get("status") in ("error", "failed")


def _signing_key(variable: str, secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise DeliveryError(
            f"{variable} must be whsec_ followed by base64. "
            f'Make one with `echo "whsec_$(openssl rand -base64 32)"`, {RELOAD}.'
        )
    return key
