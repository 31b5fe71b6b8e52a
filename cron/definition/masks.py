"""A job's fields without their secrets, and the way back."""

import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from cron.definition.spec import JobSpec, without_credentials
from cron.support.errors import Refusal
from cron.support.text import VARIABLE

MASK = "***"
Mask = Callable[[str], str]

_REDACTED = re.compile(r"\[redacted:[^\[\]\s]+\]")
_STARRED_URL = re.compile(r":\*\*\*@|=\*\*\*(?:[&#]|$)")
URL_OPTIONS = ("monitor_url", "monitor_more_urls")


def masked(spec: JobSpec) -> JobSpec:
    """The spec as it may be shown. Sent back as it is, it changes nothing."""
    if not (spec.env or spec.monitor_header or spec.ping_url or spec.monitor_url):
        return spec
    return replace(
        spec,
        env=tuple(re.sub(r"=.*", f"={MASK}", entry, flags=re.S) for entry in spec.env),
        monitor_header=tuple(
            header if VARIABLE.search(header) else f"{header.partition(':')[0]}: {MASK}"
            for header in spec.monitor_header
        ),
        ping_url=spec.ping_url
        and re.sub(r"(?<=//)(?:[^/]*@)?([^/?]*).*", rf"\1/{MASK}", spec.ping_url),
        monitor_url=spec.shown_url,
        monitor_more_urls=tuple(map(without_credentials, spec.monitor_more_urls)),
    )


def unmasked(entries: tuple[str, ...], before: tuple[str, ...], separator: str) -> tuple[str, ...]:
    known = {entry.partition(separator)[0].strip(): entry for entry in before}
    restored = []
    for entry in entries:
        name, _, value = entry.partition(separator)
        if value.strip() == MASK and name.strip() not in known:
            raise Refusal(f"The value of {name} is masked as {MASK}. Give the real one.")
        restored.append(known[name.strip()] if value.strip() == MASK else entry)
    return tuple(restored)


def unmask_value(key: str, value: Any, old: JobSpec, mask: Mask) -> Any:
    """An edited value, with the secrets that the same key of the same job already held.

    No other secret is filled in: an edit must not be able to send any of them anywhere.
    """
    if key in URL_OPTIONS:
        real = {mask(without_credentials(url)): url for url in old.monitor_urls}
        if any(_STARRED_URL.search(str(url)) for url in _each(value) if url not in real):
            raise Refusal(f"part of it is masked as {MASK}. Give the real URL.")
        value = each_text(value, lambda url: real.get(url, url))
    if not _REDACTED.search(str(value)):
        return value
    stored = getattr(old, key)
    known: dict[str, str] = {}
    for text in stored if isinstance(stored, tuple) else [stored]:
        known |= _secrets_in(str(text), mask)

    def secret(match: re.Match[str]) -> str:
        if match[0] not in known:
            raise Refusal(
                f"{match[0]} stands for a secret that the job does not have here. "
                "Give the real value."
            )
        return known[match[0]]

    return each_text(value, lambda text: _REDACTED.sub(secret, text))


def _each(value: object) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list | tuple) else [value])]


def _secrets_in(text: str, mask: Mask) -> dict[str, str]:
    """Each mark in the masked text, and what it covers."""
    shown = mask(text)
    aligned = re.fullmatch("(.+?)".join(map(re.escape, _REDACTED.split(shown))), text, re.S)
    pairs = zip(_REDACTED.findall(shown), aligned.groups() if aligned else (), strict=False)
    return {mark: secret for mark, secret in pairs if mask(secret) == mark}


def each_text(value: Any, change: Mask) -> Any:
    if isinstance(value, list | tuple):
        return [each_text(item, change) for item in value]
    if isinstance(value, dict):
        return {key: each_text(item, change) for key, item in value.items()}
    return change(value) if isinstance(value, str) else value
