"""Checks that keep a good backup from being replaced by a worse one."""

import shutil
import tarfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from cron.support.errors import Refusal
from cron.support.units import MIB, counted
from gateway.backup.archive import DAMAGE, DATABASE, Contents, check_database, read_manifest
from gateway.config.home import Home


def is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with suppress(*DAMAGE), tarfile.open(path, "r:gz") as archive:
        return read_manifest(archive) is not None
    return path.stat().st_size == 0


def check_not_emptier(home: Home, contents: Contents, target: Path, scratch: Path) -> list[str]:
    """Refuses to replace a backup of jobs with one of none, as after a lost database.

    Returns warnings.
    """
    is_missing = not home.database.exists()
    lack = f"The database {home.database} " + ("is missing" if is_missing else "has no jobs")
    if not contents.jobs and target.exists() and (earlier := _jobs_in(target, scratch)):
        raise Refusal(
            f"{lack}, and {target} is a backup of {counted(earlier, 'job')}, so it has been left "
            "as it is. If they are lost, move this home aside and run `wakegate restore` with it. "
            "Otherwise choose another name."
        )
    return [f"{lack}, so this backup has no jobs."] if is_missing else []


def _jobs_in(backup: Path, scratch: Path) -> int:
    """Zero for a backup that could not be restored."""
    with suppress(*DAMAGE), tarfile.open(backup, "r:gz") as archive:
        if file := _database_in(archive):
            with scratch.open("wb") as unpacked:
                shutil.copyfileobj(file, unpacked)
            return check_database(scratch).jobs
    return 0


def check_written(draft: Path, copy: Path) -> None:
    """Reads the archive back: the database in it must be the one that was checked."""
    with suppress(*DAMAGE), tarfile.open(draft, "r:gz") as archive, copy.open("rb") as checked:
        if file := _database_in(archive):
            while (block := checked.read(MIB)) == file.read(MIB):
                if not block:
                    archive.fileobj.read(MIB)  # At its end, gzip checks its sum.
                    return
    raise Refusal("No backup was written: it did not read back as it was written. Check the disk.")


def _database_in(archive: tarfile.TarFile) -> IO[bytes] | None:
    member = next((each for each in archive if each.name == DATABASE and each.isreg()), None)
    return archive.extractfile(member) if member else None
