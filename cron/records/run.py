"""One run, as the ledger records it."""

import itertools
import random
import time
from collections.abc import Callable
from enum import StrEnum, auto
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from cron.records.call import Role, Share
from cron.records.conversation import ToolCall
from cron.records.picture import Pictures
from cron.records.reasons import Reason, Verdict
from cron.support.notice import Code, code_of

Trigger = Literal[
    "schedule",
    "manual",
    "catch_up",
    "retry",
    "webhook",
    "file",
    "source",
    "reply",
    "after",
    "heartbeat",
]
Outcome = Literal[
    "ok", "silent", "no_change", "held", "failed", "skipped", "cancelled", "interrupted"
]
MailKind = Literal["report", "alert", "recovery", "approval", "answer"]
Gate = Literal[
    "heartbeat", "collect", "monitor", "script", "hold", "screen", "budget", "model", "reply"
]

_serial = itertools.count(random.getrandbits(20))


class RunState(StrEnum):
    """A run only moves down this list."""

    CHECKING = auto()
    WAKING = auto()
    # For a person. It has its outcome, so it is not the job's live run.
    WAITING = auto()
    FINISHED = auto()


class Step(Struct, frozen=True, omit_defaults=True):
    """`detail` is for people. Code goes by `reason`: that of a hold, or of a first look."""

    gate: Gate
    verdict: Verdict
    detail: str
    reason: Reason | None = None


class Announcement(Struct, frozen=True):
    """Something the user was told beside the report: an alert, a reminder or a recovery."""

    kind: MailKind
    text: str


class Spend(Struct, frozen=True, omit_defaults=True):
    """`unmetered_calls` gave no usage, as after a timeout; `unpriced_calls` gave no price."""

    provider: str | None = None
    model: str | None = None
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    known_usd: float = 0.0
    unmetered_calls: int = 0
    unpriced_calls: int = 0
    # A hosted model that answered with no price, and its provider.
    needs_price: tuple[str, str] | None = None
    had_side_effects: bool = False
    # How much of the above went to each role but the wake, which has the rest.
    shares: dict[Role, Share] = {}

    @property
    def total(self) -> Share:
        unknown = self.unmetered_calls + self.unpriced_calls
        return Share(self.calls, self.input_tokens, self.output_tokens, self.known_usd, unknown)

    @property
    def past_screen(self) -> Share:
        """What the job's own model came to, without the judge."""
        return self.total - self.shares.get(Role.SCREEN, Share())

    @property
    def cost_usd(self) -> float | None:
        is_unknown = self.unpriced_calls or (self.unmetered_calls and not self.known_usd)
        return None if is_unknown else self.known_usd

    @property
    def may_have_cost(self) -> bool:
        wake = self.past_screen
        return bool(wake.unknown_calls or wake.input_tokens or wake.output_tokens)


class Run(Struct, frozen=True, omit_defaults=True):
    id: str
    job_id: str
    trigger: Trigger
    started_at: float
    scheduled_for: float | None = None
    finished_at: float | None = None
    outcome: Outcome | None = None
    reason: Reason | None = None
    message: str | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()
    # The code of each warning that has one, by its place.
    codes: dict[int, Code] = {}
    gates: tuple[Step, ...] = ()
    notices: tuple[Announcement, ...] = ()
    spend: Spend = Spend()
    missed_slots: int = 0
    context: str | None = None
    force: bool = False
    urgent: bool = False
    # The gates said wake, so the job's findings are this run's to deliver.
    woke: bool = False
    # The output file's name, in the job's output folder.
    file: str | None = None
    # Which part of how many its wake was shown, and the characters that --max-parts left out.
    part: int = 1
    parts: int = 1
    unread: int = 0
    # The approval that it asked for, until that is decided, and the one that it carries on from.
    awaits: int | None = None
    resumes: int | None = None
    # With the trigger `reply`: the follow-up in hand, and the run whose report that was about.
    follow_up: int | None = None
    answers: str | None = None
    # With --run-on: the pool and the worker that last read for it, as `lab/pi`.
    worker: str | None = None
    # Those of the findings that it woke for.
    pictures: Pictures = ()
    # Its owner asked for less like its report.
    is_unwanted: bool = False

    @property
    def state(self) -> RunState:
        if self.outcome:
            return RunState.WAITING if self.awaits else RunState.FINISHED
        return RunState.WAKING if self.woke else RunState.CHECKING

    @property
    def is_action(self) -> bool:
        """Something that the owner did, which is filed among the runs but is no tick."""
        return self.reason in (Reason.DROPPED, Reason.ACTION)

    @property
    def is_quiet(self) -> bool:
        is_idle = self.outcome in ("silent", "no_change", "skipped")
        return (is_idle or self.reason is Reason.SETTLING) and not (self.notices or self.unread)

    def with_trace(
        self, steps: tuple[Step, ...], warnings: tuple[str, ...], mask: Callable[[str], str] = str
    ) -> Self:
        new = {mask(str(warning)): code_of(warning) for warning in warnings}
        texts = tuple(dict.fromkeys([*self.warnings, *new]))
        codes = self.codes | {texts.index(text): code for text, code in new.items() if code}
        return replace(self, gates=self.gates + steps, warnings=texts, codes=codes)

    def warnings_of(self, code: Code) -> list[str]:
        return [self.warnings[place] for place, each in self.codes.items() if each is code]


class Detail(Struct, frozen=True, omit_defaults=True):
    """A run's long texts. Lists of runs leave them out."""

    collected: str | None = None
    monitor_diff: str | None = None
    monitor_output: str | None = None
    script_output: str | None = None
    prompt: str | None = None
    response: str | None = None
    tool_calls: list[ToolCall] = []
    # The whole of the findings that no model read to the end: past --max-parts, or dropped.
    unread: str | None = None
    # In full, the held findings of which the run's message is a short form.
    findings: str | None = None
    # What the judge was last asked, and its verdicts with their reasons.
    screen_prompt: str | None = None
    screened: str | None = None

    @property
    def size(self) -> int:
        if self == _NO_DETAIL:
            return 0
        calls = sum(len(call.arguments) + len(call.result) for call in self.tool_calls)
        return calls + sum(len(text) for text in astuple(self) if isinstance(text, str))

    def updated(self, newer: "Detail") -> Self:
        if newer == _NO_DETAIL:
            return self
        given = asdict(newer)
        return replace(self, **{name: value for name, value in given.items() if value})


_NO_DETAIL = Detail()


class Trace(Struct, frozen=True):
    """What a step has to add to its run's record."""

    steps: tuple[Step, ...] = ()
    warnings: tuple[str, ...] = ()
    detail: Detail = Detail()

    def __add__(self, later: "Trace") -> "Trace":
        detail = self.detail.updated(later.detail)
        return Trace(self.steps + later.steps, self.warnings + later.warnings, detail)


def new_run_id(now: float) -> str:
    """Ordered by time, so that files sort and the ledger's index grows at its end."""
    return f"{int(now * 1000):011x}{next(_serial) % 2**20:05x}"


def new_run(job_id: str, trigger: Trigger, now: float, slot: float | None = None) -> Run:
    run_id = new_run_id(now)
    file = f"{time.strftime('%Y-%m-%d_%H-%M-%S', time.gmtime(now))}_{run_id}.md"
    return Run(run_id, job_id, trigger, now, slot, file=file)
