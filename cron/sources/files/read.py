"""Reading a file's content, a folder's files, or the new lines of a log."""

import os
import stat
import threading
from contextlib import suppress

import anyio
import anyio.to_thread
from msgspec import to_builtins
from msgspec.structs import replace

from cron.formats import bundle
from cron.formats.reader import Reader
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.sources.files.listing import STILL_FOR, age_of, list_files
from cron.sources.files.pattern import Pattern
from cron.sources.limits import max_bytes, position_of, too_large
from cron.support.cancel import Stopped
from cron.support.errors import SourceError
from cron.support.memory import bodies

# How often a look waits for files that have just been written, or are being rotated.
_WAITS = 5
_TYPES = {".html": "text/html", ".htm": "text/html", ".xml": "application/xml"}
# A thread that a dead network mount has caught may never end, so no second one follows it.
_stuck: dict[str, threading.Event] = {}


class _MustReserve(Exception):
    """Raised before reading more bytes than the run has reserved."""

    def __init__(self, size: int) -> None:
        self.size = size


async def read(request: SourceRequest) -> Page | None:
    with request.cancel.scope():
        try:
            return await _read(request, bodies.TINY)
        except _MustReserve as need:
            size = need.size
        await bodies.reserve(size)
        return await _read(request, None)
    raise Stopped


async def _read(request: SourceRequest, most: int | None) -> Page:
    """Files are read in a thread, which is left behind if it hangs."""
    spec, reader, path = request.spec, _Reader(request, most), request.spec.monitor_path or ""
    too_slow = SourceError(
        f"{path} could not be read in {spec.script_timeout}. Check its disk, or raise "
        "--script-timeout."
    )
    if path in _stuck and not _stuck[path].is_set():
        raise too_slow
    _stuck.pop(path, None)
    with request.cancel.scope():
        async with request.places.script(request.cancel):
            try:
                with anyio.fail_after(spec.script_timeout):
                    return await anyio.to_thread.run_sync(reader.read, abandon_on_cancel=True)
            except TimeoutError:
                _stuck[path] = reader.idle
                raise too_slow from None
            except OSError as error:
                problem = f"{_shown(error.filename or path)} cannot be read: {error.strerror}."
                raise SourceError(f"{problem} Check --monitor-path.", may_pass=True) from None
            finally:
                reader.stopped.set()
    raise Stopped


def _shown(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


class _Reader:
    def __init__(self, request: SourceRequest, most: int | None) -> None:
        self._request, self._spec, self._most = request, request.spec, most
        self._path, self._limit = request.spec.monitor_path or "", max_bytes(request.spec)
        self._pattern, self.stopped = Pattern.of(self._path), threading.Event()
        self._home, self._skipped = request.home, dict[str, str]()
        self.idle = threading.Event()
        self.idle.set()
        # A first look that waited would take what changes meanwhile for the baseline.
        self._waits = _WAITS if request.seen or request.force or request.spec.settle else 0

    def read(self) -> Page:
        self.idle.clear()
        try:
            page = self._tail() if self._spec.monitor_tail else self._contents()
        finally:
            self.idle.set()
        if not self._skipped:
            return page
        path, problem = min(self._skipped.items())
        more = f", and {len(self._skipped) - 1:,} more," * (len(self._skipped) > 1)
        warning = f"{_shown(path)}{more} could not be read and was left out: {problem}."
        first, *rest = page.parts or (page,)
        first = replace(first, warnings=(*first.warnings, warning))
        return replace(page, parts=(first, *rest)) if page.parts else first

    def _files(self) -> list[str]:
        return self._pattern.files(self._home, self._check_stopped, self._skipped)

    def _check_stopped(self) -> None:
        if self.stopped.is_set():
            raise Stopped

    def _contents(self) -> Page:
        files = self._when_still()
        if self._pattern.is_one_file or Reader(self._spec).parses:
            self._check_size(files)
        if self._pattern.is_one_file:
            return self._file(files[0], self._limit)
        if not Reader(self._spec).parses:
            listing = list_files(self._path, files, self._check_stopped)
            if self._spec.monitor_max_bytes and len(listing) > self._limit:
                raise too_large(self._limit)
            return Page(listing)
        parts, room = [], self._limit
        for file in files:
            with suppress(FileNotFoundError):
                parts.append(self._file(file, room))
                room -= len(parts[-1].body)
        return (
            Page(b"", parts=tuple(parts)) if parts else Page(bundle.pack([]), bundle.CONTENT_TYPE)
        )

    def _check_size(self, files: list[str]) -> None:
        size = 0
        for file in files:
            with suppress(FileNotFoundError):
                size += os.stat(file).st_size
        if self._most is not None and size > self._most:
            raise _MustReserve(min(size, self._limit))

    def _when_still(self) -> list[str]:
        """The files, once none has just been written, or after a few seconds."""
        files = self._files()
        for _ in range(self._waits):
            youngest = STILL_FOR
            for file in files:
                with suppress(FileNotFoundError):
                    youngest = min(youngest, age_of(os.stat(file)))
            if youngest >= STILL_FOR or self.stopped.wait(STILL_FOR - youngest + 0.01):
                break
            files = self._files()
        return files

    def _file(self, file: str, room: int) -> Page:
        mode = os.stat(file).st_mode
        if not stat.S_ISREG(mode):
            fix = "End --monitor-path with a /." if stat.S_ISDIR(mode) else "Use --monitor-command."
            raise SourceError(f"{file} is not a plain file. {fix}")
        with open(file, "rb") as stream:
            if len(body := stream.read(room + 1)) > room:
                raise too_large(self._limit)
        return Page(body, _TYPES.get(os.path.splitext(file)[1].lower()))

    def _tail(self) -> Page:
        # It loads three kinds of compression.
        from cron.sources.files.tail import Rotating, Tail, TailPosition

        for tries_left in reversed(range(_WAITS)):
            tail = Tail(self._path, position_of(self._request, TailPosition), self._limit)
            try:
                position = tail.read(self._files())
                break
            except Rotating:
                if not tries_left or self.stopped.wait(0.2):
                    raise
        if tail.is_behind:
            tail.warnings.append(
                f"The log has gained more than {self._limit:,} bytes. The next look reads on. "
                "Look more often, or raise --monitor-max-bytes."
            )
        return Page(bytes(tail.text), position=to_builtins(position), warnings=tuple(tail.warnings))
