"""A job's items in memory: for a first look, for edited options, and for replaying a history."""

import contextlib
import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.gates.items.changes import Outcome, compare_rows
from cron.gates.items.keys import keyed
from cron.gates.items.pairing import pair
from cron.gates.items.rules import Rules, option_digests
from cron.gates.items.scan import Scan, scan
from cron.records.item import ItemMemory, ItemRow


class ItemTable:
    """Says what changed from one look to the next. The first look only records."""

    def __init__(
        self, spec: JobSpec, memory: ItemMemory | None = None, rows: Iterable[ItemRow] = ()
    ) -> None:
        self.rules, self.memory = Rules(spec), memory or ItemMemory()
        self.rows = {row.number: row for row in rows}

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.rows = self.rows.copy()
        return twin

    def look(self, documents: Sequence[Document], now: float) -> Outcome:
        """Raises FilterError, and is then unchanged."""
        stored = (row.digest for row in self.rows.values() if row.left_at is None)
        found = scan(self.rules, documents, self.memory.keys, stored)
        query = found.query
        digests, keys = set(query.digests), set(query.keys)
        rows = [row for row in self.rows.values() if row.digest in digests or row.item.key in keys]
        outcome = compare_rows(self.rules, self.memory, found, rows, now)
        self.memory = outcome.memory
        self.rows |= {row.number: row for row in outcome.saved}
        return outcome

    def reread(self, last: Sequence[Document], current: Sequence[Document], now: float) -> None:
        """Reads the last look again under edited options, so that the edit itself is no news.

        Options that do not fit it leave no items, so what they do find next is new.
        """
        options = option_digests(self.rules.spec)
        edited = {name for name in options if options[name] != self.memory.options.get(name)}
        documents = _as_many_pages(last, current) if "pages" in edited else last
        keys = {} if "keys" in edited else self.memory.keys
        found = Scan([], {}, keys, 0, tuple(document.origin for document in documents), {})
        with contextlib.suppress(FilterError):
            found = scan(self.rules, documents, keys, ())
        rows = [replace(r, item=keyed(r.item, found.keys, self.rules)) for r in self.rows.values()]
        missing = Counter(row.digest for row in rows if row.left_at is None)
        pairing = pair(replace(found, missing=missing), rows, is_feed=self.rules.spec.monitor_feed)
        # What had left stays remembered, and so does what the last look could not read.
        unread = (row for row in pairing.left if row.item.origin in found.failed)
        self.rows = {row.number: row for row in (*(r for r in rows if r.left_at), *unread)}
        number = self.memory.last_number
        for before, (digest, item) in reversed(pairing.seen):
            number += before is None
            row = before or ItemRow(number, item, digest, now, now, matches=False)
            matches = self.rules.matches(item, None, row.matches and "matches" not in edited)
            self.rows[row.number] = replace(
                row, item=item, digest=digest, matches=matches, left_at=None
            )
        origins = tuple(dict.fromkeys((*self.memory.origins, *found.origins)))
        self.memory = ItemMemory(
            found.keys, found.count, number, origins, options, last_items=found.last_items
        )


def _as_many_pages(last: Sequence[Document], current: Sequence[Document]) -> list[Document]:
    """The last look, as if it had followed the pages that this one did."""
    documents: list[Document] = []
    for origin in dict.fromkeys(document.origin for document in last):
        old, new = ([each for each in look if each.origin == origin] for look in (last, current))
        documents += old[: len(new) or None] + new[len(old) :]
    return documents
