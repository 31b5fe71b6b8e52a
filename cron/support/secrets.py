"""The variables a gateway knows, and which of them must never be shown."""

import codecs
import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from secrets import token_hex
from urllib.parse import quote

from cron.support.text import sha256

# Shorter values would blank ordinary words and numbers.
_SHORTEST_SECRET = 6
_SECRET_NAME = re.compile(
    r"KEY(?!WORD)|TOKEN|SECRET|PASS|CREDENTIAL|AUTH(?!OR(?!I))|COOKIE|WEBHOOK|DSN", re.I
)
_SIGN = re.compile(r"[^A-Za-z0-9_-]")
# How the gateway and its workers are run is no matter for a script.
_OUR_OWN = ("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_", "PYTHONSAFEPATH")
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


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


class Secrets:
    """`hidden` maps a label, usually a variable's name, to a value that is masked everywhere."""

    def __init__(
        self,
        environ: Mapping[str, str],
        dotenv: Mapping[str, str] | None = None,
        hidden: Mapping[str, str] | None = None,
    ) -> None:
        self._environ, self._dotenv, self._hidden = environ, dotenv or {}, hidden or {}
        withheld = {*self._dotenv, *self._hidden, *_SYSTEMD.split(), *_OUR_OWN}
        self.script_env = {k: v for k, v in environ.items() if k not in withheld}
        masks = {
            spelling: f"[redacted:{label}]"
            for label, value in self._hidden.items()
            if len(value) >= _SHORTEST_SECRET
            for spelling in (value, quote(value, safe="", errors="replace"))
        }
        self._masks = sorted(masks.items(), key=lambda pair: -len(pair[0]))

    def get(self, name: str) -> str | None:
        """From the environment, else from `.env`. An empty value counts as unset."""
        return (self._environ.get(name) or self._dotenv.get(name) or "").strip() or None

    def unset(self, names: Iterable[str]) -> list[str]:
        """A warning for each of these variables that has no value."""
        fix = "Add it to .env, then run `wakegate gateway reload`."
        return [f"{name} is not set. {fix}" for name in names if not self.get(name)]

    def with_variables(self, values: Mapping[str, str]) -> "Secrets":
        """A copy, as if `.env` had these too."""
        return Secrets(self._environ, {**self._dotenv, **values}, self._hidden)

    def hiding(
        self, names: Iterable[str] = (), values: Mapping[str, str] | None = None
    ) -> "Secrets":
        """A copy that also masks and withholds these variables, and these labelled values."""
        more = {name: value for name in names if (value := self.get(name))} | dict(values or {})
        return Secrets(self._environ, self._dotenv, {**self._hidden, **more}) if more else self

    @property
    def hides_any(self) -> bool:
        return bool(self._masks)

    def mask(self, text: str) -> str:
        for secret, mask in self._masks:
            text = text.replace(secret, mask)
        if _PING_PREFIX not in text:
            return text
        return _PING_KEY.sub(lambda key: _ping_mask(key[0].encode()), text)

    def mask_bytes(self, raw: bytes) -> bytes:
        """A format will decode the body, so escaped spellings are masked too."""
        for secret, mask in self._masks:
            raw = raw.replace(secret.encode(errors="replace"), mask.encode())
            *_, longest = words = sorted(_SIGN.split(secret), key=len)
            if len(words) > 1 and longest.encode() in raw:
                raw = mask.encode().join(_escaped(secret).split(raw))
            if raw.startswith(codecs.BOM_UTF16_LE):  # As Windows saves "Unicode text".
                raw = raw.replace(secret.encode("utf-16-le", "replace"), mask.encode("utf-16-le"))
        if _PING_PREFIX.encode() not in raw:
            return raw
        return _PING_KEY_BYTES.sub(lambda key: _ping_mask(key[0]).encode(), raw)
