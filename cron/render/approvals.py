"""What the owner reads about approvals, and about replies that got no answer."""

import json
from collections.abc import Mapping
from datetime import tzinfo
from typing import Any

from cron.records.approval import Approval
from cron.records.job import Job
from cron.records.result import RunResult
from cron.support.text import fenced, local_time


def show_call(tool: str, arguments: Mapping[str, Any]) -> str:
    """A shell command as it is, and anything else as JSON, with nothing that a chat could hide."""
    command = arguments.get("command")
    if tool == "shell" and isinstance(command, str) and _reads_as_it_is(command):
        return command
    text = json.dumps(arguments, ensure_ascii=False, indent=2)
    if not _reads_as_it_is(text):
        text = json.dumps(arguments, indent=2).replace("`", "\\u0060")
    return text


def _reads_as_it_is(text: str) -> bool:
    return text.replace("\n", "").replace("\t", "").isprintable() and "```" not in text


def question(job: Job, approval: Approval, zone: tzinfo) -> str:
    where = f" in {job.spec.workdir}" if approval.tool == "shell" and job.spec.workdir else ""
    return (
        f"Job '{job.name}' asks to use `{approval.tool}`{where}:\n{fenced(approval.shown)}\n"
        f"`wakegate cron approvals approve {approval.id}` lets it, and `deny {approval.id}` does "
        f"not. No answer by {local_time(approval.expires_at, zone)} is a denial."
    )


def too_late(approval: Approval, now: float) -> str:
    state = approval.state_at(now)
    what = {
        "expired": "has expired, which is a denial",
        "withdrawn": "was withdrawn, so its call was not run",
    }.get(state, f"was already {state} by {approval.answered_by}")
    return f"Approval {approval.id} {what}."


def unanswered(job: Job, result: RunResult) -> str:
    cause = result.error or f"It was {result.reason or result.outcome}."
    return f"Job '{job.name}' could not answer your reply. {cause}"
