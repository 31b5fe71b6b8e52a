"""A monitor with no store, for trying options on looks that are at hand."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, tzinfo

from cron.definition.spec import JobSpec
from cron.formats import Document, bundle
from cron.monitor.comparison import Visit
from cron.monitor.step import Step, step
from cron.records.finding import Findings
from cron.records.item import ItemRow
from cron.records.look import Links, Past
from cron.records.memory import MonitorState, Snapshot
from cron.support.memory.compression import compress
from cron.support.text import sha256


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
        self.rows, self.bodies = {row.number: row for row in rows}, bodies or {}
        self._view = view

    def look(self, documents: Sequence[Document], now: float, zone: tzinfo = UTC) -> Step:
        """Raises FilterError, and is then unchanged."""
        raw, kind, url = bundle.pack(documents), bundle.CONTENT_TYPE, None
        if len(documents) == 1 and not (documents[0].origin or documents[0].has_more):
            raw, kind, url = documents[0].raw, documents[0].content_type or "", documents[0].url
        snapshot = Snapshot(sha256(raw), kind or None, size=len(raw), url=url)
        needed = (each.digest for each in self.state.snapshots if each.digest in self.bodies)
        self.bodies = {d: self.bodies[d] for d in needed} | {snapshot.digest: compress(raw)}
        return self.visit(Visit(snapshot, now, zone, links=Links(is_offline=True)))

    def visit(self, visit: Visit, settling: Findings = ()) -> Step:
        """For a look that is among the `bodies`. Raises FilterError, and is then unchanged."""
        past = Past(self.bodies, settling, view=self._view)
        done = step(self.spec, self.state, visit, past, list(self.rows.values()))
        if done.verdict.state.view != self.state.view or done.comparison.view:
            self._view = done.comparison.view
        self.state = done.verdict.state
        self.rows |= {row.number: row for row in done.comparison.saved}
        for number in done.comparison.deleted:
            del self.rows[number]
        return done
