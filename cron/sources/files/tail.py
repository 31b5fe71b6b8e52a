"""The lines that logs have gained since a position, through rotation and truncation."""

import bz2
import codecs
import errno
import gzip
import io
import lzma
import os
import re
import stat
import subprocess
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from msgspec import Struct
from msgspec.structs import replace

from cron.sources.files.pattern import Pattern
from cron.support.errors import SourceError
from cron.support.text import sha256
from cron.support.units import KIB

MAX_LOGS = 100
_SPARE_CURSORS = 20
_MARKED = 512
# A first look gives this much of a log's end, as a sample that is not news.
_SAMPLE = 4 * KIB
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BOMS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_PACKED = r"(?:\.(?:gz|bz2|xz))?"


Statuses = dict[str, os.stat_result]


class Cursor(Struct, frozen=True):
    """How far a log's file has been read. `mark` recognises that text, and `path` a live log."""

    inode: int
    offset: int
    mark: str
    path: str = ""


class TailPosition(Struct, frozen=True):
    """How far a job's logs are read: all rotated files older than `written`.

    `path` is what the job watched when it `looked`, which shows an edit. Times are in nanoseconds.
    """

    cursors: tuple[Cursor, ...]
    written: int
    path: str = ""
    looked: int = 0


class Rotating(SourceError):
    def __init__(self) -> None:
        super().__init__("The log was rotated each time that it was being read.", may_pass=True)


class Tail:
    """One look. `read` fills `text`, up to `limit`, with lines in UTF-8 that end in LF."""

    def __init__(self, path: str, before: TailPosition | None, limit: int) -> None:
        self._path, self._before, self._limit = path, before, limit
        self._names_lines, self._looked = not Pattern.of(path).is_one_file, time.time_ns()
        self._known: set[str] | None = None
        self._old = before.cursors if before else ()
        self._new: list[Cursor] = []
        self._resumed: set[Cursor] = set()
        self.text, self.warnings, self.is_behind = bytearray(), list[str](), False

    def read(self, logs: list[str]) -> TailPosition:
        """Returns the new position. Raises SourceError or OSError."""
        (live, rotated), self._known = self._find(logs), self._followed(logs)
        if not (self._names_lines or live or (rotated and self._before)):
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

    def _followed(self, logs: list[str]) -> set[str] | None:
        """After an edit of the path, the files that the old one stood for too."""
        if not self._before or self._before.path in ("", self._path):
            return None
        covers = Pattern.of(self._before.path).covers
        kept = [*filter(covers, logs), *(cursor.path for cursor in self._old if cursor.path)]
        return {*kept, *self._rotated(kept)}

    def _read_file(self, file: str, taken: set[Cursor], *, is_live: bool) -> None:
        with _opened(file) as stream:
            inode, encoding = os.fstat(stream.fileno()).st_ino, _BOMS.get(stream.read(2), "utf-8")
            at = self._resume(stream, inode, taken)
            if not self._before or (not at and self._is_old(file)):
                at = max(stream.seek(0, os.SEEK_END) - _SAMPLE, 0) // 2 * 2
                for number, (line, size) in enumerate(_lines(stream, at, encoding, 2**30, is_live)):
                    # The first may have been cut.
                    if not self._before and (number or not at):
                        self.text += self._labelled(line, file)
                    at += size
            else:
                for line, size in _lines(stream, at, encoding, self._limit, is_live):
                    line = self._labelled(line, file)
                    if self.text and len(self.text) + len(line) > self._limit:
                        self.is_behind = True  # Left, whole, for the next look.
                        break
                    self.text += line
                    at += size
            self._new.append(Cursor(inode, at, _mark(stream, at), file if is_live else ""))

    def _labelled(self, line: bytes, file: str) -> bytes:
        if not line:
            return b""
        label = os.fsencode(os.path.basename(file)) + b": " if self._names_lines else b""
        return label + line + b"\n"

    def _is_old(self, file: str) -> bool:
        """Whether only an edit has brought it in, and it was there at the last look."""
        if not self._before or self._known is None or file in self._known:
            return False
        if os.stat(file).st_ctime_ns < self._before.looked:
            return True
        if not (born := _born(file)):
            self.warnings.append(f"{file} is read from its end, as its age cannot be told.")
        return born < self._before.looked

    def _resume(self, stream: IO[bytes], inode: int, taken: set[Cursor]) -> int:
        """Where reading stopped in this text, whichever file had it then. 0 if it is new."""
        for cursor in sorted(self._old, key=lambda each: -each.offset):
            is_free = cursor.inode == inode or cursor not in taken
            if is_free and cursor.offset and _mark(stream, cursor.offset) == cursor.mark:
                self._resumed.add(cursor)
                return cursor.offset
        return 0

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
        if self._before and self.is_behind:  # Files that an edit brought in may be yet to come.
            return replace(self._before, cursors=(*self._new, *kept), written=written)
        return TailPosition((*self._new, *kept), written, self._path, self._looked)


def _lines(
    stream: IO[bytes], start: int, encoding: str, most: int, is_live: bool
) -> Iterator[tuple[bytes, int]]:
    """Each whole line in UTF-8 without its end, and its size in the file."""
    # These give back the very bytes that were read.
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    stream.seek(start)
    text = io.TextIOWrapper(stream, encoding, errors, newline="")
    try:
        with suppress(UnicodeDecodeError):  # It ends in half a character.
            # A byte order mark alone would make a cursor that fits any file.
            while (line := text.readline(most)) not in ("", "\ufeff"):
                if is_live and not line.endswith(("\n", "\r")) and len(line) < most:
                    return
                # A writer that kept its place in a truncated file leaves NULs before its next line,
                # and one that writes wider characters than the file began with, between letters.
                bare = line.replace("\0", "").lstrip("\ufeff").rstrip("\r\n")
                yield bare.encode("utf-8", errors), len(line.encode(encoding, errors))
    finally:
        text.detach()


def _born(file: str) -> int:
    """When it was made, in nanoseconds, or 0 if that is not kept. On Linux only `stat` tells."""
    if seconds := getattr(os.stat(file), "st_birthtime", 0):
        return int(seconds * 1e9)
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        told = subprocess.run(["stat", "-Lc", "%.9W", file], capture_output=True, timeout=5)
        return int(re.sub(rb"\D", b"", told.stdout))
    return 0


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
        try:
            found[file] = os.stat(file)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ELOOP):
                raise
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
