"""A folder's files as JSON Lines, which the plain format reads as items."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from cron.support.units import MIB, MINUTE

# A file that was written this recently may not be whole yet.
STILL_FOR = 1.0
# A larger file is known by its time, as reading it on every start would cost too much.
_LARGEST_HASHED = 16 * MIB
# One that never holds still, such as a log, is listed as it is after this long.
_LONGEST_GROWTH = 10 * MINUTE
_MOST_REMEMBERED = 200_000


class _Entry(Struct, frozen=True):
    """`line` is what the listing last said of the file, if anything."""

    stamp: tuple[int, ...]
    line: str | None
    growing_since: float | None = None


# The last listing of each path, to spare reading its files again.
_listings: dict[str, dict[str, _Entry]] = {}
_lock = threading.Lock()


def age_of(status: os.stat_result) -> float:
    """Seconds since it was written. A time in the future says nothing."""
    age = time.time() - status.st_mtime
    return age if age > -STILL_FOR else STILL_FOR


def list_files(path: str, files: list[str], check_stopped: Callable[[], object]) -> bytes:
    """A file that is still being written stays as it last was, or out of the list."""
    before, entries = _listings.get(path), {}
    for file in files:
        check_stopped()
        with suppress(FileNotFoundError):
            entries[file] = _entry(file, (before or {}).get(file), is_first=before is None)
    with _lock:
        _listings.pop(path, None)
        _listings[path] = entries
        while sum(len(each) + 1 for each in _listings.values()) > _MOST_REMEMBERED:
            del _listings[next(iter(_listings))]
    return "".join(entry.line or "" for entry in entries.values()).encode()


def _entry(file: str, old: _Entry | None, *, is_first: bool) -> _Entry:
    status, now = os.stat(file), time.monotonic()
    stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if old and old.stamp == stamp:
        return old
    if age_of(status) >= STILL_FOR:
        return _Entry(stamp, _line(file, status))
    since = old.growing_since if old and old.growing_since is not None else now
    if is_first or now - since > _LONGEST_GROWTH:
        return _Entry((), _line(file, status), now)
    return _Entry((), old.line if old else None, since)


def _line(file: str, status: os.stat_result) -> str:
    shown = os.fsencode(file).decode(errors="backslashreplace")
    fields = {"path": shown, "name": os.path.basename(shown), "size": status.st_size}
    if status.st_size <= _LARGEST_HASHED and os.access(file, os.R_OK):
        with open(file, "rb") as stream:
            fields["sha256"] = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    else:
        fields["modified"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(status.st_mtime))
    return json.dumps(fields, ensure_ascii=False) + "\n"
