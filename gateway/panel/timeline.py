"""A job's ledger as people read it: the runs that matter, and the quiet stretches between."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct, field

from cron.records.run import Run
from cron.store import Tx
from cron.store.tables.runs import Span

_PAGE = 100
_MOST_ROWS_READ = 5000


class Stretch(Struct):
    """`newer` and `older` are the runs on either side. `rows` of its ticks can still be read."""

    newer: str | None
    last_at: float
    first_at: float = 0.0
    older: str | None = None
    rows: int = 0
    # Those of its rows that called the model, which then had nothing to say.
    wakes: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)

    def add(self, quiet: Run | Span) -> None:
        if isinstance(quiet, Span):
            self.outcomes[quiet.outcome] += quiet.count
        else:
            self.outcomes[quiet.outcome or ""] += 1
            self.rows += 1
            self.wakes += quiet.spend.calls > 0
        began = quiet.first_at if isinstance(quiet, Span) else quiet.started_at
        self.first_at = min(self.first_at or began, began)


def timeline(
    tx: Tx, job_id: str, limit: int, keep: Collection[str]
) -> tuple[list[Run | Stretch], bool]:
    """The newest `limit` runs that stand out, and whether there are more.

    The runs in `keep` are being read, so they are neither folded nor left off the end.
    """
    entries: list[Run | Stretch] = []
    oldest_kept = min((run.started_at for run in map(tx.runs.get, keep) if run), default=None)
    stretch, newer, shown = None, None, 0
    history: Iterable[Run | Span] = heapq.merge(
        _runs(tx, job_id), tx.runs.spans(job_id), key=_time, reverse=True
    )
    for number, item in enumerate(history):
        is_full = shown >= limit and (oldest_kept is None or _time(item) < oldest_kept)
        if is_full or number >= _MOST_ROWS_READ:
            return entries, True
        if isinstance(item, Run) and (_stands_out(item) or item.id in keep):
            if stretch:
                stretch.older = item.id
            entries.append(item)
            stretch, newer, shown = None, item.id, shown + 1
            continue
        if stretch is None:
            entries.append(stretch := Stretch(newer, _time(item)))
        stretch.add(item)
    return entries, False


def _stands_out(run: Run) -> bool:
    """Whoever starts a run by hand wants to see how it went, even if it was quiet."""
    return not run.is_quiet or run.trigger == "manual"


def _time(item: Run | Span) -> float:
    return item.started_at if isinstance(item, Run) else item.last_at


def _runs(tx: Tx, job_id: str) -> Iterator[Run]:
    before = None
    while page := tx.runs.newest(job_id, _PAGE, before):
        yield from page
        before = page[-1].id
