"""A cookies.txt, as browsers' exporters and curl write it."""

import os
import re
import stat

from msgspec import Struct

from cron.formats.charset import decode_body
from cron.support.errors import Refusal
from cron.support.text import split_lines
from cron.support.units import MIB

MAX_BYTES = 8 * MIB
_HTTP_ONLY = "#HttpOnly_"
_SWITCHES = ("TRUE", "FALSE")
_EXPORT = "Export the site's cookies again, in the Netscape (cookies.txt) format."


class Cookie(Struct, frozen=True):
    """A `domain` that starts with a dot covers its subdomains. `expires` is None for a session."""

    domain: str
    path: str
    name: str
    value: str
    secure: bool = False
    expires: int | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.domain, self.path, self.name

    def is_for(self, host: str) -> bool:
        """Whether it goes to this host, or to one that the host may well redirect to."""
        site, own = f".{host.removeprefix('www.')}", f".{self.domain.lstrip('.')}"
        is_above = self.domain.startswith(".") and f".{host}".endswith(own)
        return is_above or own.endswith(site) or own == f"{site}.local"


def read_cookie_file(path: str) -> list[Cookie]:
    """Blocks. Raises Refusal, which quotes nothing of the file."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Refusal.of("{} is not a file. Give {--monitor-cookies} a cookies.txt.", path)
        with open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refusal(
            f"The cookie file {path} cannot be read: {error.strerror}. {_EXPORT}"
        ) from None
    if len(raw) > MAX_BYTES:
        raise Refusal(f"The cookie file {path} is over 8 MiB. Export only this site's cookies.")
    text = decode_body(raw, None)
    if text.lstrip().startswith(("[", "{")):
        raise Refusal(f"The cookie file {path} is JSON. {_EXPORT}")
    cookies = []
    for number, line in enumerate(split_lines(text), 1):
        line = line.strip().removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        if not (cookie := _cookie(line)):
            raise Refusal(f"Line {number} of {path} is not a cookie's seven columns. {_EXPORT}")
        cookies.append(cookie)
    if not cookies:
        raise Refusal(f"The cookie file {path} has no cookies. {_EXPORT}")
    return cookies


def _cookie(line: str) -> Cookie | None:
    # Pasting turns tabs into spaces. The value may be missing, and may hold spaces itself.
    columns = line.split("\t") if line.count("\t") >= 5 else line.split(maxsplit=6)
    if len(columns) not in (6, 7):
        return None
    domain, shared, path, secure, expires, name, value = [*map(str.strip, columns), ""][:7]
    if not (time := re.fullmatch(r"(?:(-?\d{1,20})(?:\.\d*)?)?", expires, re.A)):
        return None
    if shared.upper() not in _SWITCHES or secure.upper() not in _SWITCHES:
        return None
    dot = "." if domain.startswith(".") or shared.upper() == "TRUE" else ""
    host = re.sub(r"^([^:]+):\d+$", r"\1", domain.lstrip(".").lower())  # wget adds the port.
    until = max(int(time[1] or 0), 0) or None
    return Cookie(dot + host, path or "/", name, value, secure.upper() == "TRUE", until)
