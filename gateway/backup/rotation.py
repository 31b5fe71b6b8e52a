"""One scheduled backup: written, checked, and the oldest ones deleted.

The gateway runs this as a program, so that a hung disk or a large database costs it nothing.
It reads a `BackupRequest` on standard input, and prints the file's path, or exits 1 with the cause.
"""

import os
import shutil
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from cron.store.tables.backups import LastBackup
from cron.support.errors import Refusal, WakegateError
from cron.support.units import DAY
from gateway.config.backup import BackupSettings
from gateway.config.home import Home


class BackupRequest(Struct, frozen=True):
    home: str
    settings: BackupSettings
    series: str
    now: float
    last: LastBackup | None


def back_up(request: BackupRequest) -> Path:
    """Raises WakegateError or OSError."""
    # Imported here, since the gateway loads this module only for its request.
    from gateway.backup.save import DRAFT, save

    home = Home(request.home)
    if not home.database.exists():  # A backup with no jobs would push a good one out.
        raise Refusal(f"The database {home.database} is missing.")
    folder = request.settings.place(home.root)
    _make_folder(folder, request.last)
    for draft in folder.glob(f"{DRAFT}*"):  # Left by a backup that was killed.
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - DAY:
                shutil.rmtree(draft)
    taken = datetime.fromtimestamp(request.now, UTC)
    target = folder / f"wakegate-{taken:%Y-%m-%dT%H%M%SZ}-{request.series}.tar.gz"
    save(home, target, include_secrets=request.settings.include_secrets)
    earlier = set(folder.glob(f"wakegate-????-??-??T??????Z-{request.series}.tar.gz")) - {target}
    for path in sorted(earlier, reverse=True)[request.settings.keep - 1 :]:
        path.unlink(missing_ok=True)
    return target


def _make_folder(folder: Path, last: LastBackup | None) -> None:
    # Made again under an empty mount point, it would fill the disk that it is meant to outlive.
    if last and Path(last.file).parent == folder and not folder.exists():
        raise Refusal(f"The folder {folder} is gone. Mount its disk, or make it again.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def main() -> None:
    os.nice(5)
    try:
        print(back_up(msgspec.json.decode(sys.stdin.buffer.read(), type=BackupRequest)))
    except WakegateError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}. Check the folder under [backup].")


if __name__ == "__main__":
    main()
