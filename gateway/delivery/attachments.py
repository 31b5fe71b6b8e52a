"""What a chat gets as files: a report's pictures, and a message too long for a few parts."""

import re
from contextlib import suppress
from typing import Protocol, runtime_checkable

import anyio.to_thread
import structlog
from msgspec.structs import replace

from cron.support.units import roughly
from gateway.delivery.channel import NO_PICTURES, Channel, DeliveryError, File, Mail
from gateway.delivery.text.split import Limit, split

FEW_PARTS = 3
LONGEST_FILE = 1_000_000
_SUMMARY = 1000

log = structlog.get_logger()


@runtime_checkable
class TakesFiles(Channel, Protocol):
    async def send_file(self, mail: Mail, file: File) -> float | None:
        """Raises only DeliveryError.

        Returns the seconds until the service deletes it, if it does.
        """


class WithAttachments:
    def __init__(self, channel: TakesFiles, limit: Limit, *, attaches: bool) -> None:
        self._channel, self._limit, self._attaches = channel, limit, attaches
        self.destination = channel.destination

    async def send(self, mail: Mail) -> str | None:
        """The pictures follow the text, so one that cannot be sent never holds it up."""
        if self._attaches and not await anyio.to_thread.run_sync(self._limit.fits, mail.message):
            sent = await self._send_as_file(mail)
        else:
            sent = await self._channel.send(mail)
        try:
            for picture in mail.pictures:
                await self._channel.send_file(mail, File.of(picture))
        except DeliveryError as error:
            log.warning("picture_refused", error=str(error))
            with suppress(DeliveryError):
                await self._channel.send(replace(mail, message=NO_PICTURES, buttons=()))
        return sent

    async def _send_as_file(self, mail: Mail) -> str | None:
        """Its start, and a file with all of it."""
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
