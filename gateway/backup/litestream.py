"""Whether this SQLite is safe beside Litestream, which writes and checkpoints too."""

import sqlite3

from cron.store import Tx


def litestream_note(tx: Tx) -> str | None:
    """SQLite's WAL-reset bug was fixed in 3.51.3, and in patches of 3.44 and 3.50."""
    version = sqlite3.sqlite_version_info
    first_fixed = {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(version[:2], (3, 51, 3))
    if version >= first_fixed or not tx.backups.has_litestream():
        return None
    return (
        f"Litestream shares the database with SQLite {sqlite3.sqlite_version}, which on rare "
        "occasions corrupts one that two programs checkpoint. Use a Python with SQLite 3.51.3 or "
        "newer, unless your system has patched it."
    )
