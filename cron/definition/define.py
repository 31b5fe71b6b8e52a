"""From the fields that any door was given to a consistent job definition. No IO."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Protocol
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cron.definition.consistency import check_consistent, option_warnings
from cron.definition.declare import named
from cron.definition.masks import masked, unmasked
from cron.definition.mutes import parse_mute
from cron.definition.options import extras, field_name, in_order, is_list, options
from cron.definition.spec import JobSpec
from cron.definition.tags import tidy_tags
from cron.definition.validate import convert
from cron.schedule import Schedule, display, find_zone, parse_hours, parse_schedule
from cron.schedule.cadence import tidy_cadence
from cron.sources.kinds import sources_in
from cron.support.errors import Refusal, about_field
from cron.support.units import parse_size

_VERBATIM = (
    "prompt",
    "message",
    "arg",
    "script_arg",
    "monitor_arg",
    "monitor_ignore",
    "monitor_step",
)
_TIDYING: dict[str, Callable[[Any], object]] = {
    "name": lambda name: " ".join(name.split()),
    "prompt": lambda prompt: prompt.replace("\r\n", "\n"),
    "run_on": str.lower,
    "tags": tidy_tags,
    "collect_tag": tidy_tags,
    "tz": lambda tz: find_zone(tz).key,
    "workdir": lambda path: os.path.normpath(os.path.expanduser(path)),
    "heartbeat": tidy_cadence,
    "active_hours": lambda hours: str(parse_hours(hours)),
    "monitor_on": lambda kinds: tuple(dict.fromkeys(map(str.lower, kinds))),
    "mute": lambda mutes: tuple(dict.fromkeys(map(parse_mute, mutes))),
}
# For a list of names and values, what parts them.
_UNMASKING = {"env": "=", "monitor_header": ":", "ping_url": "", "monitor_url": ""}
_BLANK = JobSpec()


class Defined(Protocol):
    """A job, as far as its definition goes."""

    @property
    def spec(self) -> JobSpec: ...

    @property
    def schedule(self) -> Schedule: ...


class Definition(Struct, frozen=True):
    spec: JobSpec
    schedule: Schedule
    warnings: list[str]


def fields_of(spec: JobSpec) -> dict[str, Any]:
    """The options that differ from their defaults, as JSON values."""
    fields = msgspec.to_builtins(spec, enc_hook=str)
    return {
        name: fields[name]
        for name in in_order(fields)
        if getattr(spec, name) != getattr(_BLANK, name)
    }


def edits_between(old: JobSpec, new: JobSpec) -> dict[str, Any]:
    """The fields that an edit must give to turn one into the other."""
    before, after = fields_of(old), fields_of(new)
    cleared = {name: False if before[name] is True else "" for name in before if name not in after}
    changed = {name: value for name, value in after.items() if value != before.get(name)}
    return {n: list(v) if isinstance(v, tuple) else v for n, v in (changed | cleared).items()}


def define(
    given: Mapping[str, Any],
    old: Defined | None,
    zone: ZoneInfo,
    now: float,
    *,
    allow_past: bool = False,
) -> Definition:
    """Fields that are not given stay as in `old`. An empty string or None clears one."""
    spec = with_fields(old.spec if old else _BLANK, given)
    if not spec.schedule and (spec.heartbeat or spec.runs_after):
        spec = replace(spec, schedule="manual")
    if not spec.schedule:
        raise Refusal(
            "A schedule is required, such as 'every 30m', '0 9 * * *' or 'in 2h'.", field="schedule"
        )
    check_consistent(spec)
    if old and spec.schedule == old.spec.schedule:
        return Definition(
            spec, old.schedule, [] if spec == old.spec else option_warnings(spec, old.schedule)
        )
    with about_field("schedule"):
        zone = find_zone(spec.tz) if spec.tz else zone
        parsed = parse_schedule(spec.schedule, zone, now, allow_past=allow_past)
    warnings = parsed.warnings + option_warnings(spec, parsed.schedule)
    return Definition(replace(spec, schedule=display(parsed.schedule)), parsed.schedule, warnings)


def with_fields(base: JobSpec, given: Mapping[str, Any]) -> JobSpec:
    given = {field_name(key): value for key, value in given.items()}
    typed = {}
    for name, value in given.items():
        if name not in options():  # `convert` refuses it.
            typed[name] = value
        elif not _is_blank(name, value):
            typed[name] = _as_typed(name, value)
    checked = convert(typed, JobSpec, named)  # It has the default of each that is blank.
    spec = checked if base is _BLANK else replace(base, **{n: getattr(checked, n) for n in given})
    if base.heartbeat and spec.heartbeat is None and "grace" not in given:
        spec = replace(spec, grace=None)
    for source in sources_in(spec):
        spec = replace(spec, **source.tidied(given))
    tidy = {}
    for name in given:
        if (name in _TIDYING or name in _UNMASKING) and (value := getattr(spec, name)):
            with about_field(name):
                tidy[name] = _TIDYING[name](value) if name in _TIDYING else _real(name, value, base)
    # It is stored, so that the job keeps its items if it stops following them.
    if spec.monitor_follow and spec.has_monitor and not spec.has_items:
        tidy["monitor_items"] = True
    return replace(spec, **tidy)


def _real(name: str, value: Any, base: JobSpec) -> object:
    """A value that comes back masked, as it was shown, stays as it is."""
    stored = getattr(base, name)
    if separator := _UNMASKING[name]:
        return unmasked(value, stored, separator)
    return stored if stored and value == getattr(masked(base), name) else value


def _is_blank(name: str, value: object) -> bool:
    if isinstance(value, str):
        # An empty --monitor-require has a meaning, so a word clears it.
        return value.strip().lower() == "auto" if name == "monitor_require" else not value.strip()
    if value is False and "bare" in extras(name):
        return True
    return value is None or value == [""] or (value == [] and name != "retry_source")


def _as_typed(name: str, value: Any) -> Any:
    """The forms that a flag or a hand-written file may give a field."""
    extra = extras(name)
    if value is True:
        return extra.get("bare", True)
    if name == "monitor_require" and value in ("''", '""'):  # As typed where no shell unquotes it.
        return ""
    if extra.get("metavar") == "PERCENT" and isinstance(value, str):
        return value.strip().removesuffix("%").strip().replace(",", ".")
    if name == "monitor_max_bytes":
        with about_field(name):
            return parse_size(value)
    if isinstance(value, str) and not is_list(name):
        return value if name in _VERBATIM else value.strip()
    if name == "env" and isinstance(value, Mapping):
        return [f"{variable}={text}" for variable, text in value.items()]
    if name in ("deliver", "alert_to") and isinstance(value, list):
        return ",".join(map(str, value))
    if extra.get("repeats") and isinstance(value, list | tuple):
        values = list(dict.fromkeys(filter(None, (str(each).strip() for each in value))))
        return values if len(values) > 1 else next(iter(values), None)
    if is_list(name) and name not in _VERBATIM:
        items = [str(item) for item in (value if isinstance(value, list | tuple) else [value])]
        if extra.get("commas"):
            items = [piece.strip() for item in items for piece in item.split(",")]
            items = [item for item in items if item.lower() != "none"]
        items = [item for item in items if item.strip()]
        return items if name == "retry_source" else list(dict.fromkeys(items))
    return value
