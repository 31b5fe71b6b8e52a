#!/usr/bin/env python3
"""Print the lines added to a log since the last run, or only those that match PATTERN.

Usage: log_tail.py FILE [PATTERN]

The first run is quiet. After a rotation, the rest of the old file is read from beside the log:
app.log.1, app.log.2.gz, app.log-20270105, app-2027-01-05.log or app.log.old.
"""

import argparse
import gzip
import hashlib
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

MAX_CURSORS = 10
MAX_OUTPUT = 4 * 1024 * 1024  # the rest is left for the next run
CHUNK = 1024 * 1024  # a longer line is read as several


class Cursor(NamedTuple):
    """How far a file was read. The mark recognises that text in a copy or an archive."""

    inode: int
    offset: int
    mark: str


def mark(stream: BufferedIOBase, offset: int) -> str:
    stream.seek(0)
    sample = stream.read(min(offset, 512))
    stream.seek(max(offset - 512, 0))
    return hashlib.sha256(sample + stream.read(min(offset, 512))).hexdigest()[:16]


def rotated(log: Path) -> list[Path]:
    """The log's rotated files, oldest first."""
    name, stem, suffix = map(re.escape, (log.name, log.stem, log.suffix))
    pattern = rf"({name}[._-](\d[\d._T-]*|old)|{stem}[._-]\d{{4}}-?\d\d[\d._T-]*{suffix})(\.gz)?"
    files = {file for file in log.parent.iterdir() if re.fullmatch(pattern, file.name)}
    # While app.log.1 exists, app.log.1.gz is still being written.
    files -= {file.with_name(f"{file.name}.gz") for file in files}
    # The log may be a link to today's dated file.
    files = {file for file in files if not (log.exists() and file.samefile(log))}
    return sorted(files, key=lambda file: file.stat().st_mtime_ns)


def resume(stream: BufferedIOBase, cursors: list[Cursor], elsewhere: set[int]) -> int:
    """Where reading stopped, or 0 in a new or truncated file."""
    inode = os.fstat(stream.fileno()).st_ino
    for cursor in sorted(cursors, key=lambda c: (c.inode != inode, -c.offset)):
        possible = cursor.offset and (cursor.inode == inode or cursor.inode not in elsewhere)
        if possible and mark(stream, cursor.offset) == cursor.mark:
            return cursor.offset
    return 0


def whole_lines(stream: BufferedIOBase, *, live: bool) -> Iterator[bytes]:
    while line := stream.readline(CHUNK):
        if live and not line.endswith(b"\n") and len(line) < CHUNK:
            stream.seek(-len(line), os.SEEK_CUR)  # half written: leave it for the next run
            return
        yield line


def matching(raw: bytes, pattern: re.Pattern[str]) -> bytes:
    # A writer that kept its place in a truncated file leaves NULs before its next line.
    line = raw.lstrip(b"\0").decode("utf-8-sig", errors="replace").rstrip("\r\n")
    return f"{line}\n".encode() if line.strip() and pattern.search(line) else b""


def report(
    log: Path, files: list[Path], cursors: list[Cursor], pattern: re.Pattern[str] | None
) -> int:
    """Prints the unread lines, and moves `cursors` past just those. Returns their size.

    With no pattern, as on the first run, it only finds each file's end.
    """
    before, elsewhere = list(cursors), {file.stat().st_ino for file in files if file != log}
    size = 0
    for file in files:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
            if pattern:
                stream.seek(resume(stream, before, elsewhere))
            else:
                stream.seek(max(stream.seek(0, os.SEEK_END) - CHUNK, 0))
            for raw in whole_lines(stream, live=file == log):
                size += sys.stdout.buffer.write(matching(raw, pattern)) if pattern else 0
                if size >= MAX_OUTPUT:
                    break
            inode, offset = os.fstat(stream.fileno()).st_ino, stream.tell()
            others = [cursor for cursor in cursors if cursor.inode != inode]
            cursors[:] = [Cursor(inode, offset, mark(stream, offset)), *others][:MAX_CURSORS]
        if size >= MAX_OUTPUT:
            break
    return size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("pattern", nargs="?", default="", metavar="PATTERN")
    args = parser.parse_args()
    try:
        pattern = re.compile(args.pattern)
    except re.error as error:
        parser.error(f"PATTERN is not a regular expression: {error}")
    log = args.file.expanduser().absolute()
    state = json.loads(os.environ.get("WAKEGATE_STATE") or "{}")
    first_run = not isinstance(state, dict) or state.get("file") != str(log)
    cursors = [] if first_run else [Cursor(*cursor) for cursor in state["cursors"]]

    old_files = rotated(log)
    # Just after a rotation, the new log may not exist yet.
    live = [] if old_files and not first_run and not log.exists() else [log]
    written = log.stat().st_mtime_ns if live else state["written"]
    since = written if first_run else state["written"]
    files = [file for file in old_files if file.stat().st_mtime_ns >= since] + live
    size = report(log, files, cursors, None if first_run else pattern)
    if size >= MAX_OUTPUT:
        written = since
        print("... and the next run reads on from here")
    state = {"file": str(log), "written": written, "cursors": cursors}
    print(json.dumps({"wakeAgent": size > 0, "state": state}))


if __name__ == "__main__":
    try:
        main()
    except (OSError, EOFError, zlib.error) as error:
        sys.exit(f"Cannot read the log: {error}")
