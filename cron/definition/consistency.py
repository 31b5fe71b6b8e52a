"""Whether a job's options make sense together."""

import os
import re
from collections.abc import Iterator

from cron.definition.declare import Problem, fault, named
from cron.definition.mutes import KINDS
from cron.definition.options import options_set
from cron.definition.spec import SOURCE_OPTIONS, JobSpec, tool_groups
from cron.definition.template import check_template, fields_in
from cron.formats.kinds import format_of, formats_in
from cron.schedule import Manual, Once, Schedule
from cron.sources.kinds import sources_in
from cron.support.credentials import MASK
from cron.support.errors import Refusal, about_field, did_you_mean
from cron.support.notice import Notice, led
from cron.support.text import is_variable_name, one_line
from cron.support.urls import is_web_url

_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f]")
_NEED_A_MONITOR = ("settle", "when", "clear_when", "mute", "once", "locale")


def check_consistent(spec: JobSpec) -> None:
    for field, problem in (
        *_monitor_problems(spec),
        *_item_problems(spec),
        *(problem for format in formats_in(spec) for problem in format.problems()),
        *_trigger_problems(spec),
        *_job_problems(spec),
    ):
        raise Refusal(problem, field=field)
    if spec.message and fields_in(spec.message) and not spec.tells_of_items:
        with about_field("message"):
            check_template(spec.message)


def pool_problem(name: str) -> str | None:
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name):
        return None
    return f"'{one_line(name, 70)}' is not a pool's name. Use up to 63 letters, digits, - and _."


def option_warnings(spec: JobSpec, schedule: Schedule) -> list[str]:
    """Warnings for a job that is valid, but cannot do what it seems to be for."""
    only_records = spec.first_run == "record" or (spec.monitor_items and not spec.when)
    if only_records and spec.has_gate and (spec.repeat == 1 or isinstance(schedule, Once)):
        text = (
            "This job has only one run, and its first look uses it up saving a baseline, so it "
            "can never report. Give it more runs, or record the baseline now with "
            "`wakegate cron run`."
        )
    elif spec.heartbeat and not isinstance(schedule, Manual):
        text = (
            "{--heartbeat} keeps its own time, so this schedule only adds quiet ticks. Use manual."
        )
    elif spec.screen_if and not (spec.has_gate or spec.is_triggered):
        text = (
            "{--if} has nothing to judge, and stops no wake. "
            "Give the job a monitor or a {--script}."
        )
    elif (spec.screen_model or spec.screen_provider) and not spec.screen_if:
        text = (
            "Without {--if} there is no judge, "
            "so {--screen-model} and {--screen-provider} do nothing."
        )
    else:
        return []
    return [Notice(text)]


def _monitor_problems(spec: JobSpec) -> Iterator[Problem]:
    sources = [name for name in SOURCE_OPTIONS if getattr(spec, name)]
    if len(sources) > 1:
        yield fault(sources[1], "Give {} or {}, not both.", named(sources[0]), named(sources[1]))
    if spec.no_agent and sources:
        fix = Notice("For a free message, use {--message} '{{name}}: {{finding}}' in its place.")
        yield fault("no_agent", "A monitor cannot be used with {--no-agent}. {}", fix)
    format = format_of(spec)
    for source in sources_in(spec):
        yield from source.problems(format)
    for name in () if sources else options_set(spec):
        if name.startswith("monitor_") or name in _NEED_A_MONITOR:
            yield fault(
                name,
                "{} needs {--monitor-url} or {--monitor-script}, or another source.",
                named(name),
            )


def _trigger_problems(spec: JobSpec) -> Iterator[Problem]:
    if spec.grace and not spec.heartbeat:
        yield fault("grace", "{--grace} needs {--heartbeat}.")
    if spec.heartbeat and (spec.has_monitor or spec.is_digest):
        other = "a monitor" if spec.has_monitor else named("collect_from")
        yield fault("heartbeat", "{--heartbeat} cannot be used with {}. Make them two jobs.", other)


def _item_problems(spec: JobSpec) -> Iterator[Problem]:
    for name in ("monitor_id", "monitor_field", "monitor_watch", "monitor_on", "mute"):
        if not getattr(spec, name):
            continue
        is_met = spec.tracks_items if name in ("monitor_on", "mute") else spec.has_items
        if not (is_met or spec.monitor_tail):
            yield fault(name, "{} needs {--monitor-items}.", named(name))
    if spec.monitor_follow_max and not spec.monitor_follow:
        yield fault("monitor_follow_max", "{--monitor-follow-max} needs {--monitor-follow}.")
    if spec.clear_when and not spec.when:
        yield fault("clear_when", "{--clear-when} needs {--when}.")
    if spec.once and not spec.tracks_items:
        yield fault(
            "once",
            "{--once} needs {--monitor-items} or {--when}, and cannot go with a log's lines.",
        )
    if spec.when_for and not (spec.script or (spec.when and spec.tracks_items)):
        yield fault(
            "when_for",
            "{--for} needs a {--when} on items or a page, or a {--script} that gives a key.",
        )
    if spec.monitor_on and spec.monitor_only:
        yield fault("monitor_on", "{--monitor-on} takes the place of {--monitor-only}. Keep one.")
    for kind in spec.monitor_on:
        if kind not in KINDS:
            problem = Notice(
                "{--monitor-on} takes added, changed and removed, not '{}'.", one_line(kind, 40)
            )
            yield "monitor_on", problem + did_you_mean(kind, KINDS)


def _job_problems(spec: JobSpec) -> Iterator[Problem]:
    if _CONTROL.search(spec.name):
        yield "name", "A name cannot hold control characters."
    has_own_news = spec.script or spec.heartbeat or spec.runs_after
    if spec.no_agent and not has_own_news and spec.message is None:
        yield fault("script", "{--no-agent} needs a {--script}, whose output is the message.")
    if spec.script_arg and not spec.script:
        yield fault("script_arg", "{--script-arg} needs {--script}.")
    for name in tool_groups(spec.approve) if spec.approve else ():
        if name not in tool_groups(spec.tools):
            fix = Notice("Add it to {--tools}, or take it out of {--approve}.")
            yield fault(
                "approve",
                "{--approve} names '{}', which the job lacks. {}",
                one_line(name, 60),
                fix,
            )
    if spec.run_on and (problem := pool_problem(spec.run_on)):
        yield "run_on", led(named("run_on"), problem)
    if spec.run_on and not (spec.script or spec.has_monitor):
        yield fault("run_on", "{--run-on} needs a monitor or a {--script}: only the reading moves.")
    if spec.workdir and not os.path.isabs(spec.workdir):
        yield fault("workdir", "{--workdir} must be an absolute path.")
    if spec.ping_url and MASK in spec.ping_url:
        yield fault("ping_url", "{--ping-url} is masked as {}. Give the real one.", MASK)
    if spec.ping_url and not is_web_url(spec.ping_url):
        yield fault("ping_url", "{--ping-url} must be a whole http:// or https:// URL.")
    variables = [("env", entry.partition("=")[0]) for entry in spec.env]
    variables += [("hook_secret_env", spec.hook_secret_env)] if spec.hook_secret_env else []
    for name, variable in variables:
        if not is_variable_name(variable):
            yield name, f"'{one_line(variable, 20)}' is not a variable's name, such as MY_TOKEN."
