"""A message that is too long for a few parts goes as its start, and a file with all of it."""

import re
from typing import Protocol

import anyio.to_thread
import structlog
from msgspec.structs import replace

from cron.support.units import roughly
from gateway.delivery.channel import Channel, DeliveryError, File, Mail
from gateway.delivery.text.split import Limit, split

FEW_PARTS = 3
LONGEST_FILE = 1_000_000
_SUMMARY = 1000

log = structlog.get_logger()


class TakesFiles(Channel, Protocol):
    async def send_file(self, mail: Mail, file: File) -> float | None:
        """Raises only DeliveryError.

        Returns the seconds until the service deletes it, if it does.
        """


class WithAttachments:
    def __init__(self, channel: TakesFiles, limit: Limit) -> None:
        self._channel, self._limit, self.destination = channel, limit, channel.destination

    async def send(self, mail: Mail) -> str | None:
        if await anyio.to_thread.run_sync(self._limit.fits, mail.message):
            return await self._channel.send(mail)
        name = re.sub(r"[^A-Za-z0-9]+", "-", mail.job_name).strip("-")[:60] or "message"
        try:
            file = File(f"{name}.txt", mail.message.encode(errors="replace"))
            lasts = await self._channel.send_file(mail, file)
        except DeliveryError as error:
            if not error.permanent:
                raise
            log.warning("attachment_refused", error=str(error))
            return await self._send_in_parts(mail)
        summary = await anyio.to_thread.run_sync(self._summary, mail.message, f"{name}.txt")
        if lasts:
            summary += f" It expires in {roughly(lasts)}."
            summary += " `wakegate cron output` keeps the text." if mail.run_id else ""
        return await self._channel.send(replace(mail, message=summary))

    def _summary(self, message: str, name: str) -> str:
        start = split(message[: 4 * _SUMMARY], replace(self._limit, most=_SUMMARY), None)[:1]
        return "\n\n".join([*start, f"… All {len(message):,} characters are in the file {name}."])

    async def _send_in_parts(self, mail: Mail) -> str | None:
        rest_at = "`wakegate cron output`." if mail.run_id else None
        *parts, last = await anyio.to_thread.run_sync(split, mail.message, self._limit, rest_at)
        for part in parts:
            await self._channel.send(replace(mail, message=part, buttons=(), link=None))
        return await self._channel.send(replace(mail, message=last))
