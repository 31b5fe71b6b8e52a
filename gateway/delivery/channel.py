"""What the courier asks of a channel."""

from typing import Protocol

from msgspec import Struct

from cron.records.picture import MEDIA_TYPE, Picture, Pictures
from cron.records.run import MailKind
from cron.support.errors import WakegateError

LINK_LABEL = "Open in wakegate"
NO_PICTURES = "This channel did not take the report's pictures. `wakegate panel` shows them."


class Mail(Struct, frozen=True):
    """One part of a message. `id` stays the same on every attempt."""

    id: str
    kind: MailKind
    job_id: str
    job_name: str
    run_id: str | None
    message: str
    # The label and token of each, on a channel that listens. On any other, a link to the panel.
    buttons: tuple[tuple[str, str], ...] = ()
    link: str | None = None
    # The chat's own id for the message that this one answers.
    reply_to: str | None = None
    # A report's last part has them.
    pictures: Pictures = ()


class File(Struct, frozen=True):
    """Only a picture has a `caption`."""

    name: str
    content: bytes
    media_type: str = "text/plain; charset=utf-8"
    caption: str = ""

    @classmethod
    def of(cls, picture: Picture) -> "File":
        return cls(picture.file_name, picture.jpeg, MEDIA_TYPE, picture.name.capitalize())

    @property
    def in_form(self) -> tuple[str, bytes, str]:
        return self.name, self.content, self.media_type


class DeliveryError(WakegateError):
    """The text names the cause and the fix, and holds no secret."""

    def __init__(
        self, message: str, *, permanent: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.permanent, self.retry_after = permanent, retry_after


class Channel(Protocol):
    # Where it sends to, with no secret in it.
    destination: str

    async def send(self, mail: Mail) -> str | None:
        """One attempt, with its own deadline. Raises only DeliveryError.

        Returns the chat's id for the message, if replies to it can be heard.
        """
