"""Taking a backup. It needs no gateway, and holds up none."""

import os
import sqlite3
import tarfile
import tempfile
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from cron.store import Tx
from cron.store.connection import BUSY_TIMEOUT, check_sqlite, damaged, explain
from cron.store.migrate import create, migrate
from cron.support.clock import SystemClock
from cron.support.errors import Refusal
from cron.support.secrets import Secrets
from cron.support.text import first_few
from gateway import __version__
from gateway.backup import exposure
from gateway.backup.archive import (
    CONFIG,
    DATABASE,
    FOLDERS,
    FORMAT,
    MANIFEST,
    SECRET_FILES,
    Contents,
    Manifest,
    check_database,
    sync,
)
from gateway.backup.pack import Packer
from gateway.backup.replacing import check_not_emptier, check_written, is_replaceable
from gateway.config.backup import FOLDER
from gateway.config.envfile import parse_dotenv
from gateway.config.home import Home
from gateway.config.textfile import read_text
from gateway.loader import Loaded, load

DRAFT = ".wakegate-backup-"


class Saved(Struct, frozen=True):
    file: str
    bytes: int
    jobs: int
    runs: int
    includes_secrets: bool
    left_out: list[str]
    warnings: list[str]


def save(home: Home, target: Path, *, include_secrets: bool) -> Saved:
    """The file appears whole or not at all. Raises Refusal, or StoreError for a bad database."""
    target = Path(os.path.realpath(os.path.expanduser(target)))
    _check_places(home, target)
    check_sqlite()
    loaded, warnings = _loaded(home)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=DRAFT) as folder:
            draft, copy, taken_at = Path(folder, "archive"), Path(folder, "state.db"), time.time()
            contents = _snapshot(home, copy)
            warnings += check_not_emptier(home, contents, target, Path(folder, "earlier.db"))
            with tarfile.open(draft, "w:gz", compresslevel=6) as archive:
                secrets = loaded.setup.secrets if loaded else Secrets({})
                packer = Packer(archive, home.root, secrets, include_secrets)
                packer.add_bytes(MANIFEST, _manifest(home, include_secrets))
                exposed = _pack(packer, home, copy, loaded, taken_at)
            draft.chmod(0o600)
            sync(draft)
            check_written(draft, copy)
            draft.replace(target)
        sync(target.parent)
    except OSError as error:
        place = error.filename if DRAFT not in str(error.filename or DRAFT) else target
        raise Refusal(f"No backup was written. {place}: {error.strerror or error}.") from None
    others = packer.passed_over + _other_files(home, target)
    warnings += _notes(packer.withheld, others, [] if include_secrets else exposed)
    size, left_out = target.stat().st_size, packer.withheld + others
    return Saved(
        str(target), size, contents.jobs, contents.runs, include_secrets, left_out, warnings
    )


def _check_places(home: Home, target: Path) -> None:
    if not (home.database.exists() or home.config.exists()):
        raise Refusal(f"There is no home at {home.root} to back up. Check WAKEGATE_HOME.")
    if target.is_dir():
        raise Refusal(f"{target} is a folder. Name a file, such as {target}/wakegate.tar.gz.")
    if any(target.is_relative_to(os.path.realpath(home.root / n)) for n in (*FOLDERS, "cron")):
        raise Refusal(f"{target} is in a folder that is being backed up. Choose another place.")
    if target.exists() and not is_replaceable(target):
        raise Refusal(f"{target} exists, and is not a wakegate backup. Choose another name.")


def _loaded(home: Home) -> tuple[Loaded | None, list[str]]:
    """A mistake in the config must not stop a backup."""
    try:
        return load(home, SystemClock()), []
    except Refusal as refusal:
        return None, [f"The config is saved as it is, unchecked for secrets. {refusal}"]


def _snapshot(home: Home, copy: Path) -> Contents:
    """One read transaction: it sees a single moment, and in WAL mode blocks no writer."""
    if not home.database.exists():
        create(copy)
    elif home.database.stat().st_size == 0:
        raise damaged(home.database, "it is empty")
    else:
        try:
            with (
                closing(sqlite3.connect(home.database, timeout=BUSY_TIMEOUT)) as live,
                closing(sqlite3.connect(copy)) as db,
            ):
                # `backup` would wait for a lock for ever. This gives up in time.
                live.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
                live.backup(db)
        except sqlite3.Error as error:
            raise explain(error, home.database) from None
    try:
        return check_database(copy)
    except sqlite3.Error as error:
        raise damaged(home.database, str(error)) from None


def _manifest(home: Home, include_secrets: bool) -> bytes:
    names: tuple[str, ...] = ()
    with suppress(Refusal):
        names = tuple(parse_dotenv(read_text(home.dotenv), home.dotenv))
    now = datetime.now(UTC).isoformat(timespec="seconds")
    missing = () if include_secrets else names
    return msgspec.json.encode(Manifest(FORMAT, __version__, now, include_secrets, missing))


def _pack(
    packer: Packer, home: Home, copy: Path, loaded: Loaded | None, taken_at: float
) -> list[str]:
    """Returns the places in the backup that hold a secret."""
    secrets, zone = (loaded.setup.secrets, loaded.setup.zone) if loaded else (Secrets({}), UTC)
    keys = (
        [f"{CONFIG} ({key})" for key in exposure.in_config(loaded.config, secrets)]
        if loaded
        else []
    )
    packer.add_file(CONFIG, home.config, scan=not keys)
    for name in SECRET_FILES:
        packer.add_secret(name)
    for name in FOLDERS:
        packer.add_folder(name)
    with closing(sqlite3.connect(copy, isolation_level=None)) as db:
        migrate(db, copy)  # Only the copy, so that its records can be read.
        tx = Tx(db)
        for job in tx.jobs.all():
            keys += exposure.in_job(job, secrets)
            packer.add_output(tx, job, zone, taken_at)
    packer.add_file(DATABASE, copy)
    return packer.with_secrets + keys


def _other_files(home: Home, target: Path) -> list[str]:
    """What else lies in the home. It is not wakegate's, and may be anything."""
    known = {CONFIG, "cron", *FOLDERS, *SECRET_FILES, FOLDER}
    known |= {path.name for path in (home.socket, home.lock, home.sessions)}
    paths = sorted(home.root.iterdir())
    return [
        path.name
        for path in paths
        if path.name not in known and not target.is_relative_to(os.path.realpath(path))
    ]


def _notes(withheld: list[str], others: list[str], exposed: list[str]) -> list[str]:
    notes = (
        (withheld, "Left out as secret: {}. Keep a copy elsewhere, or use --include-secrets."),
        (others, "Left out, as no part of a home: {}."),
        (
            exposed,
            "These may hold secrets, and are in the backup, since the home would not work "
            "without them: {}. Keep the file private.",
        ),
    )
    return [text.format(first_few(names, 10)) for names, text in notes if names]
