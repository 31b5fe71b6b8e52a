"""A mailbox's address: imaps://USER[:${PASSWORD}]@HOST[:PORT]/FOLDER."""

from contextlib import suppress
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from cron.support.errors import Refusal
from cron.support.text import VARIABLE

USUAL_PASSWORD = "IMAP_PASSWORD"
_PORTS = {"imaps": 993, "imap": 143}


class Address(NamedTuple):
    """`variable` names the password, if the address does."""

    scheme: str
    user: str
    variable: str | None
    host: str
    port: int
    folder: str

    @classmethod
    def of(cls, text: str) -> Self:
        """Raises Refusal, which never repeats the text: it may hold a password."""
        with suppress(ValueError):
            # A folder may be called `#shared` or `Done?`.
            parts = urlsplit(text.strip().replace("#", "%23").replace("?", "%3F"))
            named = VARIABLE.fullmatch(parts.password or "")
            if parts.password and not named:
                raise Refusal.of(
                    "{--monitor-mail} takes no password, which would be stored with the job. "
                    "Leave it out and put {}=… in .env, or write me:${{NAME}}@host.",
                    USUAL_PASSWORD,
                )
            user, folder = unquote(parts.username or ""), unquote(parts.path).strip("/")
            if parts.scheme in _PORTS and user and parts.hostname and (user + folder).isprintable():
                parts.hostname.encode("idna")
                port, variable = parts.port or _PORTS[parts.scheme], named[1] if named else None
                folder = "INBOX" if folder.upper() in ("", "INBOX") else folder
                return cls(parts.scheme, user, variable, parts.hostname, port, folder)
        raise Refusal.of(
            "{--monitor-mail} needs a user and a server, as in "
            "imaps://me@example.com@imap.example.com/INBOX. Use imap:// for STARTTLS."
        )

    @property
    def mailbox(self) -> str:
        """What a UID belongs to."""
        return f"{self.user}@{self.host}:{self.port}/{self.folder}"

    @property
    def is_local(self) -> bool:
        import ipaddress

        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"
