"""The secrets in a URL, known by where they stand and by how they look."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from cron.support.text import VARIABLE, sha256

MASK = "***"
URL_IN_TEXT = re.compile(r"""\b[a-z][a-z0-9+]{1,20}://[^\s<>"'`]+""", re.I)

_SECRET_NAME = re.compile(
    r"KEY(?!WORD)|TOKEN|SECRET|PASS|CREDENTIAL|AUTH(?!OR(?!I))|COOKIE|WEBHOOK|DSN", re.I
)
# These count even with a value that a person chose. Any other name needs a random one.
_SECRET_PARAMETER = re.compile(
    r"(?:key|token|secret|password|signature|(?<![a-z])(?:pass|passwd|pwd?|sig|auth))$", re.I
)
_URL = re.compile(r"[^/]*//(?:(?P<login>[^/?#]*)@)?[^/?#]*(?P<path>[^?#]*)")
_PARAMETER = re.compile(r"[?&#;](?:([^?&#;=]*)=)?([^&#]*)")
_NAMED = re.compile(
    r"""((token|secret|passw(?:or)?d|api[_-]?key|bearer)["']?(?: ?[:=] ?| )["']?)"""
    r"""(\w[^\s"'`&;,<>{}()\[\]]*)(?<![.:!?])""",
    re.I,
)
_MIXED = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{8}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_RANDOM_CHARACTERS = 15


class Credential(NamedTuple):
    """Where a secret stands in its URL. `name` is its parameter's, or says which part holds it."""

    name: str
    start: int
    end: int
    is_in_path: bool = False


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def looks_random(text: str) -> bool:
    """Whether it has a long stretch that nobody could say: a token, and not a slug or a date."""
    for token in re.findall(r"[\w+/-]{16,}", text, re.ASCII):
        noise = [len(run) for run in re.findall(r"[A-Za-z0-9]+", token) if _is_noise(run)]
        # Signs cut a token into a few long runs, and a list of codes into many short ones.
        if sum(noise) >= _RANDOM_CHARACTERS and max(noise) >= 8:
            return True
    return bool(_UUID.search(text))


def could_be_a_word(text: str) -> bool:
    """Or a number. Masking it wherever it stands would spoil ordinary text."""
    return text.isdecimal() or not (looks_random(text) or _MIXED.match(text))


def named_secrets(text: str) -> Iterator[tuple[str, str, str]]:
    """The name, all that leads up to the value, and the value, as in `--password=hunter2`."""
    for lead, name, value in _NAMED.findall(text):
        # In a sentence, any word may follow such a name.
        if not (could_be_a_word(value) and lead.endswith(" ")):
            yield name, lead, value


def _is_noise(run: str) -> bool:
    if run.isdecimal():  # Shorter ones are times and serial numbers.
        return len(run) >= 20
    if len(re.findall(r"\d+", run)) > 2 or re.fullmatch(r"[0-9a-f]{8,}", run, re.I):
        return True
    spoken = sum(len(word) for word in _WORD.findall(run) if _can_be_said(word.lower()))
    return len(run) > 2 and spoken < 0.75 * len(re.sub(r"\d{4,}|\d+$", "", run))


def _can_be_said(word: str) -> bool:
    """In Europe's languages, over four fifths of the letters are common ones. By chance, half."""
    vowels, common = (sum(map(word.count, each)) for each in ("aeiouy", "etaoinsrhldcum"))
    return vowels >= len(word) / 5 and (len(word) < 12 or common >= 0.72 * len(word))


@lru_cache(maxsize=4096)
def credentials(url: str) -> tuple[Credential, ...]:
    """In order. A ${VAR} is none: it stands for a secret that is kept elsewhere."""
    found = (each for each in _candidates(url) if each.start < each.end)
    return tuple(each for each in found if not VARIABLE.fullmatch(url[each.start : each.end]))


def _candidates(url: str) -> Iterator[Credential]:
    if not (parts := _URL.match(url)):
        return
    if parts["login"]:
        (start, end), (user, _, password) = parts.span("login"), parts["login"].partition(":")
        if looks_random(user):
            yield Credential("user", start, start + len(user))
        yield Credential("password", end - len(password), end)
    for token in re.compile(r"\$\{\w+\}|%..|([\w+-]+)").finditer(url, *parts.span("path")):
        if looks_random(token[1] or ""):
            yield Credential("path", *token.span(), is_in_path=True)
    for parameter in _PARAMETER.finditer(url, parts.end()):
        name, value = parameter[1] or "query", unquote(VARIABLE.sub("", parameter[2]))
        if _SECRET_PARAMETER.search(name) or looks_random(value):
            yield Credential(name, *parameter.span(2))


def without_credentials(url: str, mask: str = MASK) -> str:
    for each in reversed(credentials(url)):
        url = url[: each.start] + mask + url[each.end :]
    return url


def shown_urls(urls: Sequence[str]) -> tuple[str, ...]:
    """Without their secrets. Those that would then read the same get a mark that parts them."""
    if len(urls) < 2:
        return tuple(map(without_credentials, urls))
    counts = Counter(map(without_credentials, urls))
    return tuple(
        without_credentials(url, MASK + fingerprint(url) * (counts[without_credentials(url)] > 1))
        for url in urls
    )


def fingerprint(secret: str) -> str:
    return sha256(secret.encode(errors="replace"))[:6]
