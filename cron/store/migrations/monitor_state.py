"""Format 3's step for monitors: one state for texts, items and logs.

No digest of the options is carried over, so each job's next tick first reads its last look again,
in today's way. It works on plain JSON, so that later changes to the typed records cannot alter it.
"""

import hashlib
import json
import sqlite3
import time
from contextlib import suppress
from typing import Any

Json = dict[str, Any]

_NO_CONDITION = hashlib.sha256(b"(None, None)").hexdigest()[:12]
# Of a tick's news, a job's history kept this many.
_NEWS_KEPT = 1000


def run(db: sqlite3.Connection) -> None:
    for (job_id,) in db.execute("SELECT id FROM jobs").fetchall():
        query = "SELECT CAST(record AS BLOB) FROM jobs WHERE id = ?"
        (stored,) = db.execute(query, (job_id,)).fetchone()
        # A damaged record stays as it is, and goes on showing as damaged.
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            record = json.loads(stored)
            record["memory"]["monitor"] = _state(db, job_id, record["memory"].pop("watch"))
            db.execute("UPDATE jobs SET record = ? WHERE id = ?", (_dump(record), job_id))


def _state(db: sqlite3.Connection, job_id: str, watch: Json) -> Json:
    settling = watch.get("settling")
    latest = watch | settling.pop("candidate") if settling else watch
    kept = ("seen", "view", "before_blip", "unverified", "position", "items")
    state = {name: latest[name] for name in kept if name in latest}
    if settling:
        state["settling"] = settling | {"start": watch.get("seen")}
    if watch.get("doubted"):
        state["has_emptied"] = True
    if watch.get("empty") == "always":
        state["doubts"] = [{"code": "keeps_nothing"}]
    if items := state.get("items"):
        items.pop("unread", None)
        if items.pop("options", {}).get("matches", _NO_CONDITION) != _NO_CONDITION:
            state["options"] = {"matches": "format 2"}
            _carry_matches(db, job_id)
    if entries := latest.get("entries"):
        _add_gone_entries(db, job_id, state.setdefault("items", {}), entries)
    return state


def _carry_matches(db: sqlite3.Connection, job_id: str) -> None:
    """What has left, or came to match by an edit and was never told of, is to be told next time."""
    query = "SELECT number, record FROM item_changes WHERE job_id = ? AND NOT is_hidden"
    news = db.execute(query, (job_id,)).fetchall()
    told = {number for number, change in news if json.loads(change)["kind"] == "added"}
    query = "SELECT number, record FROM items WHERE job_id = ?"
    for number, text in db.execute(query, (job_id,)).fetchall():
        row = json.loads(text)
        was_told = number in told or len(news) >= _NEWS_KEPT
        row["was_told"] = was_told and bool(row["matches"] or row["lapsed_at"] or number in told)
        row["matches"] = row["matches"] and was_told and row["left_at"] is None
        row["lapsed_at"] = None
        change = "UPDATE items SET matches = ?, record = ? WHERE job_id = ? AND number = ?"
        db.execute(change, (row["matches"], _dump(row), job_id, number))


def _add_gone_entries(db: sqlite3.Connection, job_id: str, items: Json, entries: list[str]) -> None:
    """Format 1 knew a feed's entries by the digests of their keys alone."""
    now = time.time()
    for entry in entries:
        number = items["last_number"] = items.get("last_number", 0) + 1
        item = {"fields": {}, "key": f"#{entry[:12]}"}
        times = dict.fromkeys(("first_at", "changed_at", "left_at", "lapsed_at"), now)
        record = _dump({"number": number, "item": item, "digest": 0, **times})
        db.execute(
            "INSERT INTO items (job_id, number, digest, key, left_at, list, matches, record)"
            " VALUES (?, ?, 0, ?, ?, '', 1, ?)",
            (job_id, number, item["key"], now, record),
        )


def _dump(record: Json) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))
