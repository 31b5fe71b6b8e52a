"""Numbered migrations. The database's `user_version` is the number of the last one applied.

A migration is all the SQL files that start with its number, in the order of their names.
"""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from cron.store.connection import damaged
from cron.store.migrations import findings_to_rows, monitor_state, pack_details
from cron.support.errors import StoreError

MIGRATIONS = Path(__file__).with_name("migrations")
# What follows a migration's SQL, in the same transaction.
_STEPS: dict[int, tuple[Callable[[sqlite3.Connection], None], ...]] = {
    2: (findings_to_rows.run,),
    3: (monitor_state.run, pack_details.run),
}


def newest_format(migrations: Path = MIGRATIONS) -> int:
    return max(int(script.name[:4]) for script in migrations.glob("*.sql"))


def create(path: Path, migrations: Path = MIGRATIONS) -> None:
    """A database appears whole or not at all, so an empty file can only be damage."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-") as folder:
        draft = Path(folder, path.name)
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
            _apply(db, migrations, 0)
            db.execute("PRAGMA journal_mode = WAL")
        draft.chmod(0o600)
        try:
            os.link(draft, path)
        except FileExistsError:
            return  # Another process made it first.


def migrate(db: sqlite3.Connection, path: Path, migrations: Path = MIGRATIONS) -> None:
    newest = newest_format(migrations)
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version == 0:
        raise damaged(path, "it is empty, or not wakegate's")
    if version > newest:
        raise StoreError(
            f"The database {path} has format {version}, from a newer wakegate; this one reads up "
            f"to {newest}. It has not been touched. Upgrade wakegate."
        )
    if version < newest:
        _copy_aside(db, path.with_name(f"{path.name}.v{version}.bak"))
        _apply(db, migrations, version)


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


def _apply(db: sqlite3.Connection, migrations: Path, version: int) -> None:
    """One transaction, so a kill at any point leaves the old format."""
    db.execute("BEGIN IMMEDIATE")
    try:
        if db.execute("PRAGMA user_version").fetchone() != (version,):
            return  # Another process got there first.
        for number in range(version + 1, newest_format(migrations) + 1):
            for script in sorted(migrations.glob(f"{number:04}_*.sql")):
                for statement in _statements(script.read_text()):
                    db.execute(statement)
            for step in _STEPS.get(number, ()):
                step(db)
            db.execute(f"PRAGMA user_version = {number}")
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
