"""The [backup] table: when the gateway backs its home up, and where to."""

import os
import time
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

from cron.schedule import Cron, Interval, next_slot, parse_schedule
from cron.support.errors import Refusal, labelled
from cron.support.units import MINUTE

FOLDER = "backups"


class BackupSettings(Struct, frozen=True, kw_only=True):
    schedule: str | None = None
    """Any schedule that repeats, a minute apart or more, in the config's `timezone`."""
    folder: str = FOLDER
    """Where the backups go. A relative path is inside the home."""
    keep: Annotated[int, Meta(ge=1, le=10_000)] = 7
    """How many backups to keep."""
    include_secrets: bool = False
    """Also save `.env` and the panel's token."""

    @property
    def is_on(self) -> bool:
        return bool((self.schedule or "").strip())

    def place(self, home: Path) -> Path:
        return home / os.path.expanduser(self.folder.strip() or FOLDER)

    def next_after(self, at: float, zone: ZoneInfo) -> float | None:
        schedule = parse_schedule(self.schedule or "", zone, at, allow_past=True).schedule
        is_interval = isinstance(schedule, Interval) and schedule.seconds >= MINUTE
        if not (is_interval or isinstance(schedule, Cron)):
            raise Refusal('it must repeat, a minute apart or more, as "daily at 3am" does.')
        return next_slot(schedule, zone, at)

    def check(self) -> None:
        if "\0" in self.folder:
            raise Refusal("backup.folder must be a folder's path.")
        if self.is_on:
            self.check_schedule("backup.schedule")
        elif self.schedule is None and self != BackupSettings():
            raise Refusal(
                'backup.schedule is missing. Add one, such as "daily at 3am", or "" for none.'
            )

    def check_schedule(self, label: str) -> None:
        with labelled(label):
            self.next_after(time.time(), ZoneInfo("UTC"))
