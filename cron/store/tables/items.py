"""The items that jobs remember."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from cron.records.item import (
    MAX_ITEMS,
    EncodedRow,
    ItemQuery,
    ItemRow,
    LinkedPage,
    pack_records,
    unpack_rows,
)
from cron.store.codec import decoder, encode
from cron.store.tables.samples import Samples
from cron.support.text import has_words

_decode, _decode_digests = decoder(ItemRow), decoder(list[int])
_OR_MATCHING = (
    " UNION ALL SELECT rowid FROM items WHERE job_id = ?1 AND (matches OR due_at IS NOT NULL)"
)


class ItemFilter(Struct, frozen=True):
    """Each word of `text` must be in the item. None leaves a part open."""

    text: str = ""
    list: str | None = None
    key: str | None = None
    matches: bool | None = None
    is_gone: bool | None = False
    # A search must not spell out what its reader is not shown.
    mask: Callable[[str], str] = str


class ItemRows:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._samples = db, Samples(db, "items")

    def digests(self, job_id: str) -> list[int]:
        """Of the items that are in the source."""
        query = "SELECT json_group_array(digest) FROM items WHERE job_id = ? AND left_at IS NULL"
        return _decode_digests(self._db.execute(query, (job_id,)).fetchone()[0])

    def all(self, job_id: str) -> list[bytes]:
        rows = self._db.execute("SELECT record FROM items WHERE job_id = ?", (job_id,))
        return pack_records(self._records(job_id, rows))

    def find(self, job_id: str, wanted: ItemQuery) -> list[bytes]:
        """By their rowids, so that each row is read once, and in the order of the file."""
        rows = self._db.execute(
            "SELECT record FROM items WHERE rowid IN ("
            "SELECT rowid FROM items INDEXED BY items_by_digest"
            " WHERE job_id = ?1 AND digest IN (SELECT value FROM json_each(?2)) UNION ALL"
            " SELECT rowid FROM items INDEXED BY items_by_key"
            " WHERE job_id = ?1 AND key IN (SELECT value FROM json_each(?3)) UNION ALL"
            " SELECT rowid FROM items INDEXED BY items_due WHERE job_id = ?1 AND due_at <= ?4"
            " UNION ALL SELECT rowid FROM items WHERE job_id = ?1 AND number > ?5"
            f"{_OR_MATCHING * wanted.matching})",
            (job_id, encode(wanted.digests), encode(wanted.keys), wanted.now, wanted.above),
        )
        return pack_records(self._records(job_id, rows))

    def pages(self, job_id: str, room: int) -> Iterator[LinkedPage]:
        """Those that were read, the newest first, up to that many characters."""
        query = "SELECT record FROM items WHERE job_id = ? ORDER BY number DESC"
        for record in self._records(job_id, self._db.execute(query, (job_id,))):
            if '"page":' in record and (page := _decode(record).page) and not page.error:
                if (room := room - len(page.text)) < 0:
                    return
                yield page

    def get(self, job_id: str, number: int) -> ItemRow | None:
        query = "SELECT record FROM items WHERE job_id = ? AND number = ?"
        rows = self._db.execute(query, (job_id, number)).fetchall()
        return next(map(_decode, self._records(job_id, rows)), None)

    def page(
        self, job_id: str, wanted: ItemFilter, offset: int, limit: int
    ) -> tuple[list[ItemRow], int]:
        """The newest first, and how many match."""
        tests: list[tuple[str, object]] = [
            ("job_id = ?", job_id),
            ("(left_at IS NOT NULL) = ?", wanted.is_gone),
            ("list = ?", wanted.list),
            ("key = ?", wanted.key),
            ("matches = ?", wanted.matches),
        ]
        where = " AND ".join(test for test, value in tests if value is not None)
        values = [value for _, value in tests if value is not None]
        query = f"SELECT record FROM items WHERE {where} ORDER BY number DESC LIMIT ? OFFSET ?"
        words = " ".join(wanted.text.split()[:20])
        stored = self._db.execute(query, (*values, *((-1, 0) if words else (limit, offset))))
        read = map(_decode, self._records(job_id, stored))
        if words:
            rows, total = [], 0
            found = (row for row in read if has_words(wanted.mask(row.item.words), words))
            for total, row in enumerate(found, 1):
                rows += [row] * (offset < total <= offset + limit)
            return rows, total
        rows = list(read)
        if len(rows) < limit and (rows or not offset):
            return rows, offset + len(rows)
        count = f"SELECT count(*) FROM items WHERE {where}"
        return rows, self._db.execute(count, values).fetchone()[0]

    def save(self, job_id: str, batches: Sequence[bytes], deleted: Iterable[int] = ()) -> None:
        self._delete(job_id, deleted)
        for batch in batches:
            self._save(job_id, unpack_rows(batch))

    def _save(self, job_id: str, rows: Sequence[EncodedRow]) -> None:
        # Only those that have gone are packed, since a look may read all the others.
        gone = [row for row in rows if row[3] is not None]
        records = self._samples.packed(job_id, [row[6] for row in gone])
        packed = {row[0]: record for row, record in zip(gone, records, strict=True)}
        self._delete(job_id, packed)  # A row that shrank in place would leave its page half empty.
        self._db.executemany(
            "INSERT INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE"
            " SET (digest, key, left_at, list, matches, record, due_at)"
            " = (?3, ?4, ?5, ?6, ?7, ?8, ?9)",
            ((job_id, *row[:6], packed.get(row[0], row[6]), row[7]) for row in rows),
        )

    def _delete(self, job_id: str, numbers: Iterable[int]) -> None:
        query = "DELETE FROM items WHERE job_id = ? AND number = ?"
        self._db.executemany(query, ((job_id, number) for number in numbers))

    def forget(self, job_id: str, left_before: float) -> None:
        """Items that left before then, and the longest gone of any more than a job may hold."""
        self._db.execute(
            "DELETE FROM items WHERE rowid IN (SELECT rowid FROM items INDEXED BY items_gone"
            " WHERE job_id = ?1 AND left_at <= ?2 AND due_at IS NULL"
            " UNION ALL SELECT * FROM (SELECT rowid FROM items"
            " WHERE job_id = ?1 AND left_at IS NOT NULL ORDER BY left_at DESC LIMIT -1 OFFSET ?3))",
            (job_id, left_before, MAX_ITEMS),
        )

    def clear(self, job_id: str) -> None:
        for table in ("items", "item_changes", "item_counts", "item_thinning", "samples"):
            self._db.execute(f"DELETE FROM {table} WHERE job_id = ?", (job_id,))

    def _records(self, job_id: str, rows: Iterable[tuple[str | bytes]]) -> Iterator[str]:
        unpack = self._samples.unpacker(job_id)
        return (unpack(record) for (record,) in rows)
