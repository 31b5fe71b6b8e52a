"""A report's pictures follow its text. One that cannot be sent never holds the text up."""

from contextlib import suppress

import structlog
from msgspec.structs import replace

from gateway.delivery.attachments import TakesFiles
from gateway.delivery.channel import NO_PICTURES, Channel, DeliveryError, File, Mail

log = structlog.get_logger()


class WithPictures:
    """`files` is the same channel, if it takes any."""

    def __init__(self, channel: Channel, files: TakesFiles | None) -> None:
        self._channel, self._files, self.destination = channel, files, channel.destination

    async def send(self, mail: Mail) -> str | None:
        sent = await self._channel.send(mail)
        if mail.pictures and not await self._send_pictures(mail):
            with suppress(DeliveryError):
                await self._channel.send(replace(mail, message=NO_PICTURES, buttons=()))
        return sent

    async def _send_pictures(self, mail: Mail) -> bool:
        try:
            for picture in mail.pictures if self._files else ():
                assert self._files
                await self._files.send_file(mail, File.of(picture))
        except DeliveryError as error:
            log.warning("picture_refused", error=str(error))
            return False
        return self._files is not None
