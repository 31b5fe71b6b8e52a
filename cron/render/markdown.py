"""A run's markdown file. It is written from the ledger, and nothing reads it back as data."""

import re
from collections.abc import Iterator
from datetime import tzinfo

from cron.records.job import Job
from cron.records.run import Detail, Run
from cron.support.text import fenced, local_time
from cron.support.units import dollars

# Readers find sections by a line's start, inside code fences too, so quoted ones are escaped.
_HEADING = re.compile(
    r"#[ \t]*(?i:Response|Prompt|Error|Script Output|Cron Job|Tool Calls|Gates|Notices)"
)
_POSING = re.compile(rf"^(?= {{0,3}}#*{_HEADING.pattern})", re.M)
_LINE_BREAKS = ("\r\n", *"\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")


def render(job: Job, run: Run, detail: Detail, zone: tzinfo) -> str:
    header = "  \n".join(f"**{label}:** {value}" for label, value in _header(job, run, zone))
    sections = (
        f"\n## {heading}\n\n{_quoted(body)}\n" for heading, body in _sections(run, detail) if body
    )
    return f"# Cron Job: {job.name}\n\n{header}\n{''.join(sections)}"


def _quoted(text: str) -> str:
    for mark in _LINE_BREAKS:
        text = text.replace(mark, "\n")
    return _POSING.sub(r"\\", text) if _HEADING.search(text) else text  # The search is quicker.


def _header(job: Job, run: Run, zone: tzinfo) -> Iterator[tuple[str, str]]:
    yield "Job ID", job.id
    yield "Run Time", local_time(run.started_at, zone)
    yield "Schedule", job.spec.schedule
    yield "Status", (run.outcome or "running") + (f" ({run.reason})" if run.reason else "")
    yield "Duration", f"{max((run.finished_at or 0) - run.started_at, 0):.2f}s"
    if run.worker:
        yield "Ran On", run.worker
    if run.parts > 1:
        yield "Part", f"{run.part} of {run.parts}"
    spend = run.spend
    if spend.calls:
        yield "Model", spend.model or "unknown"
        yield "Tokens", f"{spend.input_tokens:,} in, {spend.output_tokens:,} out"
        yield "Cost", dollars(spend.cost_usd)
    if spend.provider:
        yield "Provider", spend.provider
    yield "Run ID", f"{run.id} ({run.trigger})"


def _sections(run: Run, detail: Detail) -> Iterator[tuple[str, str | None]]:
    yield "Gates", "\n".join(f"- {step.gate}: {step.verdict}; {step.detail}" for step in run.gates)
    yield "Warnings", "\n".join(f"- {warning}" for warning in run.warnings)
    yield "Run Context", run.context and fenced(run.context)
    yield "Collected", detail.collected and fenced(detail.collected)
    diff = detail.monitor_diff
    if diff and diff not in (detail.prompt or "") and diff not in (run.message or ""):
        yield "Monitor Change", fenced(diff, "diff")
    yield "Monitor Output", detail.monitor_output and fenced(detail.monitor_output)
    yield "Script Output", detail.script_output and fenced(detail.script_output)
    yield "Judge's Prompt", detail.screen_prompt and fenced(detail.screen_prompt)
    yield "Verdicts", detail.screened and fenced(detail.screened)
    yield "Findings", detail.findings and fenced(detail.findings)
    yield "Unread", detail.unread and fenced(detail.unread)
    yield "Prompt", detail.prompt and fenced(detail.prompt)
    calls = (
        f"{' '.join(call.name.split())}{' (error)' if call.is_error else ''}\n"
        f"{fenced(call.arguments)}\n{fenced(call.result)}"
        for call in detail.tool_calls
    )
    yield "Tool Calls", "\n\n".join(f"{number}. {call}" for number, call in enumerate(calls, 1))
    yield "Response", run.message if run.outcome == "ok" else detail.response
    yield "Error", run.error and fenced(run.error)
    yield "Notices", "\n\n".join(fenced(notice.text) for notice in run.notices)
