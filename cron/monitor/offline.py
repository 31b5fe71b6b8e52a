"""A monitor with no store, for trying options on looks that are at hand."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, tzinfo
from typing import NamedTuple

from cron.definition.spec import JobSpec
from cron.formats import Document, bundle
from cron.monitor.comparison import Visit
from cron.monitor.rules import Rules
from cron.monitor.scan import Scan
from cron.monitor.step import Step, can_scan_ahead, scan_ahead, step
from cron.records.finding import Findings
from cron.records.item import ItemQuery, ItemRow
from cron.records.look import Links, Past
from cron.records.memory import MonitorState, Snapshot
from cron.support.memory.compression import compress
from cron.support.text import sha256


class Shared(NamedTuple):
    """What several monitors have of one look: its bytes, and each scan after all that it took."""

    inflated: Mapping[str, bytes]
    scans: list[tuple[object, tuple[Scan, ItemQuery | None]]]


class OfflineMonitor:
    """It starts as a new job does, or from a job's `state`, `rows` and deflated `bodies`.

    `spec` may be replaced between looks, as by an edit.
    """

    def __init__(
        self,
        spec: JobSpec,
        state: MonitorState | None = None,
        rows: Iterable[ItemRow] = (),
        bodies: Mapping[str, bytes] | None = None,
        view: bytes | None = None,
    ) -> None:
        self.spec, self.state = spec, state or MonitorState()
        self._index, self._view = _Index(rows), view
        self.rows, self.bodies = self._index.rows, {} if bodies is None else bodies

    def look(self, documents: Sequence[Document], now: float, zone: tzinfo = UTC) -> Step:
        """Raises FilterError, and is then unchanged."""
        raw, kind, url = bundle.pack(documents), bundle.CONTENT_TYPE, None
        if len(documents) == 1 and not (documents[0].origin or documents[0].has_more):
            raw, kind, url = documents[0].raw, documents[0].content_type or "", documents[0].url
        snapshot = Snapshot(sha256(raw), kind or None, size=len(raw), url=url)
        needed = (each.digest for each in self.state.snapshots if each.digest in self.bodies)
        self.bodies = {d: self.bodies[d] for d in needed} | {snapshot.digest: compress(raw)}
        return self.visit(Visit(snapshot, now, zone, links=Links(is_offline=True)))

    def visit(self, visit: Visit, settling: Findings = (), shared: Shared | None = None) -> Step:
        """For a look that is among the `bodies`. Raises FilterError, and is then unchanged."""
        shared = shared or Shared({}, [])
        past = Past(self.bodies, settling, view=self._view, inflated=shared.inflated)
        scanned, query = self._scan_ahead(visit, past, shared)
        rows = self._index.find(query) if query else [*self.rows.values()]
        done = step(self.spec, self.state, visit, past, rows, scanned)
        if done.verdict.state.view != self.state.view or done.comparison.view:
            self._view = done.comparison.view
        self.state = done.verdict.state
        self._index.save(done.comparison.saved, done.comparison.deleted)
        return done

    def _scan_ahead(
        self, visit: Visit, past: Past, shared: Shared
    ) -> tuple[Scan | None, ItemQuery | None]:
        rules, digests = Rules(self.spec, visit.zone, visit.now), self._index.digests
        if not (self.spec.tracks_items and can_scan_ahead(rules, self.state, visit)):
            return None, None
        given = (rules.options, rules.on == ("changed",), rules.follows, self.state, digests)
        if not (found := next((found for by, found in shared.scans if by == given), None)):
            found = scan_ahead(self.spec, self.state, visit, past, [*digests.values()])
            shared.scans.append(((*given[:-1], dict(digests)), found))
        return found


class _Index:
    """Answers as the store does, so that a step costs what has changed, and not all the rows."""

    def __init__(self, rows: Iterable[ItemRow]) -> None:
        self.rows: dict[int, ItemRow] = {}
        # By their numbers, those of the items that are in the source.
        self.digests: dict[int, int] = {}
        # The numbers of the rows with each key, with each digest, and under None with a due time.
        self._numbers: dict[str | int | None, set[int]] = defaultdict(set)
        self.save(rows, ())

    def save(self, rows: Iterable[ItemRow], deleted: Iterable[int]) -> None:
        for row in rows:
            self._unlist(row.number)
            self.rows[row.number] = row
            if row.left_at is None:
                self.digests[row.number] = row.digest
            for mark in _marks(row):
                self._numbers[mark].add(row.number)
        for number in deleted:
            self._unlist(number)
            del self.rows[number]

    def find(self, query: ItemQuery) -> list[ItemRow]:
        if query.matching or query.above is not None:
            return [*self.rows.values()]
        found = (self._numbers.get(mark, ()) for mark in (*query.digests, *query.keys, None))
        return [self.rows[number] for number in sorted(set[int]().union(*found))]

    def _unlist(self, number: int) -> None:
        self.digests.pop(number, None)
        for mark in _marks(self.rows[number]) if number in self.rows else ():
            self._numbers[mark].remove(number)
            if not self._numbers[mark]:
                del self._numbers[mark]


def _marks(row: ItemRow) -> tuple[str | int | None, ...]:
    return (row.digest, row.item.key) if row.due_at is None else (row.digest, row.item.key, None)
