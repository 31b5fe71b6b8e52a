"""The lines that logs have gained since a position, through rotation and truncation."""

import bz2
import gzip
import lzma
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from msgspec.structs import replace

from cron.records.memory import Cursor, TailPosition
from cron.support.errors import SourceError
from cron.support.text import sha256
from cron.support.units import KIB

MAX_LOGS = 100
_SPARE_CURSORS = 20
_MARKED = 512
# A first look gives this much of a log's end, as a sample that is not news.
_SAMPLE = 4 * KIB
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PACKED = r"(?:\.(?:gz|bz2|xz))?"


Statuses = dict[str, os.stat_result]


class Rotating(SourceError):
    def __init__(self) -> None:
        super().__init__("The log was rotated each time that it was being read.", may_pass=True)


class Tail:
    """One look. `read` fills `text` with at most `limit` bytes, and returns the new position."""

    def __init__(self, before: TailPosition | None, limit: int, *, names_lines: bool) -> None:
        self._before, self._room, self._names_lines = before, limit, names_lines
        self._old = before.cursors if before else ()
        self._new: list[Cursor] = []
        self._resumed: set[Cursor] = set()
        self.text, self.warnings, self.is_behind = bytearray(), list[str](), False

    def read(self, logs: list[str], *, must_exist: bool) -> TailPosition:
        """Raises SourceError or OSError."""
        live, rotated = self._find(logs)
        if must_exist and not live and not (rotated and self._before):
            raise SourceError(f"{logs[0]} is missing, or is no plain file. Check --monitor-path.")
        written = max((status.st_mtime_ns for status in live.values()), default=0)
        since = self._before.written if self._before else written
        inodes = {status.st_ino for status in live.values()}
        older = {
            f: s for f, s in rotated.items() if s.st_mtime_ns >= since and s.st_ino not in inodes
        }
        if len(live) > MAX_LOGS:
            raise SourceError(f"--monitor-tail follows at most {MAX_LOGS} logs. Narrow the glob.")
        for files in (older, live):
            taken = {c for file, status in files.items() for c in self._own(file, status.st_ino)}
            for file in sorted(files, key=lambda file: files[file].st_mtime_ns):
                if not self.is_behind:
                    self._read_file(file, taken, is_live=files is live)
        # A file that took another's name meanwhile would have been passed over.
        if _inodes(live, rotated) != _inodes(*self._find(logs)):
            raise Rotating
        return self._position(since if self.is_behind or not live else written, live)

    def _find(self, logs: list[str]) -> tuple[Statuses, Statuses]:
        """The live logs, and the rotated files. Just after a rotation, a log may be missing."""
        live = _statuses([log for log in logs if not log.endswith(tuple(_OPENERS))])
        gone = [cursor.path for cursor in self._old if cursor.path]
        return live, _statuses(self._rotated(list(dict.fromkeys([*logs, *gone]))))

    def _rotated(self, logs: list[str]) -> list[str]:
        """The files beside the logs that have a rotated name, or that were once read."""
        known, found = {cursor.inode for cursor in self._old if cursor.path}, set()
        for folder in set(map(os.path.dirname, logs)):
            names = [os.path.basename(log) for log in logs if os.path.dirname(log) == folder]
            rotated = re.compile(f"(?:{'|'.join(map(_rotated_names, names))}){_PACKED}")
            with suppress(FileNotFoundError, PermissionError), os.scandir(folder) as entries:
                found |= {
                    entry.path
                    for entry in entries
                    if rotated.fullmatch(entry.name)
                    or (
                        entry.inode() in known
                        and entry.is_file()
                        and self._own(entry.path, entry.inode())
                    )
                }
        # While app.log.1 is there, app.log.1.gz is still being written.
        return sorted(found - {file + suffix for file in found for suffix in _OPENERS})

    def _own(self, file: str, inode: int) -> list[Cursor]:
        """The cursors that still fit this very file. An inode alone may have been used again."""
        if not (cursors := [each for each in self._old if each.inode == inode and each.offset]):
            return []
        with _opened(file) as stream:
            return [cursor for cursor in cursors if _mark(stream, cursor.offset) == cursor.mark]

    def _read_file(self, file: str, taken: set[Cursor], *, is_live: bool) -> None:
        with _opened(file) as stream:
            inode = os.fstat(stream.fileno()).st_ino
            if self._before:
                stream.seek(self._resume(stream, inode, taken))
            elif start := max(stream.seek(0, os.SEEK_END) - _SAMPLE, 0):
                stream.seek(start - 1)
                stream.readline()
            else:
                stream.seek(0)
            self._take_lines(stream, file, is_live=is_live)
            at = stream.tell()
            self._new.append(Cursor(inode, at, _mark(stream, at), file if is_live else ""))

    def _resume(self, stream: IO[bytes], inode: int, taken: set[Cursor]) -> int:
        """Where reading stopped in this text, whichever file had it then. 0 if it is new."""
        for cursor in sorted(self._old, key=lambda each: -each.offset):
            is_free = cursor.inode == inode or cursor not in taken
            if is_free and cursor.offset and _mark(stream, cursor.offset) == cursor.mark:
                self._resumed.add(cursor)
                return cursor.offset
        return 0

    def _take_lines(self, stream: IO[bytes], file: str, *, is_live: bool) -> None:
        label = os.fsencode(os.path.basename(file)) + b": " if self._names_lines else b""
        # A first look must reach the end, whatever the limit.
        most = self._room if self._before else 2**30
        while line := stream.readline(most):
            is_whole = line.endswith(b"\n")
            is_full = bool(self._before and self.text) and len(self.text) + len(line) > self._room
            if is_full or (is_live and not is_whole and len(line) < most):
                stream.seek(-len(line), os.SEEK_CUR)  # Left, whole, for the next look.
                self.is_behind = is_full
                return
            # A writer that kept its place in a truncated file leaves NULs before its next line.
            if line := line.lstrip(b"\0"):
                self.text += label + line + (b"" if is_whole else b"\n")

    def _position(self, written: int, live: Statuses) -> TailPosition:
        read = {cursor.inode for cursor in self._new}
        spare = []
        for cursor in self._old:
            if cursor in self._resumed and (cursor.inode in read or not self.is_behind):
                continue
            if not self.is_behind and cursor.offset and cursor.path in live:
                self.warnings.append(
                    f"{cursor.path} was truncated or replaced, and no copy is beside it. It is "
                    "read from its start; anything written just before that is gone."
                )
            is_pending = self.is_behind and cursor not in self._resumed
            spare.append(cursor if is_pending else replace(cursor, path=""))
        kept = spare if self.is_behind else [c for c in spare if c.offset][:_SPARE_CURSORS]
        return TailPosition((*self._new, *kept), written)


@contextmanager
def _opened(file: str) -> Iterator[IO[bytes]]:
    try:
        with _OPENERS.get(os.path.splitext(file)[1], open)(file, "rb") as stream:
            yield stream
    except FileNotFoundError:
        raise Rotating from None
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise SourceError(f"{file} is damaged ({error}). Move it away.") from None


def _rotated_names(name: str) -> str:
    """As app.log.1, app.log-20270105, app.log.old, app.1.log or app-2027-01-05.log."""
    whole, stem, suffix = map(re.escape, (name, *os.path.splitext(name)))
    dated = r"[._-]\d{4}-?\d\d[\d._T-]*|\.\d+"
    return rf"{whole}[._-](?:\d[\d._T-]*|old|bak)|{stem}(?:{dated}){suffix}"


def _statuses(files: list[str]) -> Statuses:
    found = {}
    for file in files:
        with suppress(FileNotFoundError):
            found[file] = os.stat(file)
    return {file: status for file, status in found.items() if stat.S_ISREG(status.st_mode)}


def _inodes(*groups: Statuses) -> dict[str, int]:
    return {file: status.st_ino for group in groups for file, status in group.items()}


def _mark(stream: IO[bytes], offset: int) -> str:
    """Recognises the text before `offset`, in a copy or an archive too."""
    size = min(offset, _MARKED)
    stream.seek(0)
    head = stream.read(size)
    stream.seek(offset - size)
    return sha256(head + stream.read(size))[:16]
