"""Replacing a job's format options, to try another way of reading its source."""

from typing import Any

from cron.definition import spec as definition
from cron.definition.define import with_fields
from cron.definition.spec import JobSpec

# They choose a format, and with it what is an item.
FORMAT_OPTIONS = tuple(name for name in definition.FORMAT_OPTIONS if name != "monitor_exclude")
# They name that format's fields, or its kinds of change.
ITEM_OPTIONS = (
    *("monitor_items", "monitor_id", "monitor_watch", "monitor_on", "monitor_only"),
    *("when", "clear_when", "mute"),
)


def read_as(spec: JobSpec, options: dict[str, Any]) -> JobSpec:
    """The job with this format in place of its own, and nothing that depended on the old one."""
    cleared = dict.fromkeys((*FORMAT_OPTIONS, *ITEM_OPTIONS))
    if options.keys() & {*FORMAT_OPTIONS} - {"monitor_css", "monitor_text", "monitor_field"}:
        cleared["monitor_exclude"] = None  # which only HTML has
    return with_fields(spec, cleared | options)
