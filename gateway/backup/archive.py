"""What a backup holds: a manifest first, the home's files by their own paths, the database last."""

import gzip
import os
import sqlite3
import tarfile
import zlib
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct

from cron.store.migrate import newest_format
from cron.support.errors import Refusal
from cron.support.units import MIB

FORMAT = 1
MANIFEST = "wakegate-backup.json"
CONFIG, DATABASE, OUTPUT = "config.toml", "cron/state.db", "cron/output"
FOLDERS = ("scripts", "skills")
SECRET_FILES = (".env", "gateway.token", "read-only.token")

# What reading a damaged archive raises.
DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, sqlite3.Error)


class Manifest(Struct, frozen=True):
    format: int
    wakegate: str = ""
    created_at: str = ""
    includes_secrets: bool = False
    # The names in a .env that was left out, so that a restore can say what is missing.
    variables: tuple[str, ...] = ()


class Contents(Struct, frozen=True):
    jobs: int
    runs: int


def read_manifest(archive: tarfile.TarFile) -> Manifest | None:
    """None unless the archive starts with one."""
    first = archive.next()
    if not first or first.name != MANIFEST or not first.isreg() or first.size > MIB:
        return None
    file = archive.extractfile(first)
    try:
        return msgspec.json.decode(file.read() if file else b"", type=Manifest)
    except (msgspec.MsgspecError, UnicodeError):
        return None


def check_database(path: Path) -> Contents:
    """Reads every page. Raises sqlite3.Error for damage, and Refusal for a newer format."""
    with closing(sqlite3.connect(path)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > (newest := newest_format()):
            raise Refusal(
                f"The database has format {version}, from a newer wakegate; this one reads up to "
                f"{newest}. Upgrade wakegate."
            )
        (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok" or version < 1:
            raise sqlite3.DatabaseError(" ".join(verdict.split()) if version else "it is empty")
        counts = "SELECT (SELECT count(*) FROM jobs), (SELECT count(*) FROM runs)"
        return Contents(*db.execute(counts).fetchone())


def sync(path: Path) -> None:
    """A file's bytes, or a folder's entries, are on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
