"""Replacing the options that read a job's source, and writing options as flags."""

from collections.abc import Iterator
from typing import Any

from cron.definition import spec as definition
from cron.definition.declare import flag
from cron.definition.define import with_fields
from cron.definition.options import extras, options
from cron.definition.spec import JobSpec

Options = dict[str, Any]

# They choose a format, and with it what is an item.
FORMAT_OPTIONS = tuple(name for name in definition.FORMAT_OPTIONS if name != "monitor_exclude")
# They name that format's fields, or its kinds of change.
ITEM_OPTIONS = (
    *("monitor_items", "monitor_id", "monitor_watch", "monitor_on", "monitor_only"),
    *("when", "clear_when", "when_for", "once", "mute"),
)


def read_as(spec: JobSpec, options: Options) -> JobSpec:
    """The job with this format in place of its own, and nothing that depended on the old one."""
    cleared = dict.fromkeys((*FORMAT_OPTIONS, *ITEM_OPTIONS))
    if options.keys() & {*FORMAT_OPTIONS} - {"monitor_css", "monitor_text", "monitor_field"}:
        cleared["monitor_exclude"] = None  # which only HTML has
    if spec.when_for and spec.script:  # whose key it may be for
        del cleared["when_for"]
    return with_fields(spec, cleared | options)


def as_flags(fields: Options) -> list[str]:
    """The words that make `cron edit` set these fields."""
    return [word for name, value in fields.items() for word in _words(name, value)]


def _words(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool):
        yield flag(name if value else f"no_{name}")
        return
    if value is not None and name in options() and value == extras(name).get("bare"):
        yield flag(name)
        return
    values = [str(each) for each in value] if isinstance(value, list) else [str(value or "")]
    if name in ("monitor_id", "monitor_on", "monitor_watch"):
        values = [",".join(values)]
    for item in values or [""]:
        # On its own, a value that starts with a dash would be read as a flag.
        yield from [f"{flag(name)}={item}"] if item.startswith("-") else [flag(name), item]
