"""Numbered migrations. The database's `user_version` is the number of the last one applied."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from cron.store.connection import damaged
from cron.support.errors import StoreError

MIGRATIONS = Path(__file__).with_name("migrations")


def create(path: Path, migrations: Path = MIGRATIONS) -> None:
    """A database appears whole or not at all, so an empty file can only be damage."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-") as folder:
        draft = Path(folder, path.name)
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            _apply(db, sorted(migrations.glob("*.sql")), 0)
            db.execute("PRAGMA journal_mode = WAL")
        draft.chmod(0o600)
        try:
            os.link(draft, path)
        except FileExistsError:
            return  # Another process made it first.


def migrate(db: sqlite3.Connection, path: Path, migrations: Path = MIGRATIONS) -> None:
    scripts = sorted(migrations.glob("*.sql"))
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version == 0:
        raise damaged(path, "it is empty, or not wakegate's")
    if version > len(scripts):
        raise StoreError(
            f"The database {path} has format {version}, from a newer wakegate; this one reads up "
            f"to {len(scripts)}. It has not been touched. Upgrade wakegate."
        )
    if version < len(scripts):
        with closing(sqlite3.connect(path.with_name(f"{path.name}.v{version}.bak"))) as copy:
            db.backup(copy)
        _apply(db, scripts, version)


def _apply(db: sqlite3.Connection, scripts: list[Path], version: int) -> None:
    pending = "\n".join(script.read_text() for script in scripts[version:])
    try:
        db.executescript(f"BEGIN IMMEDIATE; {pending} PRAGMA user_version = {len(scripts)}; COMMIT")
    finally:
        db.rollback()
