"""Ends this process's children when it dies, even by `kill -9`.

One sleeping shell holds a pipe from this process, and shares a table of its children's process
groups. When the pipe closes, the shell signals what the table lists. Adding a child is a write to
memory, so it costs a burst of scripts nothing, and it works on a full disk.
"""

import mmap
import os
import tempfile
import threading
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

# Above the largest max_scripts and max_wakes together.
_ROWS, _WIDTH = 4096, 12
# The table comes as standard output, since a shell can name only the lowest descriptors.
_SCRIPT = """
exec 3<&1 >/dev/null
read -r _
groups=$(cat <&3)
set -- $groups
[ $# = 0 ] || { kill -s TERM -- "$@"; sleep 2; kill -s KILL -- "$@"; }
"""


def anonymous_file(name: str) -> IO[bytes]:
    """A file with no path. It is in memory where the system allows, so a full disk is no matter."""
    in_memory = hasattr(os, "memfd_create")
    return open(os.memfd_create(name), "w+b") if in_memory else tempfile.TemporaryFile()


class _Reaper:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows: dict[int, int] = {}
        self._free = list(range(_ROWS))
        self._shell: Popen[bytes] | None = None
        self._table: mmap.mmap | None = None

    def prepare(self) -> None:
        """Call before starting a child. Blocks the first time, and if the shell has been killed."""
        # A child that cannot be watched is still better run than not.
        with self._lock, suppress(OSError):
            if self._shell is None or self._shell.poll() is not None:
                self._start()

    def add(self, group: int) -> None:
        with self._lock:
            if self._free:
                row = self._rows[group] = self._free.pop()
                self._write(row, -group)

    def remove(self, group: int) -> None:
        """Call once the group's leader has ended, before its number can be given to another."""
        with self._lock:
            if (row := self._rows.pop(group, None)) is not None:
                self._write(row, "")
                self._free.append(row)

    def _write(self, row: int, value: int | str) -> None:
        if self._table is not None:
            self._table[row * _WIDTH : (row + 1) * _WIDTH] = f"{value:<{_WIDTH}}".encode()

    def _start(self) -> None:
        with anonymous_file("children") as file:
            file.write(b" " * _ROWS * _WIDTH)
            file.seek(0)
            self._table = mmap.mmap(file.fileno(), _ROWS * _WIDTH)
            for group, row in self._rows.items():
                self._write(row, -group)
            self._shell = Popen(
                ["/bin/sh", "-c", _SCRIPT, "reaper"],
                stdin=PIPE,
                stdout=file,
                stderr=DEVNULL,
                cwd="/",
                env={"PATH": f"{os.defpath}:{os.environ.get('PATH', os.defpath)}"},
                start_new_session=True,
            )


reaper = _Reaper()
