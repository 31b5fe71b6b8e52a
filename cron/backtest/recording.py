"""What a backtest replays: a monitor's stored observations, or a job's runs in the ledger."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Self

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.formats.bundle import documents
from cron.monitor.lists import as_shown
from cron.monitor.rules import Rules
from cron.records.look import Followed
from cron.records.memory import MAX_OBSERVATIONS, MonitorState, Observation
from cron.records.reasons import Reason, Verdict
from cron.records.run import Run
from cron.support.memory.archive import Archive
from cron.support.memory.compression import decompress
from cron.support.text import clip
from cron.support.units import MIB

if TYPE_CHECKING:  # A worker loads this file, and has no use for the store.
    from cron.store import Tx

LONGEST_SAMPLE = 2000
_SEARCHED_LOOKS, _SEARCHED_BYTES = 120, 12 * MIB
_RUNS_AT_ONCE = 50
_MOST_PAGES = 20_000_000  # characters
_SOURCE_GATES = ("collect", "monitor", "script")


class Recording(Struct, frozen=True):
    """A monitor's history, oldest first. Bodies stay compressed until a gate reads them."""

    observations: list[Observation]
    deflated: Archive
    # By link, the pages that its items still have.
    pages: Mapping[str, Followed] = {}

    @classmethod
    def read(cls, tx: "Tx", job_id: str) -> Self:
        history, stored = tx.snapshots.history(job_id), tx.snapshots.archive(job_id)
        pages = {p.link: Followed(p.text) for p in tx.items.pages(job_id, _MOST_PAGES)}
        return cls([seen for seen in history if seen.snapshot.digest in stored], stored, pages)

    def raw(self, seen: Observation) -> bytes:
        return self.deflated.raw(seen.snapshot.digest)

    def newest(self, max_bytes: int, at_least: int) -> Self:
        """The newest observations that inflate to `max_bytes`. An unchanged one is free."""
        total, later = 0, None
        for count, seen in enumerate(reversed(self.observations)):
            if seen.snapshot.digest != later:
                total, later = total + len(self.raw(seen)), seen.snapshot.digest
                if total > max_bytes and count >= at_least:
                    return replace(self, observations=self.observations[-count:])
        return self

    def recent(self) -> Self:
        """As much of it as a search for better options reads."""
        newest = self.newest(_SEARCHED_BYTES, at_least=3)
        return replace(newest, observations=newest.observations[-_SEARCHED_LOOKS:])

    def looks(self) -> list[list[Document]]:
        distinct = {seen.snapshot.digest: seen for seen in self.observations}
        looks = {
            digest: documents(self.raw(seen), seen.snapshot.content_type, seen.snapshot.url)
            for digest, seen in distinct.items()
        }
        return [looks[seen.snapshot.digest] for seen in self.observations]


def as_compared(spec: JobSpec, seen: Observation, deflated: bytes, limit: int) -> str:
    """The start and end of what the job's filters keep of an observation. Runs in a worker."""
    look = documents(decompress(deflated), seen.snapshot.content_type)
    return clip(as_shown(Rules(spec), look, MonitorState()).strip(), limit)


class PastRun(Struct, frozen=True):
    """What a run's gates found. `sample` stands for the whole text."""

    at: float
    is_open: bool
    force: bool
    sample: str


def runs_newest_first(tx: "Tx", job_id: str) -> Iterator[Run]:
    before = None
    while page := tx.runs.newest(job_id, _RUNS_AT_ONCE, before):
        yield from page
        before = page[-1].id


def past_runs(tx: "Tx", job_id: str) -> list[PastRun]:
    """The newest runs whose gates gave a verdict, oldest first."""
    found: list[PastRun] = []
    for run in runs_newest_first(tx, job_id):
        verdicts = {step.verdict for step in run.gates if step.gate in _SOURCE_GATES}
        has_verdict = run.woke or run.outcome in ("silent", "no_change", "held")
        if run.trigger == "retry" or Verdict.ERROR in verdicts or not has_verdict:
            continue
        is_open, text = Verdict.CLOSED not in verdicts and run.reason is not Reason.FIRST_RUN, ""
        if is_open:
            detail = tx.runs.detail(run.id)
            text = detail.script_output or detail.collected or run.context or ""
        sample = clip(text, LONGEST_SAMPLE)
        found.append(PastRun(run.started_at, is_open, run.force or run.urgent, sample))
        if len(found) == MAX_OBSERVATIONS:
            break
    return found[::-1]
