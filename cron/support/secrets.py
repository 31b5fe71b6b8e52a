"""The variables a gateway knows, and which of them must never be shown."""

import codecs
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from secrets import token_hex
from urllib.parse import quote

from cron.support.credentials import fingerprint
from cron.support.repeats import SHORTEST_SECRET, SIGN, Repeat, escaped
from cron.support.text import sha256
from cron.support.urls import in_url

# A link inside another one is a part of that, so a model cannot have a secret sent elsewhere.
_LINK = re.compile(r"""https?://(?:\[redacted:[^\]\s]+\]|[^\s<>"'`\\\[\]|])+(?<![.,;:!?)*])""")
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


def new_ping_key() -> str:
    return _PING_PREFIX + token_hex(16)


def _ping_mask(key: bytes) -> str:
    return f"[redacted:ping-{sha256(key)[:6]}]"


class Secrets:
    """`hidden` maps a label, usually a variable's name, to a value that is masked everywhere."""

    def __init__(
        self,
        environ: Mapping[str, str],
        dotenv: Mapping[str, str] | None = None,
        hidden: Mapping[str, str] | None = None,
        repeats: tuple[Repeat, ...] = (),
        links: Mapping[str, str] | None = None,
    ) -> None:
        self._environ, self._dotenv, self._hidden = environ, dotenv or {}, hidden or {}
        self._repeats, self._links = repeats, links
        masks = {
            spelling: f"[redacted:{label}]"
            for label, value in self._hidden.items()
            if len(value) >= SHORTEST_SECRET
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
        if not more:
            return self
        hidden = {**self._hidden, **more}
        return Secrets(self._environ, self._dotenv, hidden, self._repeats, self._links)

    def hiding_repeats(self, found: Iterable[Repeat]) -> "Secrets":
        """A copy that also masks these. Scripts may still inherit them."""
        if not (new := [each for each in found if len(each.secret) >= SHORTEST_SECRET]):
            return self
        # Two secrets never share a mask, so one giving way to the other is still a change.
        labels, repeats = {each.label: each.secret for each in self._repeats}, {*self._repeats}
        for each in new:
            if labels.setdefault(each.label, each.secret) != each.secret:
                each = each._replace(label=f"{each.label}-{fingerprint(each.secret)}")
            repeats.add(each)
        longest_first = sorted(repeats, key=lambda each: (-len(each.secret), each.label))
        return Secrets(self._environ, self._dotenv, self._hidden, tuple(longest_first), self._links)

    def for_others(self, given: str = "") -> "Secrets":
        """A copy for a model or a second person, which spares no link, as the owner's does.

        Its `with_links` mends the links of `given` again.
        """
        if not any(each.around for each in self._repeats):
            return self
        repeats = tuple(each._replace(around=None) for each in self._repeats)
        strict = Secrets({}, {}, self._hidden, repeats)
        whole = set(_LINK.findall(self.mask(given).replace("\\/", "/")))
        links = {masked: link for link in whole if (masked := strict.mask(link)) != link}
        return Secrets(self._environ, self._dotenv, self._hidden, repeats, links)

    def with_links(self, text: str) -> str:
        links = self._links
        return _LINK.sub(lambda link: links.get(link[0], link[0]), text) if links else text

    @property
    def labelled(self) -> dict[str, str]:
        """Each secret by its label, for another process to mask."""
        return {each.label: each.lead + each.secret for each in self._repeats} | {**self._hidden}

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
            *_, longest = words = sorted(SIGN.split(secret), key=len)
            if len(words) > 1 and longest.encode() in raw:
                raw = mask.encode().join(escaped(secret).split(raw))
            if raw.startswith(codecs.BOM_UTF16_LE):  # As Windows saves "Unicode text".
                raw = raw.replace(secret.encode("utf-16-le", "replace"), mask.encode("utf-16-le"))
        for each in self._repeats:
            if each.word.encode() in raw:
                raw = each.masked(raw)
        if _PING_PREFIX.encode() not in raw:
            return raw
        return _PING_KEY_BYTES.sub(lambda key: _ping_mask(key[0]).encode(), raw)
