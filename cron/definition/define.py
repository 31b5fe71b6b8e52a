"""From the fields that any door was given to a consistent job definition. No IO."""

import os
from collections.abc import Callable, Mapping
from typing import Any, Protocol
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct, inspect
from msgspec.structs import replace

from cron.definition.consistency import check_consistent, option_warnings
from cron.definition.declare import named
from cron.definition.masks import masked, unmasked
from cron.definition.mutes import parse_mute
from cron.definition.options import extras, field_name, options, options_set
from cron.definition.spec import JobSpec
from cron.definition.tags import tidy_tags
from cron.definition.validate import bare, convert
from cron.schedule import Schedule, display, find_zone, parse_hours, parse_schedule
from cron.schedule.cadence import tidy_cadence
from cron.sources.kinds import SOURCES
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
_PLACES = {name: place for place, name in enumerate(options())}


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
    chosen = sorted(options_set(spec), key=_PLACES.__getitem__)
    return dict(msgspec.to_builtins({name: getattr(spec, name) for name in chosen}, enc_hook=str))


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
    spec = with_fields(old.spec if old else JobSpec(), given)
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
    merged = fields_of(base)
    given = {field_name(key): value for key, value in given.items()}
    for name, value in given.items():
        if name in options() and _is_blank(name, value):
            merged.pop(name, None)
        else:
            with about_field(name):
                merged[name] = _as_typed(name, value)
    if base.heartbeat and "heartbeat" not in merged and "grace" not in given:
        merged.pop("grace", None)
    spec = convert(merged, JobSpec, named)
    for source in SOURCES:
        spec = replace(spec, **tidy) if (tidy := source(spec).tidied(given)) else spec

    # It is stored, so that the job keeps its items if it stops following them.
    if spec.monitor_follow and spec.has_monitor and not spec.has_items:
        spec = replace(spec, monitor_items=True)

    def tidied(name: str, tidy: Callable[[Any], object]) -> Any:
        if not (value := getattr(spec, name)):
            return value
        with about_field(name):
            return tidy(value)

    shown = masked(base)
    return replace(
        spec,
        name=" ".join(spec.name.split()),
        prompt=spec.prompt.replace("\r\n", "\n"),
        run_on=spec.run_on and spec.run_on.strip().lower(),
        tags=tidy_tags(spec.tags),
        collect_tag=tidy_tags(spec.collect_tag),
        tz=tidied("tz", lambda tz: find_zone(tz).key),
        workdir=spec.workdir and os.path.normpath(os.path.expanduser(spec.workdir)),
        heartbeat=tidied("heartbeat", tidy_cadence),
        active_hours=tidied("active_hours", lambda hours: str(parse_hours(hours))),
        monitor_on=tuple(dict.fromkeys(kind.lower() for kind in spec.monitor_on)),
        mute=tidied("mute", lambda mutes: tuple(dict.fromkeys(map(parse_mute, mutes)))),
        env=tidied("env", lambda env: unmasked(env, base.env, "=")),
        monitor_header=tidied("monitor_header", lambda h: unmasked(h, base.monitor_header, ":")),
        ping_url=base.ping_url if spec.ping_url == shown.ping_url else spec.ping_url,
        monitor_url=base.monitor_url if spec.monitor_url == shown.monitor_url else spec.monitor_url,
    )


def _is_blank(name: str, value: object) -> bool:
    if isinstance(value, str):
        # An empty --monitor-require has a meaning, so a word clears it.
        return value.strip().lower() == "auto" if name == "monitor_require" else not value.strip()
    if value is False and "bare" in extras(name):
        return True
    return value is None or value == [""] or (value == [] and name != "retry_source")


def _as_typed(name: str, value: Any) -> Any:
    """The forms that a flag or a hand-written file may give a field."""
    if name not in options():
        return value
    kind = options()[name].type
    if value is True:
        return extras(name).get("bare", True)
    if name == "monitor_require" and value in ("''", '""'):  # As typed where no shell unquotes it.
        return ""
    if extras(name).get("metavar") == "PERCENT" and isinstance(value, str):
        return value.strip().removesuffix("%").strip().replace(",", ".")
    if name == "monitor_max_bytes":
        return parse_size(value)
    if name == "env" and isinstance(value, Mapping):
        return [f"{variable}={text}" for variable, text in value.items()]
    if name in ("deliver", "alert_to") and isinstance(value, list):
        return ",".join(map(str, value))
    if extras(name).get("repeats") and isinstance(value, list | tuple):
        values = list(dict.fromkeys(filter(None, (str(each).strip() for each in value))))
        return values if len(values) > 1 else next(iter(values), None)
    if isinstance(bare(kind), inspect.VarTupleType) and name not in _VERBATIM:
        items = [str(item) for item in (value if isinstance(value, list | tuple) else [value])]
        if extras(name).get("commas"):
            items = [piece.strip() for item in items for piece in item.split(",")]
            items = [item for item in items if item.lower() != "none"]
        items = [item for item in items if item.strip()]
        return items if name == "retry_source" else list(dict.fromkeys(items))
    return value.strip() if isinstance(value, str) and name not in _VERBATIM else value
