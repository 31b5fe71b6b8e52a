"""A job's fields without their secrets, and the way back."""

import functools
import re
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from cron.definition.options import option_table
from cron.definition.spec import JobSpec
from cron.support import repeats
from cron.support.credentials import (
    MASK,
    credentials,
    fingerprint,
    looks_random,
    looks_secret,
    shown_urls,
    without_credentials,
)
from cron.support.errors import Refusal
from cron.support.secrets import Secrets
from cron.support.text import VARIABLE

Mask = Callable[[str], str]

_REDACTED = re.compile(r"\[redacted:[^\[\]\s]+\]")
_STARRED_URL = re.compile(r"[/:=?&#.]\*\*\*(?:[0-9a-f]{6})?(?![\w*])")
# Rules that may quote a real secret, to drop it from a page or to ask for another page.
_MAY_HOLD_SECRETS = ("monitor_ignore", "monitor_exclude", "monitor_next", "monitor_follow")
_for_programs = attrgetter(
    *("arg", "script_arg", "env", "interpreter", "monitor_arg", "monitor_command"),
    *("monitor_header", "monitor_body", "monitor_step", "monitor_mail_token"),
)


def masked(spec: JobSpec) -> JobSpec:
    """The spec as it may be shown. Sent back as it is, it changes nothing."""
    urls = shown_urls(spec.monitor_urls)
    has_more = spec.env or spec.monitor_header or spec.ping_url or spec.monitor_proxy
    if not has_more and urls == spec.monitor_urls:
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
        monitor_proxy=spec.monitor_proxy and without_credentials(spec.monitor_proxy),
        monitor_url=urls if len(urls) > 1 else next(iter(urls), None),
    )


def with_job_secrets(secrets: Secrets, spec: JobSpec) -> Secrets:
    """A copy that also masks what only this job names or holds."""
    typed = _typed_for_programs(spec)
    if not (typed or spec.hook_secret_env or spec.ping_url or spec.has_monitor):
        return secrets
    values, names = {}, []
    for name, is_set, value in (entry.partition("=") for entry in spec.env):
        if looks_secret(name) and is_set:
            values[name] = value
        elif looks_secret(name):
            names.append(name)
    for name, _, value in (header.partition(":") for header in spec.monitor_header):
        words = re.findall(r"[\w.~+/-]+", VARIABLE.sub("", value)) if "://" not in value else []
        tokens = [word for word in words if looks_random(word) and word not in _rules(spec)]
        values |= {f"header.{name.strip()}" + f".{n}" * bool(n): t for n, t in enumerate(tokens)}
    names += filter(None, (*spec.monitor_variables, spec.hook_secret_env))
    hidden = secrets.hiding(names, values) if names or values else secrets
    urls = [
        *filter(credentials, filter(None, (*spec.monitor_urls, spec.ping_url, spec.monitor_proxy)))
    ]
    if not (urls or typed):
        return hidden
    found = [each for url in urls for each in repeats.of_url(url)]
    # What looks random in an argument's path is mostly an id, such as a commit's.
    found += (each for each in repeats.of_text(typed) if not each.around)
    return hidden.hiding_repeats(_unless_in_rules(found, spec)) if found else hidden


def with_written_secrets(secrets: Secrets, spec: JobSpec, *, guesses: bool) -> Secrets:
    """A copy that also masks those in the texts that go as they are to a model or a channel.

    In prose, "token" or "key" may name anything, so its value must look random too. `guesses`
    adds those that only look so, such as a document's id, there and in arguments' paths.
    """
    text = "\n".join((spec.prompt, spec.screen_if or "", spec.message or ""))
    found = [
        each
        for each in repeats.of_text(text)
        if each.is_password or (looks_random(each.secret) and (guesses or not each.is_guess))
    ]
    if guesses and (typed := _typed_for_programs(spec)):
        found += (each for each in repeats.of_text(typed) if each.around)
    return secrets.hiding_repeats(_unless_in_rules(found, spec)) if found else secrets


def with_link_secrets(secrets: Secrets, specs: Iterable[JobSpec]) -> Secrets:
    """A copy that also knows the tokens that these jobs' reports keep in their links."""
    found = (each for spec in specs for url in spec.monitor_urls for each in repeats.of_url(url))
    return secrets.hiding_repeats(each for each in found if each.around)


def _typed_for_programs(spec: JobSpec) -> str:
    values = filter(None, _for_programs(spec))
    return " ".join(value if isinstance(value, str) else " ".join(value) for value in values)


def _unless_in_rules(found: list[repeats.Repeat], spec: JobSpec) -> list[repeats.Repeat]:
    """A value that a filter or a condition names is an id, and masking it would blind them."""
    rules, tests = _rules(spec), _rules(spec, less=_MAY_HOLD_SECRETS).casefold()
    return [
        each
        for each in found
        if each.is_password
        or not (each.secret.casefold() in tests or (each.is_guess and each.secret in rules))
    ]


def _rules(spec: JobSpec, less: tuple[str, ...] = ()) -> str:
    return repr([getattr(spec, name) for name in _rule_options() if name not in less])


@functools.cache
def _rule_options() -> list[str]:
    names = (each["name"] for each in option_table() if each["group"] in ("filter", "items"))
    return [*names, "monitor_require"]


def unmasked(entries: tuple[str, ...], before: tuple[str, ...], separator: str) -> tuple[str, ...]:
    known = {entry.partition(separator)[0].strip(): entry for entry in before}
    restored = []
    for entry in entries:
        name, _, value = entry.partition(separator)
        if value.strip() == MASK and name.strip() not in known:
            raise Refusal(f"The value of {name} is masked as {MASK}. Give the real one.")
        restored.append(known[name.strip()] if value.strip() == MASK else entry)
    return tuple(restored)


def has_mask(value: object) -> bool:
    return MASK in (text := str(value)) or "[redacted:" in text


def unmask_value(key: str, value: Any, old: JobSpec, mask: Mask) -> Any:
    """An edited value, with the secrets that the same key of the same job already held.

    No other secret is filled in: an edit must not be able to send any of them anywhere.
    """
    if not has_mask(value):
        return value
    if key == "monitor_url":
        value = each_text(value, lambda url: _real_url(url, old.monitor_urls, mask))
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


def _real_url(url: str, known: tuple[str, ...], mask: Mask) -> str:
    for real, shown in zip(known, shown_urls(known), strict=True):
        if url in (mask(shown), mask(without_credentials(real, MASK + fingerprint(real)))):
            return real
    if _STARRED_URL.search(url):
        raise Refusal(f"part of it is masked as {MASK}. Give the real URL.")
    return url


def _secrets_in(text: str, mask: Mask) -> dict[str, str]:
    """Each mark in the masked text, and what it covers."""
    shown = mask(text)
    aligned = re.fullmatch("(.+?)".join(map(re.escape, _REDACTED.split(shown))), text, re.S)
    pairs = zip(_REDACTED.findall(shown), aligned.groups() if aligned else (), strict=False)
    return {mark: secret for mark, secret in pairs if mask(secret) == mark}


def each_text(value: Any, change: Mask) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [each_text(item, change) for item in value]
    if isinstance(value, dict):
        return {key: each_text(item, change) for key, item in value.items()}
    return value
