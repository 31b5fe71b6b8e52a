"""A channel's settings, with its variables looked up."""

import re

from msgspec import Struct

from cron.ports import Clock
from cron.support.secrets import Secrets
from gateway.config.channels import ChannelSettings, url_problem
from gateway.delivery.channel import DeliveryError
from gateway.delivery.exchange import Exchange

RELOAD = "then run `wakegate gateway reload`"


class Account(Struct, frozen=True):
    """A missing or malformed variable is never permanent: a reload can bring the right one."""

    settings: ChannelSettings
    secrets: Secrets
    clock: Clock

    def variable(self, name: str) -> str:
        if value := self.secrets.get(name):
            return value
        raise DeliveryError(f"{name} is not set. Add it to .env in the wakegate home, {RELOAD}.")

    def token(self, name: str) -> str:
        """A variable that goes into a header or a URL's path."""
        token = self.variable(name)
        if not re.fullmatch(r"[\w:.=+~-]+", token, re.ASCII):
            raise DeliveryError(f"{name} holds characters that no token has. Correct it, {RELOAD}.")
        return token

    def chat_id(self) -> str | int:
        if self.settings.chat_id is None:
            raise DeliveryError("chat_id is missing. `wakegate channels pair NAME` finds it.")
        return self.settings.chat_id

    @property
    def unchecked_url(self) -> str:
        return self.settings.url or self.secrets.get(self.settings.url_env or "") or ""

    def url(self) -> str:
        name = self.settings.url_env
        url = self.variable(name) if name else self.settings.url or ""
        if problem := url_problem(url, self.settings.kind):
            raise DeliveryError(f"{name or 'url'} {problem} Correct it, {RELOAD}.")
        return url

    def exchange(self, service: str) -> Exchange:
        """Errors may echo part of the URL, so there any piece that could be a key is masked."""
        pieces = re.split(r"[/:@?&=]", self.unchecked_url)
        keys = (piece for piece in pieces if len(piece) >= 10 and "." not in piece)
        hidden = {f"url.{number}": key for number, key in enumerate(keys, 1)}
        return Exchange(service, self.secrets.hiding(values=hidden), self.clock)
