"""The protocols that a run is written against. The gateway supplies the agent and the post."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from cron.definition.settings import BrowserSettings, SearchSettings
from cron.definition.spec import JobSpec
from cron.records.approval import Thread
from cron.records.call import Role
from cron.records.conversation import (
    Identity,
    Prompt,
    Reply,
    SavedConversation,
    Section,
    ToolCall,
    Usage,
)
from cron.records.finding import Findings, Part
from cron.records.item import ItemQuery
from cron.records.job import Job
from cron.records.judgement import Judgement, Screening
from cron.records.look import Look, Page, Past, Report, Sighting
from cron.records.memory import Break, Position, Snapshot
from cron.records.picture import Pictures
from cron.records.progress import Act
from cron.records.result import RunResult
from cron.records.run import Run
from cron.records.task import Answer, Task
from cron.support.cancel import CancelEvent
from cron.support.http.client import BodyReader
from cron.support.memory.spool import Spool
from cron.support.places import Places
from cron.support.secrets import Secrets


class Meter(Protocol):
    """One run's account. Every request is `reserve`, then `settle`, `refund` or neither.

    Neither means that the usage is unknown, as after a timeout: the reservation stands.
    """

    async def reserve(self, who: Identity, worst_usd: float | None) -> None:
        """Raises OverBudget, Paused or Stopped. None is a model with no known price."""

    async def settle(self, usage: Usage) -> None: ...

    async def refund(self, *, sent: bool) -> None:
        """The request certainly cost nothing: an error status, or (not `sent`) no connection."""

    async def note_side_effect(self) -> None:
        """Call before anything that is unsafe to repeat, and that no journal keeps."""

    def note_tool_call(self, call: ToolCall) -> None: ...

    def warn(self, text: str) -> None: ...


class Notepad(Protocol):
    """One job's notes. `set` raises Refusal past a size limit."""

    async def all(self) -> dict[str, str]: ...

    async def set(self, key: str, value: str) -> None: ...

    async def delete(self, key: str) -> bool: ...


class Journal(Protocol):
    """Keeps a wake's conversation."""

    async def save_progress(self, conversation: SavedConversation, *, is_done: bool) -> None:
        """Commits it before and after a call that no retry may repeat. Raises Stopped."""

    def note_end(self, conversation: SavedConversation) -> None: ...


@dataclass(frozen=True)
class Wake:
    """`env` is what the job's scripts get. Timeouts and cancels arrive as anyio cancellation.

    The model that had the conversation `resume` carries it on. Any other starts from `prompt`.
    """

    spec: JobSpec
    prompt: Prompt
    env: Mapping[str, str]
    secrets: Secrets
    meter: Meter
    notepad: Notepad
    journal: Journal | None = None
    resume: SavedConversation | None = None


class Agent(Protocol):
    def identify(self, spec: JobSpec) -> Identity:
        """Who is asked first. Never raises; the provider is RELAY when no model would be."""

    async def check(self, spec: JobSpec) -> list[str]:
        """Warnings about the job's provider, key, price, tools and skills. Raises Refusal."""

    async def briefing(self, spec: JobSpec) -> list[Section]:
        """The job's skills and its workdir's AGENTS.md. Raises AgentError."""

    async def price(self, spec: JobSpec, input_tokens: int, output_tokens: int) -> float | None:
        """Dollars for one such call, if known."""

    async def answer(self, wake: Wake) -> Reply:
        """Raises AgentError, OverBudget or NeedsApproval."""


class Clock(Protocol):
    def now(self) -> float:
        """Seconds since the epoch. May jump either way."""

    def monotonic(self) -> float: ...

    async def sleep(self, seconds: float) -> None: ...


class Post(Protocol):
    def channels(self, spec: JobSpec, *, for_alert: bool) -> list[str]: ...

    def with_source(self, channel: str, report: str, spec: JobSpec) -> str:
        """The report with its job's name and link, where the channel would show neither."""

    def split(self, channel: str, message: str, rest_at: str | None) -> list[str]:
        """The message in parts that the channel takes. Never raises."""


class Pools(Protocol):
    async def perform(
        self, task: Task, given: Spool | None, is_repeatable: bool, note: Callable[[str], object]
    ) -> Answer:
        """Has a worker of the job's pool do it, and tells `note` which. `given` is for a script.

        Cancelling the call ends it there. Raises PoolDown, WorkerLost or SourceError.
        """


# Fetches a URL, up to a size, if the config allows every address on the way. Raises Refusal.
PublicFetch = Callable[[str, int, BodyReader], Awaitable[Page]]


@dataclass(frozen=True)
class SourceRequest:
    """What a source is given for one look. `env` is what the job's scripts get.

    `seen` is the last look, if the source may answer that nothing has changed since. The source
    holds one of `places.script` while it works, or a turn of `places.hosts` while it waits on a
    host, and brings a body into memory with `bodies.admit`.
    What it gives must be no older than the time `due`.
    """

    spec: JobSpec
    home: Path
    env: Mapping[str, str]
    secrets: Secrets
    cancel: CancelEvent
    clock: Clock
    places: Places
    due: float
    force: bool = False
    seen: Snapshot | None = None
    position: Position | None = None
    fetch_public: PublicFetch | None = None
    job_id: str = ""
    # The job has never had a look.
    is_first: bool = False
    browser: BrowserSettings = field(default_factory=BrowserSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    # False for a page that a link led to, which gets the steps' session alone.
    takes_steps: bool = True
    # A redirect to another site raises LeftSite.
    stays_on_site: bool = False
    # For a rendered page: a PNG of this element, or with "" of all of it, in place of its HTML.
    picture: str | None = None


class Ledger(Protocol):
    """One run's view of what is stored. Steps read through it, and only it writes."""

    @property
    def job(self) -> Job:
        """As of the last commit."""

    @property
    def run(self) -> Run: ...

    @property
    def notepad(self) -> Notepad: ...

    async def past(self, *, with_bodies: bool) -> Past:
        """What the job's monitor has seen, and its findings that a later change may alter."""

    async def item_digests(self) -> list[int]:
        """Of the job's items that were in its source at the last look."""

    async def item_rows(self, query: ItemQuery | None) -> list[bytes]:
        """Packed, for a worker to decode. With no query, all of them."""

    async def kept_looks(
        self, since: float
    ) -> tuple[list[tuple[float, Snapshot]], Mapping[str, bytes]]:
        """The monitor's stored looks from that time on, each after its time, and their bodies."""

    async def keep_look(self, broken: Break, sighting: Sighting | None) -> None:
        """Commits what is known of a break, with a look that is to be read once it is mended."""

    async def new_reports(self) -> tuple[list[Report], dict[str, int]]:
        """What --collect-from has not yet seen, oldest first, and the cursors that follow it."""

    async def last_reports(self) -> list[Report]:
        """What --continuity and --context-from ask for."""

    async def quoted_jobs(self) -> list[Job]:
        """The other jobs whose reports reach this one."""

    async def record_look(self, look: Look) -> Part | None:
        """Commits the gates' verdict. Returns what to wake for, or None if the run has ended."""

    @property
    def paused_wake(self) -> SavedConversation | None:
        """After `record_look`: the conversation about this part that is to go on."""

    @property
    def acts(self) -> tuple[Act, ...]:
        """After `record_look` or `thread`: what earlier attempts at this wake have done."""

    async def thread(self) -> Thread:
        """What a run with the trigger `reply` is to answer. Raises Stopped."""

    async def save_progress(self, conversation: SavedConversation, *, is_done: bool) -> None:
        """As `Journal.save_progress`."""

    async def pictures(self, findings: Findings) -> Pictures:
        """The newest of theirs, with the bytes."""

    async def unscreened(self) -> Findings:
        """The findings that are ready for a wake and have not met the judge, with their texts."""

    async def judgements(self, keys: list[str]) -> dict[str, Judgement]:
        """The verdicts that the job already has on these pieces."""

    async def lately_passed(self, most: int) -> list[Judgement]:
        """The newest first."""

    async def record_judgements(self, judgements: list[Judgement]) -> None:
        """Commits one reply's verdicts, so that they are never bought again."""

    async def record_screening(self, screened: Screening) -> Part | None:
        """Commits what the judge left. Returns what to wake for, or None if that is nothing."""

    def meter(self, role: Role, prompt: Prompt) -> Meter:
        """The account for the calls that answer this prompt."""

    async def finish(self, result: RunResult) -> Run:
        """Commits the run's end: what it releases, its incidents and its mail."""
