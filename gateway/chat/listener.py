"""What the door asks of a service that it listens to."""

from typing import Protocol

from cron.records.chat import Update
from gateway.delivery.channel import DeliveryError


class Rival(DeliveryError):
    """Another program is taking the same bot's updates."""


class Receiver(Protocol):
    async def receive(self, update: Update) -> None:
        """On disk when it returns, so acknowledge only afterwards. Raises StoreError."""

    def connected(self) -> None:
        """The service has answered as it should."""

    def warn(self, problem: Rival) -> None:
        """For a fault that does not end the connection."""


class Listener(Protocol):
    """Made from an `Account`, which raises DeliveryError if a variable is missing."""

    @property
    def address(self) -> tuple[str, ...]:
        """Channels with the same address share one connection, as they must."""

    async def listen(self, receiver: Receiver) -> None:
        """Returns if the service asks for a new connection. Raises DeliveryError."""

    async def remove_buttons(self, tap: Update) -> None:
        """From the message that was tapped, where the service can. Raises DeliveryError."""
