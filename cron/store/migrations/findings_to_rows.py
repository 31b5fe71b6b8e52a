"""Format 2's step: findings move out of each job's record.

It works on plain JSON, so that later changes to the typed records cannot alter it.
"""

import hashlib
import json
import sqlite3
from contextlib import suppress
from typing import Any

Json = dict[str, Any]

_CARRIED = ("kind", "at", "times", "urgent", "told", "file", "reverted", "cut")


def run(db: sqlite3.Connection) -> None:
    for (job_id,) in db.execute("SELECT id FROM jobs").fetchall():
        query = "SELECT CAST(record AS BLOB) FROM jobs WHERE id = ?"
        (stored,) = db.execute(query, (job_id,)).fetchone()
        # A damaged record stays as it is, and goes on showing as damaged.
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            record = json.loads(stored)
            rows = [_row(*each) for each in _take_findings(record.get("memory", {}))]
            for rank, row in enumerate(rows, 1):
                _insert(db, job_id, rank, *row)
            db.execute("UPDATE jobs SET record = ? WHERE id = ?", (_dump(record), job_id))


def _take_findings(memory: Json) -> list[tuple[Json, str, Json | None]]:
    """Leaves their counts in the memory. Each comes with its state, and where its diff starts."""
    watch, reported = memory.get("watch", {}), memory.pop("reported", None)
    found = [(finding, "held", reported) for finding in memory.pop("findings", [])]
    if count := memory.pop("overflow", 0):
        text = f"{count} earlier findings did not fit here. The job's output files have them."
        at = found[0][0]["at"] if found else 0.0
        found.insert(0, ({"kind": "script", "text": text, "at": at, "cut": True}, "held", None))
    if settling := watch.get("settling", {}).pop("finding", None):
        found.append((settling, "settling", watch.get("seen")))
        memory["unsettled"] = 1
    if found:
        memory["held"] = len(found)
        memory["held_size"] = sum(len(finding["text"]) for finding, _, _ in found)
    return found


def _row(old: Json, state: str, start: Json | None) -> tuple[str, str, str, str]:
    text = old["text"]
    record = {name: old[name] for name in _CARRIED if name in old} | {"size": len(text)}
    record["digest"] = hashlib.sha256(text.encode()).hexdigest()[:32]
    if old["kind"] == "baseline":  # A first look needs only a sample.
        record.pop("cut", None)
    elif start and old.get("snapshot") and not old.get("reverted"):
        record["net"] = {"start": start, "end": old["snapshot"]}
    return state, _dump(record), old.get("current", ""), text


def _insert(
    db: sqlite3.Connection, job_id: str, rank: int, state: str, record: str, current: str, text: str
) -> None:
    query = "INSERT INTO findings VALUES (NULL, ?, ?, ?, ?)"
    row_id = db.execute(query, (job_id, rank, state, record)).lastrowid
    db.execute("INSERT INTO finding_texts VALUES (?, ?, ?)", (row_id, current, text))


def _dump(record: Json) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))
