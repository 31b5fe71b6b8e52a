"""How much disk a home takes."""

import math
import os
import random
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from cron.support.units import MINUTE
from gateway.config.backup import FOLDER
from gateway.config.home import Home

# A large home has a million output files, so past this many the rest are estimated.
_FILES_MEASURED = 3000


class DiskUse(TypedDict):
    """In bytes. `backups` are those inside the home, with the copies that upgrades have left."""

    database: int
    output: int
    backups: int


@dataclass
class DiskMeter:
    home: Home
    _output: int = 0
    _measured_at: float = -math.inf

    def use(self, now: float) -> DiskUse:
        """Blocks."""
        # Once a minute, since every open panel asks and the walk would delay runs.
        if not 0 <= now - self._measured_at < MINUTE:
            self._output, self._measured_at = _output_size(self.home.output), now
        beside = _sizes(self.home.database.parent)
        copies = sum(size for name, size in beside.items() if name.endswith(".bak"))
        return {
            "database": sum(beside.values()) - copies,
            "output": self._output,
            "backups": copies + sum(_sizes(self.home.root / FOLDER).values()),
        }


def _output_size(output: Path) -> int:
    folders, total, files = [], 0, 0
    with suppress(OSError):
        folders = os.listdir(output)
    random.Random(0).shuffle(folders)
    for count, folder in enumerate(folders, 1):
        sizes = _sizes(output / folder)
        total, files = total + sum(sizes.values()), files + len(sizes) + 1
        if files >= _FILES_MEASURED:
            return total * len(folders) // count
    return total


def _sizes(folder: Path) -> dict[str, int]:
    """Of its own files, in whole blocks. Any may vanish meanwhile."""
    sizes = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_file():
                    sizes[entry.name] = entry.stat().st_blocks * 512
    return sizes
