"""The shapes that several replies share. They are public: add fields, and never rename one.

A route's own reply is declared beside it. OpenAPI and the manual are made from both.
"""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from cron.records.incident import Stage
from cron.records.job import State
from cron.records.reasons import Reason
from cron.records.run import Announcement, MailKind, Outcome, RunState, Step, Trigger

Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
# A job's options, which `JobSpec` declares, and its `JobStatus`.
JobJson = Annotated[dict[str, Any], Meta(extra_json_schema={"$ref": "#/components/schemas/Job"})]


class Ok(TypedDict):
    ok: bool


class Done(Ok):
    warnings: list[str]


class OfJob(TypedDict):
    job_id: str


class Named(OfJob):
    name: str


class JobDone(Done):
    job: JobJson


class ScheduleJson(TypedDict):
    kind: Literal["interval", "cron", "once", "manual"]
    expression: str
    seconds: NotRequired[float]
    run_at: NotRequired[Time | None]


class Repeat(TypedDict):
    times: int | None
    completed: int


class ItemStatus(TypedDict):
    count: int
    keyed_by: str


class RepairStatus(TypedDict):
    id: str
    state: Literal["offered", "applied"]
    # Each option's `old → new`, one to a line.
    changes: str
    evidence: str
    options: dict[str, Any]
    at: Time | None


class HeartbeatJson(TypedDict):
    state: str
    expects: str
    last_ping_at: Time | None
    late_at: Time | None


class AnsweredBy(TypedDict):
    provider: str
    model: str | None


class JobStatus(TypedDict):
    id: str
    schedule: ScheduleJson
    schedule_display: str
    timezone: str
    repeat: Repeat
    enabled: bool
    state: State
    paused: bool
    paused_at: Time | None
    paused_reason: str | None
    paused_until: Time | None
    created_at: Time
    next_run_at: Time | None
    last_run_at: Time | None
    last_status: Literal["ok", "error"] | None
    last_outcome: Outcome | None
    last_error: str | None
    last_delivery_error: str | None
    held: int
    held_reason: Reason | None
    held_until: Time | None
    item_status: ItemStatus | None
    # What its monitor cannot tell, each with the cure.
    doubts: list[str]
    repair_status: RepairStatus | None
    reports: int
    heartbeat_status: HeartbeatJson | None
    waiting_runs: int
    snoozed_until: Time | None
    approval_id: int | None
    live_run_id: str | None
    needs_attention: bool
    recent: list[str]
    answered_by: AnsweredBy | None


class FindingJson(TypedDict):
    id: int
    kind: str
    state: str
    size: int
    read: int
    at: Time
    age: float
    times: int
    urgent: bool
    reason: Reason | None
    why: str
    until: Time | None
    text: str


class Delivery(TypedDict):
    channel: str
    state: str
    attempts: int
    error: str | None


class Row(OfJob):
    job_name: str | None
    timezone: str


class Usage(TypedDict):
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class RunJson(Row, Usage):
    id: str
    trigger: Trigger
    scheduled_for: Time | None
    started_at: Time
    finished_at: Time | None
    state: RunState
    outcome: Outcome | None
    reason: Reason | None
    message: str | None
    error: str | None
    warnings: tuple[str, ...]
    gates: tuple[Step, ...]
    notices: tuple[Announcement, ...]
    missed_slots: int
    part: int
    parts: int
    unread: int
    worker: str | None
    provider: str | None
    model: str | None
    output_file: str | None
    deliveries: list[Delivery]


class IncidentJson(Row):
    id: int
    state: Literal["open", "acknowledged", "closed"]
    stage: Stage
    summary: str
    count: int
    opened_at: Time
    last_seen_at: Time
    alerted_at: Time | None
    acknowledged_at: Time | None
    closed_at: Time | None


class MailJson(Row, Delivery):
    id: int
    kind: MailKind
    run_id: str | None
    part: int
    parts: int
    queued_at: Time
    next_attempt_at: Time | None
    preview: str


class Imported(TypedDict):
    jobs: list[JobJson]
    added: dict[str, list[str]]
    dry_run: bool
    warnings: list[str]
