"""Restoring a backup: unpacked and checked to one side, and only then moved into place."""

import gzip
import os
import shutil
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct

from cron.support.clock import SystemClock
from cron.support.errors import Refusal
from cron.support.text import first_few, one_line
from cron.support.units import MIB
from gateway.backup.archive import (
    CONFIG,
    DAMAGE,
    DATABASE,
    FOLDERS,
    FORMAT,
    OUTPUT,
    SECRET_FILES,
    Contents,
    Manifest,
    check_database,
    read_manifest,
    sync,
)
from gateway.config.home import Home
from gateway.loader import load

_NOT_A_BACKUP = "It is not a file that `wakegate backup` made."


class Restored(Struct, frozen=True):
    home: str
    created_at: str
    jobs: int
    runs: int
    warnings: list[str]


def restore(home: Home, source: Path) -> Restored:
    """Raises Refusal, and then leaves the home as empty as it was."""
    _check_empty(home)
    is_new = not home.root.exists()
    try:
        home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Inside the home, which may be a mount point that nothing can be renamed onto.
        with tempfile.TemporaryDirectory(dir=home.root, prefix=".restore-") as folder:
            manifest, contents = _unpack(Path(os.path.expanduser(source)), Path(folder))
            home.root.chmod(0o700)
            _move_in(Path(folder), home.root)
    except (Refusal, OSError, *DAMAGE) as error:
        if is_new:
            with suppress(OSError):
                home.root.rmdir()
        raise Refusal(f"{source} was not restored. {_cause(error)}") from None
    home.create()
    warnings = _missing(home, manifest)
    return Restored(str(home.root), manifest.created_at, contents.jobs, contents.runs, warnings)


def _cause(error: Exception) -> str:
    if isinstance(error, DAMAGE):
        return f"It is damaged or cut short ({error}). Try an earlier backup."
    if isinstance(error, OSError):
        return f"{error.filename or 'The home'}: {error.strerror or error}."
    return str(error)


def _check_empty(home: Home) -> None:
    """Empty folders do not count."""
    for folder, folders, files in os.walk(home.root):
        if found := files or [name for name in folders if os.path.islink(f"{folder}/{name}")]:
            raise Refusal(
                f"The home {home.root} is not empty: it holds "
                f"{os.path.relpath(f'{folder}/{min(found)}', home.root)}. Stop its gateway and "
                "move it aside, or set WAKEGATE_HOME to a new folder."
            )


def _unpack(source: Path, folder: Path) -> tuple[Manifest, Contents]:
    with source.open("rb") as file:
        if file.peek(2)[:2] != b"\x1f\x8b":
            raise Refusal(_NOT_A_BACKUP)
        with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            if not (manifest := read_manifest(archive)):
                raise Refusal(_NOT_A_BACKUP)
            if manifest.format > FORMAT:
                raise Refusal("A newer wakegate made it. Upgrade wakegate.")
            while member := archive.next():
                _extract(archive, member, folder)
                archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            # The checksum is checked only at the end, after the archive's padding.
            if len(stream.read(MIB)) == MIB or not (folder / DATABASE).is_file():
                raise tarfile.ReadError("it does not end with a database")
    return manifest, check_database(folder / DATABASE)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    if not _belongs(member):
        raise Refusal(f"It holds '{one_line(member.name, 100)}', which no backup does.")
    path = folder / member.name
    (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
    if not (content := archive.extractfile(member)):
        return
    if member.size > shutil.disk_usage(folder).free:
        raise Refusal(f"The disk has no room for {member.name} ({member.size:,} bytes).")
    with path.open("xb") as file:
        shutil.copyfileobj(content, file)
    path.chmod(member.mode & 0o700 | 0o600)
    with suppress(OverflowError, ValueError):
        os.utime(path, (member.mtime, member.mtime))
    if not member.name.startswith(OUTPUT):  # The ledger can print those again.
        sync(path)


def _belongs(member: tarfile.TarInfo) -> bool:
    """Plain files and folders, at a home's own paths. No links, so nothing can lead outside."""
    path = PurePosixPath(member.name)
    if ".." in path.parts or "\0" in member.name or member.size < 0:
        return False
    if member.name in (CONFIG, DATABASE, *SECRET_FILES):
        return member.isreg()
    is_inside = any(path.is_relative_to(name) for name in (*FOLDERS, OUTPUT))
    is_top = str(path) in (*FOLDERS, OUTPUT)
    return is_inside and (member.isdir() or (member.isreg() and not is_top))


def _move_in(folder: Path, root: Path) -> None:
    """The database goes last, so a home that has it has everything."""
    moved: list[Path] = []
    try:
        for path in sorted(folder.iterdir(), key=lambda path: path.name == "cron"):
            for empty, _, _ in os.walk(root / path.name, topdown=False):
                os.rmdir(empty)
            path.rename(root / path.name)
            moved.append(path)
        sync(root)
    except BaseException:
        for path in moved:
            (root / path.name).rename(path)
        raise


def _missing(home: Home, manifest: Manifest) -> list[str]:
    warnings = []
    if manifest.variables:
        names = first_few(manifest.variables, 10)
        warnings.append(f"The backup left out .env. Put {names} in {home.dotenv}.")
    try:
        load(home, SystemClock())
    except Refusal as refusal:
        warnings.append(f"The gateway will not start until this is put right: {refusal}")
    return warnings
