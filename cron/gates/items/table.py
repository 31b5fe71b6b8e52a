"""A job's items in memory: for a first look, for edited options, and for replaying a history."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.gates.items.changes import Outcome, compare_rows
from cron.gates.items.keys import keyed
from cron.gates.items.pairing import pair
from cron.gates.items.rules import Rules
from cron.gates.items.scan import Scan, scan
from cron.records.item import ItemMemory, ItemRow


class ItemTable:
    """Give it one look after another, and it says what changed. The first only records."""

    def __init__(
        self, spec: JobSpec, memory: ItemMemory | None = None, rows: Iterable[ItemRow] = ()
    ) -> None:
        self.rules, self.memory = Rules(spec), memory or ItemMemory()
        self.rows = {row.number: row for row in rows}

    def look(self, documents: Sequence[Document], now: float) -> Outcome:
        """Raises FilterError, and is then unchanged."""
        stored = (row.digest for row in self.rows.values() if row.left_at is None)
        found = scan(self.rules, documents, self.memory.keys, stored)
        digests, keys = set(found.query.digests), set(found.query.keys)
        rows = [row for row in self.rows.values() if row.digest in digests or row.item.key in keys]
        outcome = compare_rows(self.rules, self.memory, found, rows, now)
        self.memory = outcome.memory
        self.rows |= {row.number: row for row in outcome.saved}
        return outcome

    def reread(self, documents: Sequence[Document], now: float, *, keeps_keys: bool) -> None:
        """Reads the last look again under edited options, so that the edit itself is no news.

        Options that do not fit it leave no items, so what they do find next is new.
        """
        keys = self.memory.keys if keeps_keys else {}
        found = Scan([], {}, keys, 0, tuple(document.origin for document in documents), {})
        with contextlib.suppress(FilterError):
            found = scan(self.rules, documents, keys, ())
        kept = self._rekeyed(found)
        missing = Counter(row.digest for row in kept if row.left_at is None)
        pairing = pair(replace(found, missing=missing), kept, is_feed=self.rules.spec.monitor_feed)
        # What had left stays remembered, and so does what the last look could not read.
        unread = (row for row in pairing.left if row.item.origin in found.failed)
        self.rows = {row.number: row for row in (*(r for r in kept if r.left_at), *unread)}
        number = self.memory.last_number
        for before, (digest, item) in pairing.seen:
            number += before is None
            row = before or ItemRow(number, item, digest, now, now)
            matches = self.rules.matches(item, None, keeps_keys and bool(before and before.matches))
            self.rows[row.number] = replace(
                row, item=item, digest=digest, matches=matches, left_at=None
            )
        origins = tuple(dict.fromkeys((*self.memory.origins, *found.origins)))
        self.memory = ItemMemory(found.keys, found.count, number, origins)

    def _rekeyed(self, found: Scan) -> list[ItemRow]:
        return [
            replace(row, item=keyed(row.item, found.keys, self.rules)) for row in self.rows.values()
        ]
