"""A job's fields without their secrets, and the way back."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from cron.define import MASK, fields_of, masked
from cron.errors import Refusal
from cron.setup import Setup
from cron.spec import JobSpec
from gateway.jobfile.tables import Fields

Mask = Callable[[str], str]

_REDACTED = re.compile(r"\[redacted:[^\[\]\s]+\]")
_STARRED_URL = re.compile(r":\*\*\*@|=\*\*\*(?:[&#]|$)")
_FIRST = ("schedule", "prompt")


def shown_name(spec: JobSpec, setup: Setup) -> str:
    return setup.secrets_for(spec).mask(spec.name)


def shown_fields(spec: JobSpec, setup: Setup, names: Mapping[str, str]) -> Fields:
    """What the file says of a job. `names` has each job's name, by id."""
    mask = setup.secrets_for(spec).mask
    # Its default follows the config, so a file without it could mean something else tomorrow.
    fields = fields_of(masked(spec)) | {"deliver": spec.deliver}
    fields.pop("name", None)
    for key in fields.keys() & ("context_from", "collect_from"):
        fields[key] = [names.get(job_id, job_id) for job_id in fields[key]]
    order = sorted(fields, key=lambda key: (*_FIRST, key).index(key))
    return {key: _each_text(fields[key], mask) for key in order}


def revealed(key: str, value: Any, old: JobSpec, mask: Mask) -> Any:
    """An edited value, with the secrets that the same key of the same job already held.

    No other secret is filled in: a file must not be able to send any of them anywhere.
    """
    if key == "monitor_url" and _STARRED_URL.search(str(value)):
        raise Refusal(f"part of it is masked as {MASK}. Give the real URL.")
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

    return _each_text(value, lambda text: _REDACTED.sub(secret, text))


def _secrets_in(text: str, mask: Mask) -> dict[str, str]:
    """Each mark in the masked text, and what it covers."""
    shown = mask(text)
    aligned = re.fullmatch("(.+?)".join(map(re.escape, _REDACTED.split(shown))), text, re.S)
    pairs = zip(_REDACTED.findall(shown), aligned.groups() if aligned else (), strict=False)
    return {mark: secret for mark, secret in pairs if mask(secret) == mark}


def _each_text(value: Any, change: Mask) -> Any:
    if isinstance(value, list | tuple):
        return [_each_text(item, change) for item in value]
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    return change(value) if isinstance(value, str) else value
