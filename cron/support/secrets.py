"""The variables a gateway knows, and which of them must never be shown."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from secrets import token_hex
from typing import NamedTuple
from urllib.parse import quote, unquote

from cron.support.credentials import credentials, fingerprint, looks_random, looks_secret
from cron.support.text import sha256
from cron.support.urls import in_url

# Shorter values would blank ordinary words and numbers.
_SHORTEST_SECRET = 6
_SIGN = re.compile(r"[^A-Za-z0-9_-]")
_MIXED = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{8}")
_REST_OF_PATH = re.compile(rb"^(?:[\w.~%/-]|\\/)*")
# How the gateway and its workers are run is no matter for a script.
_OUR_OWN = (
    "MALLOC_MMAP_THRESHOLD_",
    "MALLOC_TRIM_THRESHOLD_",
    "PYTHONSAFEPATH",
    "UV_THREADPOOL_SIZE",
)
_SYSTEMD = (
    "NOTIFY_SOCKET WATCHDOG_USEC WATCHDOG_PID INVOCATION_ID JOURNAL_STREAM LISTEN_FDS LISTEN_PID "
    "LISTEN_FDNAMES MANAGERPID SYSTEMD_EXEC_PID CREDENTIALS_DIRECTORY MEMORY_PRESSURE_WATCH "
    "MEMORY_PRESSURE_WRITE"
)


# A heartbeat's key is known by its shape, so it is masked wherever it turns up.
_PING_PREFIX = "wgping_"
_PING_KEY = re.compile(rf"{_PING_PREFIX}[0-9a-f]{{32}}")
_PING_KEY_BYTES = re.compile(_PING_KEY.pattern.encode())


@lru_cache(maxsize=1024)
def _escaped(secret: str) -> re.Pattern[bytes]:
    """Matches the secret with any of its signs escaped, as JSON, HTML, XML or a URL might."""
    from html.entities import html5

    def spellings(sign: re.Match[str]) -> str:
        char, code = sign[0], ord(sign[0])
        in_json = f"\\u{code:04x}" if code < 0x10000 else json.dumps(char)[1:-1]
        names = (f"&{name}" for name, value in html5.items() if value == char and ";" in name)
        fixed = (in_json, f"\\{char}", quote(char, safe="", errors="replace"), *names)
        escapes = "|".join((*map(re.escape, fixed), f"&#0*{code};", f"&#x0*{code:x};"))
        return f"(?:(?i:{escapes})|{re.escape(char)})"

    return re.compile(_SIGN.sub(spellings, secret).encode(errors="replace"))


def new_ping_key() -> str:
    return _PING_PREFIX + token_hex(16)


def _ping_mask(key: bytes) -> str:
    return f"[redacted:ping-{sha256(key)[:6]}]"


class _Repeat(NamedTuple):
    """A URL's secret, as the site may repeat it.

    One that could be a word or a number counts only after its `lead`, such as `key=`.
    One from the path has what stands `around` it there.
    """

    secret: str
    mask: bytes
    lead: str = ""
    around: tuple[bytes, bytes] | None = None

    @property
    def word(self) -> str:
        """What every spelling of it holds."""
        return max(_SIGN.split(self.secret), key=len)

    def masked(self, raw: bytes) -> bytes:
        lead, end = _escaped(self.lead).pattern, rb"(?![\w-])" if self.lead else b""
        pattern = b"(%s)%s%s" % (lead, _escaped(self.secret).pattern, end)
        return re.sub(pattern, lambda m: m[0] if self._names_a_place(m) else m[1] + self.mask, raw)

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


def _repeats(url: str, labels: dict[str, str], public: str) -> Iterator[_Repeat]:
    for name, start, end, is_in_path in credentials(url):
        secret, label = unquote(url[start:end]), f"url.{_SIGN.sub('', name)[:40]}"
        if len(secret) < _SHORTEST_SECRET or (secret in public and not looks_secret(name)):
            continue
        # Two secrets never share a mask, so one giving way to the other is still a change.
        if labels.setdefault(label, secret) != secret:
            label += f"-{fingerprint(secret)}"
        is_plain = secret.isdecimal() or not (looks_random(secret) or _MIXED.match(secret))
        lead = f"{name}=" if url[start - 1] == "=" else url[start - 1]
        above = "/" + url[:start].split("/", 3)[-1]
        below = re.split("[?#]", url[end:])[0].rstrip("/")
        around = (above.encode(), below.encode()) if is_in_path else None
        yield _Repeat(secret, f"[redacted:{label}]".encode(), lead * is_plain, around)


class Secrets:
    """`hidden` maps a label, usually a variable's name, to a value that is masked everywhere."""

    def __init__(
        self,
        environ: Mapping[str, str],
        dotenv: Mapping[str, str] | None = None,
        hidden: Mapping[str, str] | None = None,
        repeats: tuple[_Repeat, ...] = (),
    ) -> None:
        self._environ, self._dotenv, self._hidden = environ, dotenv or {}, hidden or {}
        self._repeats = repeats
        masks = {
            spelling: f"[redacted:{label}]"
            for label, value in self._hidden.items()
            if len(value) >= _SHORTEST_SECRET
            for spelling in (value, quote(value, safe="", errors="replace"), in_url(value))
        }
        self._masks = sorted(masks.items(), key=lambda pair: -len(pair[0]))

    @cached_property
    def script_env(self) -> dict[str, str]:
        withheld = {*self._dotenv, *self._hidden, *_SYSTEMD.split(), *_OUR_OWN}
        return {k: v for k, v in self._environ.items() if k not in withheld}

    def get(self, name: str) -> str | None:
        """From the environment, else from `.env`. An empty value counts as unset."""
        return (self._environ.get(name) or self._dotenv.get(name) or "").strip() or None

    def unset(self, names: Iterable[str]) -> list[str]:
        """A warning for each of these variables that has no value."""
        fix = "Add it to .env, then run `wakegate gateway reload`."
        return [f"{name} is not set. {fix}" for name in names if not self.get(name)]

    def with_variables(self, values: Mapping[str, str]) -> "Secrets":
        """A copy, as if `.env` had these too."""
        return Secrets(self._environ, {**self._dotenv, **values}, self._hidden, self._repeats)

    def hiding(
        self, names: Iterable[str] = (), values: Mapping[str, str] | None = None
    ) -> "Secrets":
        """A copy that also masks and withholds these variables, and these labelled values."""
        more = {name: value for name in names if (value := self.get(name))} | dict(values or {})
        hidden = {**self._hidden, **more}
        return Secrets(self._environ, self._dotenv, hidden, self._repeats) if more else self

    def hiding_in(self, urls: Iterable[str], public: Callable[[], str] = str) -> "Secrets":
        """A copy that also masks these URLs' secrets, but for guesses that `public()` holds."""
        if not (urls := list(filter(credentials, urls))):
            return self
        labels, named = dict[str, str](), public()
        found = {*self._repeats, *(each for url in urls for each in _repeats(url, labels, named))}
        longest_first = sorted(found, key=lambda each: (-len(each.secret), each.mask))
        return Secrets(self._environ, self._dotenv, self._hidden, tuple(longest_first))

    @property
    def hides_any(self) -> bool:
        return bool(self._masks or self._repeats)

    def mask(self, text: str) -> str:
        for secret, mask in self._masks:
            text = text.replace(secret, mask)
        for each in self._repeats:
            if each.word in text:
                raw = each.masked(text.encode(errors="surrogatepass"))
                text = raw.decode(errors="surrogatepass")
        if _PING_PREFIX not in text:
            return text
        return _PING_KEY.sub(lambda key: _ping_mask(key[0].encode()), text)

    def mask_base(self, url: str) -> str:
        """A page's address, masked so that the page's relative links still lead somewhere."""
        repeats = tuple(each for each in self._repeats if not each.around)
        return Secrets({}, {}, self._hidden, repeats).mask(url)

    def mask_bytes(self, raw: bytes) -> bytes:
        """A format will decode the body, so escaped spellings are masked too."""
        for secret, mask in self._masks:
            raw = raw.replace(secret.encode(errors="replace"), mask.encode())
            *_, longest = words = sorted(_SIGN.split(secret), key=len)
            if len(words) > 1 and longest.encode() in raw:
                raw = mask.encode().join(_escaped(secret).split(raw))
            if raw.startswith(codecs.BOM_UTF16_LE):  # As Windows saves "Unicode text".
                raw = raw.replace(secret.encode("utf-16-le", "replace"), mask.encode("utf-16-le"))
        for each in self._repeats:
            if each.word.encode() in raw:
                raw = each.masked(raw)
        if _PING_PREFIX.encode() not in raw:
            return raw
        return _PING_KEY_BYTES.sub(lambda key: _ping_mask(key[0]).encode(), raw)
