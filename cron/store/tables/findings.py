"""The findings that jobs hold, and their texts."""

import sqlite3

from msgspec import Raw
from msgspec.json import Decoder
from msgspec.structs import replace

from cron.records.finding import Finding, Findings
from cron.records.item import ItemChange
from cron.records.picture import without_bytes
from cron.store.codec import decoder, encode
from cron.store.tables.pictures import PictureRows

_decode, _decode_change = decoder(Finding), Decoder(ItemChange).decode
_decode_list = decoder(list[Raw])


class FindingRows:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def of_job(self, job_id: str) -> Findings:
        """In the order in which they are read, and without their texts."""
        query = "SELECT id, rank, state, record FROM findings WHERE job_id = ? ORDER BY rank"
        return tuple(
            replace(_decode(record), id=number, rank=rank, state=state)
            for number, rank, state, record in self._db.execute(query, (job_id,))
        )

    def with_text(self, finding: Finding) -> Finding:
        query = "SELECT text, current FROM finding_texts WHERE id = ?"
        row = self._db.execute(query, (finding.id,)).fetchone()
        return replace(finding, text=row[0], current=row[1]) if row else finding

    def with_changes(self, finding: Finding, which: slice = slice(None)) -> Finding:
        """Only those that are asked for are decoded."""
        query = "SELECT changes FROM finding_changes WHERE id = ?"
        row = self._db.execute(query, (finding.id,)).fetchone()
        stored = _decode_list(row[0])[which] if row else ()
        return replace(finding, changes=(*map(_decode_change, stored),) or finding.changes[which])

    def save(self, job_id: str, before: Findings, after: Findings) -> Findings:
        """Writes only what differs. One with no rank goes last. Returns them as `of_job` would."""
        old = {finding.id: finding for finding in before}
        last_rank, saved = max((finding.rank for finding in before), default=0), []
        for finding in after:
            if not finding.rank:
                finding = replace(finding, rank=(last_rank := last_rank + 1))
            if old.pop(finding.id, None) != finding:
                finding = self._write(job_id, finding)
            saved.append(finding)
        self._db.executemany("DELETE FROM findings WHERE id = ?", [(number,) for number in old])
        return tuple(sorted(saved, key=lambda finding: finding.rank))

    def _write(self, job_id: str, finding: Finding) -> Finding:
        head = replace(finding, text="", current="", changes=())
        head = replace(head, pictures=without_bytes(finding.pictures))
        PictureRows(self._db).add(job_id, finding.pictures)
        record = encode(replace(head, id=0, rank=0, state="held"))
        (number,) = self._db.execute(
            "INSERT INTO findings VALUES (?1, ?2, ?3, ?4, ?5)"
            " ON CONFLICT DO UPDATE SET rank = ?3, state = ?4, record = ?5 RETURNING id",
            (finding.id or None, job_id, finding.rank, finding.state, record),
        ).fetchone()
        if not finding.id:
            texts = (number, finding.current, finding.text)
            self._db.execute("INSERT INTO finding_texts VALUES (?, ?, ?)", texts)
        if finding.changes:
            changes = (number, encode(finding.changes))
            self._db.execute("INSERT OR REPLACE INTO finding_changes VALUES (?, ?)", changes)
        return replace(head, id=number)
