"""A secret that was typed into a URL or an option, and the ways in which a text may repeat it."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from cron.support.credentials import (
    URL_IN_TEXT,
    could_be_a_word,
    credentials,
    looks_secret,
    named_secrets,
)

# Shorter values would blank ordinary words and numbers.
SHORTEST_SECRET = 6
SIGN = re.compile(r"[^A-Za-z0-9_-]")
_REST_OF_PATH = re.compile(rb"^(?:[\w.~%/-]|\\/)*")


@lru_cache(maxsize=1024)
def escaped(secret: str) -> re.Pattern[bytes]:
    """Matches the secret with any of its signs escaped, as JSON, HTML, XML or a URL might."""
    from html.entities import html5

    def spellings(sign: re.Match[str]) -> str:
        char, code = sign[0], ord(sign[0])
        in_json = f"\\u{code:04x}" if code < 0x10000 else json.dumps(char)[1:-1]
        names = (f"&{name}" for name, value in html5.items() if value == char and ";" in name)
        # An address inside another is encoded again.
        in_url = "".join(f"%(?:25)*{byte:02x}" for byte in char.encode(errors="replace"))
        fixed = map(re.escape, (in_json, f"\\{char}", *names))
        escapes = "|".join((*fixed, in_url, f"&#0*{code};", f"&#x0*{code:x};"))
        return f"(?:(?i:{escapes})|{re.escape(char)})"

    return re.compile(SIGN.sub(spellings, secret).encode(errors="replace"))


class Repeat(NamedTuple):
    """One that could be a word or a number counts only after its `lead`, such as `key=`.

    One from a URL's path has what stands `around` it there. With `is_guess`, only its looks
    make it a secret, and not its name.
    """

    secret: str
    label: str
    lead: str = ""
    around: tuple[bytes, bytes] | None = None
    is_guess: bool = False

    @property
    def is_password(self) -> bool:
        """Whatever it looks like, it is no id, as a "token" or a "key" may be."""
        return self.label.endswith(("password", "passwd", ".login"))

    @property
    def word(self) -> str:
        """What every spelling of it holds."""
        return max(SIGN.split(self.secret), key=len)

    def masked(self, raw: bytes) -> bytes:
        lead, end = escaped(self.lead).pattern, rb"(?![\w-])" if self.lead else b""
        pattern = b"(%s)%s%s" % (lead, escaped(self.secret).pattern, end)
        mask = f"[redacted:{self.label}]".encode()
        return re.sub(pattern, lambda m: m[0] if self._names_a_place(m) else m[1] + mask, raw)

    def _names_a_place(self, found: re.Match[bytes]) -> bool:
        """In the path of a link to another page it is a name, such as a board's, that the link
        needs. The watched address itself, its folders and the bare value stay secret."""
        if not self.around:
            return False
        (above, below), start, end = self.around, found.end(1), found.end()
        before = found.string[max(start - 2 * len(above) - 200, 0) : start].replace(b"\\", b"")
        after = _REST_OF_PATH.findall(found.string[end : end + 2 * len(below) + 200])[0]
        after = after.replace(b"\\", b"").rstrip(b"/.")
        is_own = before.endswith(above) and (below + b"/").startswith(after + b"/")
        return before.endswith(b"/") and not (is_own or (below and after == below))


def of_url(url: str, whose: str = "url") -> Iterator[Repeat]:
    for name, start, end, is_in_path in credentials(url):
        secret = unquote(url[start:end])
        lead = f"{name}=" if url[start - 1] == "=" else url[start - 1]
        above = "/" + url[:start].split("/", 3)[-1]
        below = re.split("[?#]", url[end:])[0].rstrip("/")
        around = (above.encode(), below.encode()) if is_in_path else None
        label = f"{whose}.{SIGN.sub('', name)[:40]}"
        yield Repeat(secret, label, lead * could_be_a_word(secret), around, not looks_secret(name))
        if url[end : end + 1] == "@":  # A site knows it as its Authorization header has it.
            login = unquote(url[url.index("//") + 2 : end]).encode(errors="replace")
            yield Repeat(b64encode(login).decode(), f"{whose}.login")


def of_text(text: str, whose: str = "url") -> Iterator[Repeat]:
    """Those of the URLs in a command or a prompt, and values such as that of `--token=`."""
    for url in URL_IN_TEXT.findall(text):
        yield from of_url(url.rstrip(".,;:!?)"), whose)
    for name, lead, secret in named_secrets(URL_IN_TEXT.sub(" ", text)):
        yield Repeat(secret, name.lower(), lead * could_be_a_word(secret))
