"""A step of format 3: runs' long details are compressed, and their sizes noted."""

import sqlite3

from cron.support.memory.compression import difference


def run(db: sqlite3.Connection) -> None:
    db.create_function("packed", 1, lambda text: difference(text, b""))
    db.execute(
        "UPDATE runs SET size = 2 * length(record) + length(detail), detail = iif("
        " length(detail) > 500, packed(CAST(detail AS BLOB)), detail)"
        " WHERE detail IS NOT NULL AND (NOT is_quiet OR length(detail) > 4096)"
    )
