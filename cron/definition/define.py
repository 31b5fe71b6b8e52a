"""From the fields that any door was given to a consistent job definition. No IO."""

import functools
import os
import re
from collections.abc import Mapping
from typing import Any, Protocol
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct, inspect
from msgspec.structs import replace

from cron.definition.masks import MASK, masked, unmasked
from cron.definition.spec import JobSpec
from cron.definition.template import check_template
from cron.definition.validate import bare, convert, type_of
from cron.schedule import Schedule, display, find_zone, parse_hours, parse_schedule
from cron.support.errors import Refusal
from cron.support.text import is_variable_name, one_line
from cron.support.units import parse_size
from cron.support.urls import is_web_url

_ALIASES = {"args": "arg", "skill": "skills", "monitor_headers": "monitor_header"}
_SHAPES = {
    inspect.BoolType: "switch",
    inspect.LiteralType: "choice",
    inspect.VarTupleType: "list",
    inspect.IntType: "number",
    inspect.FloatType: "number",
}
_VERBATIM = ("prompt", "message", "arg", "monitor_ignore")
_NEED_A_MONITOR = (
    "monitor_css monitor_text monitor_json monitor_feed monitor_ignore monitor_sort monitor_only "
    "monitor_max_bytes settle"
)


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


@functools.cache
def options() -> dict[str, inspect.Field]:
    spec = type_of(JobSpec)
    assert isinstance(spec, inspect.StructType)
    return {field.name: field for field in spec.fields}


def field_name(key: str) -> str:
    name = key.strip().lower().replace("-", "_")
    return _ALIASES.get(name, name)


def flag(name: str) -> str:
    return "--skill" if name == "skills" else "--" + name.replace("_", "-")


@functools.cache
def option_table() -> list[dict[str, Any]]:
    """The options as plain data, from which the CLI makes its flags and the panel its form."""
    table = []
    for name, field in options().items():
        kind = bare(field.type)
        extra = getattr(field.type, "extra_json_schema", {})
        table.append(
            {
                "name": name,
                "flag": flag(name),
                "group": extra["group"],
                "help": extra["description"],
                "metavar": extra["metavar"],
                "shape": _SHAPES.get(type(kind), "text"),
                "choices": getattr(kind, "values", None),
                "default": msgspec.json.decode(msgspec.json.encode(field.default, enc_hook=str)),
            }
        )
    return table


def fields_of(spec: JobSpec) -> dict[str, Any]:
    """The options that differ from their defaults, as JSON values."""
    fields, given = options(), msgspec.to_builtins(spec, enc_hook=str)
    return {name: given[name] for name in given if getattr(spec, name) != fields[name].default}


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
    if not spec.schedule:
        raise Refusal("A schedule is required, such as 'every 30m', '0 9 * * *' or 'in 2h'.")
    _check(spec)
    if old and spec.schedule == old.spec.schedule:
        return Definition(spec, old.schedule, [])
    parsed = parse_schedule(
        spec.schedule, find_zone(spec.tz) if spec.tz else zone, now, allow_past=allow_past
    )
    return Definition(
        replace(spec, schedule=display(parsed.schedule)), parsed.schedule, parsed.warnings
    )


def with_fields(base: JobSpec, given: Mapping[str, Any]) -> JobSpec:
    merged = fields_of(base)
    for key, value in given.items():
        name = field_name(key)
        if name in options() and _is_blank(name, value):
            merged.pop(name, None)
        else:
            merged[name] = _as_typed(name, value)
    spec = convert(merged, JobSpec, flag)
    return replace(
        spec,
        name=" ".join(spec.name.split()),
        prompt=spec.prompt.replace("\r\n", "\n"),
        tz=spec.tz and find_zone(spec.tz).key,
        workdir=spec.workdir and os.path.normpath(os.path.expanduser(spec.workdir)),
        active_hours=spec.active_hours and str(parse_hours(spec.active_hours)),
        env=unmasked(spec.env, base.env, "="),
        monitor_header=unmasked(spec.monitor_header, base.monitor_header, ":"),
        ping_url=base.ping_url if spec.ping_url == masked(base).ping_url else spec.ping_url,
        monitor_url=base.monitor_url
        if spec.monitor_url == masked(base).monitor_url
        else spec.monitor_url,
    )


def _is_blank(name: str, value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or value == [""] or (value == [] and name != "retry_source")


def _as_typed(name: str, value: Any) -> Any:
    """The forms that a flag or a hand-written file may give a field."""
    if name not in options():
        return value
    kind = options()[name].type
    if name == "monitor_max_bytes":
        return parse_size(value)
    if name == "env" and isinstance(value, Mapping):
        return [f"{variable}={text}" for variable, text in value.items()]
    if name in ("deliver", "alert_to") and isinstance(value, list):
        return ",".join(map(str, value))
    if isinstance(bare(kind), inspect.VarTupleType) and name not in _VERBATIM:
        items = [str(item) for item in (value if isinstance(value, list | tuple) else [value])]
        if isinstance(kind, inspect.Metadata) and (kind.extra_json_schema or {}).get("commas"):
            items = [piece.strip() for item in items for piece in item.split(",")]
            items = [item for item in items if item.lower() != "none"]
        items = [item for item in items if item.strip()]
        return items if name == "retry_source" else list(dict.fromkeys(items))
    return value.strip() if isinstance(value, str) and name not in _VERBATIM else value


def _check(spec: JobSpec) -> None:
    for is_wrong, problem in (
        (re.search(r"[\0-\x1f\x7f-\x9f]", spec.name), "A name cannot hold control characters."),
        (
            spec.monitor_script and spec.monitor_url,
            "Give --monitor-script or --monitor-url, not both.",
        ),
        (
            spec.no_agent and spec.has_monitor,
            "A monitor cannot be used with --no-agent. For a free message, use "
            "--message '{name}: {finding}' in its place.",
        ),
        (
            spec.no_agent and not spec.script and spec.message is None,
            "--no-agent needs a --script, whose output is the message.",
        ),
        (spec.monitor_header and not spec.monitor_url, "--monitor-header needs --monitor-url."),
        (
            spec.monitor_feed and spec.monitor_only == "removed",
            "--monitor-feed wakes only for added entries.",
        ),
        (spec.workdir and not os.path.isabs(spec.workdir), "--workdir must be an absolute path."),
        (
            spec.ping_url and MASK in spec.ping_url,
            f"--ping-url is masked as {MASK}. Give the real one.",
        ),
    ):
        if is_wrong:
            raise Refusal(problem)
    for name in _NEED_A_MONITOR.split():
        if getattr(spec, name) and not spec.has_monitor:
            raise Refusal(f"{flag(name)} needs --monitor-url or --monitor-script.")
    for name in ("monitor_url", "ping_url"):
        if (url := getattr(spec, name)) and not is_web_url(url):
            raise Refusal(f"{flag(name)} must be a whole http:// or https:// URL.")
    for variable in (*(entry.partition("=")[0] for entry in spec.env), spec.hook_secret_env or "_"):
        if not is_variable_name(variable):
            raise Refusal(f"'{one_line(variable, 20)}' is not a variable's name, such as MY_TOKEN.")
    if not all(re.fullmatch(r"\s*[\w-]+\s*:[^\r\n]+", h, re.ASCII) for h in spec.monitor_header):
        raise Refusal("Write --monitor-header on one line, as 'Name: value' or 'Name: ${VAR}'.")
    check_template(spec.message or "")
