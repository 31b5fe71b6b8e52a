"""What monitors' filters last kept, or a list's memo, so that a change parses only what is new.

They are in memory alone, so no release reads another's. One that is missing is made afresh.
"""

from msgspec.structs import replace

from cron.records.memory import MonitorState, Snapshot
from cron.support.units import MIB

MOST_BYTES = 8 * MIB
# What an entry takes beside its view.
_OVERHEAD = 600


class Views:
    """One for each job. When they outgrow their room, the longest unchanged goes."""

    def __init__(self) -> None:
        self._views: dict[str, tuple[object, bytes]] = {}
        self._size = 0

    def of(self, job_id: str, state: MonitorState) -> bytes | None:
        made_from, view = self._views.get(job_id, (None, None))
        return view if made_from == _origin(state) else None

    def keep(self, job_id: str, state: MonitorState, view: bytes | None) -> None:
        self._forget(job_id)
        if view:
            self._views[job_id] = (_origin(state), view)
            self._size += len(view) + _OVERHEAD
        while self._size > MOST_BYTES:
            self._forget(next(iter(self._views)))

    def _forget(self, job_id: str) -> None:
        if entry := self._views.pop(job_id, None):
            self._size -= len(entry[1]) + _OVERHEAD


def _origin(state: MonitorState) -> object:
    """All that a view depends on, and its own digest."""
    seen = replace(state.seen or Snapshot(""), etag=None, last_modified=None)
    return seen, state.options.get("keys"), state.view


views = Views()
