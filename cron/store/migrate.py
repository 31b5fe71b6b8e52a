"""Numbered migrations. The database's `user_version` is the number of the last one applied."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from cron.store.connection import damaged
from cron.store.migrations import findings_to_rows
from cron.support.errors import StoreError

MIGRATIONS = Path(__file__).with_name("migrations")
# What follows a migration's SQL, in the same transaction.
_STEPS = {2: findings_to_rows.run}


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
        _copy_aside(db, path.with_name(f"{path.name}.v{version}.bak"))
        _apply(db, scripts, version)


def _copy_aside(db: sqlite3.Connection, path: Path) -> None:
    """The copy appears whole or not at all, and is as private as the database."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-") as folder:
        draft = Path(folder, path.name)
        with closing(sqlite3.connect(draft)) as copy:
            db.backup(copy)
            (version,) = copy.execute("PRAGMA user_version").fetchone()
        draft.chmod(0o600)
        if path.name.endswith(f".v{version}.bak"):  # Else another process migrated it meanwhile.
            draft.replace(path)


def _apply(db: sqlite3.Connection, scripts: list[Path], version: int) -> None:
    """One transaction, so a kill at any point leaves the old format."""
    db.execute("BEGIN IMMEDIATE")
    try:
        if db.execute("PRAGMA user_version").fetchone() != (version,):
            return  # Another process got there first.
        for number, script in enumerate(scripts[version:], version + 1):
            for statement in _statements(script.read_text()):
                db.execute(statement)
            if step := _STEPS.get(number):
                step(db)
        db.execute(f"PRAGMA user_version = {len(scripts)}")
        db.commit()
    finally:
        db.rollback()


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the transaction that is open."""
    statement = ""
    for piece in script.split(";"):
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
