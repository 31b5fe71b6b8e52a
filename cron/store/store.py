"""One writer with group commit, and one reader."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import anyio
import anyio.to_thread
import structlog

from cron.store.changes import Changes
from cron.store.connection import BUSY_TIMEOUT, Connection, check_sqlite, damaged, explain
from cron.store.guard import FileGuard
from cron.store.migrate import create, migrate
from cron.store.tx import Tx
from cron.support.errors import StoreError
from cron.support.text import has_words

Result = TypeVar("Result")
Work = Callable[[Tx], Any]

# Seconds between checks that the open file is still the one in the home.
CHECK_EVERY = 1.0
_LARGEST_GROUP = 64
# The next ticks would only take these again.
_FREE_PAGES_KEPT = 32
_PAGES_FREED_AT_ONCE = 1024
# A checkpoint delays the claim behind it, so they come at 16 MiB of log, not at SQLite's 4.
# Without fullfsync, macOS may leave a commit in the drive's cache. Other systems ignore it.
_PRAGMAS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA wal_autocheckpoint = 4096;
    PRAGMA journal_size_limit = 20971520;
"""
# Each commit empties the reader's cache, so a large one would only keep what a scan left behind.
_READER_PRAGMAS = "PRAGMA query_only = ON; PRAGMA cache_size = -256;"

log = structlog.get_logger()


class Store:
    """The functions it is given run on another thread, and a write may run more than once."""

    _writer: Connection
    _reader: Connection

    def __init__(self, path: Path, busy_timeout: float) -> None:
        self._path, self._busy_timeout = path, busy_timeout
        self._guard, self._checked_at = FileGuard(path), time.monotonic()
        self._connections: list[Connection] = []
        self._is_open = asyncio.Event()
        # A file from before format 3 can shrink only once it has been written anew.
        self._was_rewritten = False
        # Called on the writer's thread as that goes on, which may take minutes and holds up ticks.
        self.on_rewriting: Callable[[], None] = lambda: None
        # Why nothing can be written any more.
        self.fault: str | None = None
        # Called when the file has been deleted and put back.
        self.on_restored: Callable[[], None] = lambda: None
        # Each entry has a waiting task, so the number of tasks bounds the queue.
        self._queue: list[tuple[Work, asyncio.Future[Any]]] = []
        self._flusher: asyncio.Task[None] | None = None
        self.listeners: list[Callable[[Changes], None]] = []

    async def read(self, query: Callable[[Tx], Result]) -> Result:
        def in_snapshot(db: sqlite3.Connection) -> Result:
            db.execute("BEGIN")
            try:
                return query(Tx(db))
            finally:
                db.rollback()

        await self._is_open.wait()
        if not self._connections:
            raise StoreError(self.fault or "The database is closed.")
        return await self._reader.run(in_snapshot)

    async def write(self, work: Callable[[Tx], Result]) -> Result:
        """All or nothing, and on disk when it returns. A cancelled caller still gets the result."""
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.append((work, future))
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush())
        with anyio.CancelScope(shield=True):
            await future
        return future.result()

    async def watch_for_overwrites(self) -> None:
        """For a process that stays: also notice another database being copied over this one."""
        with suppress(StoreError):  # A full or locked disk is reported by the next write.
            await self._writer.run(self._guard.stamp)

    async def drop_cache(self) -> None:
        """After reading every job once, as a start does."""
        await self._writer.run(lambda db: db.execute("PRAGMA shrink_memory").close())

    async def shrink(self) -> None:
        """Gives free pages back to the file system, in steps between which commits go on."""
        await self._is_open.wait()
        while not self.fault and await self._writer.run(self._shrink_once):
            pass

    def _shrink_once(self, db: sqlite3.Connection) -> bool:
        free, pages, is_incremental = (
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("freelist_count", "page_count", "auto_vacuum")
        )
        if free < max(_FREE_PAGES_KEPT, pages // 50):
            return False
        if is_incremental:
            db.executescript(f"PRAGMA incremental_vacuum({_PAGES_FREED_AT_ONCE})")
        elif free >= pages // 4 and not self._was_rewritten:
            self._was_rewritten = True  # Without room for the copy, each try would fill the disk.
            db.set_progress_handler(self.on_rewriting, 100_000)
            try:
                db.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
            finally:
                db.set_progress_handler(None, 0)
        else:
            return False
        db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        return True

    async def _flush(self) -> None:
        while self._queue:
            group, self._queue = self._queue[:_LARGEST_GROUP], self._queue[_LARGEST_GROUP:]
            await self._commit(group)
        self._flusher = None

    async def _commit(self, group: list[tuple[Work, asyncio.Future[Any]]]) -> None:
        try:
            if self.fault or time.monotonic() - self._checked_at >= CHECK_EVERY:
                await self._check_file()
            results, changes = await self._writer.run(lambda db: _transact(db, group))
        except Exception as error:
            if len(group) > 1 and not (isinstance(error, StoreError) and error.may_pass):
                for entry in group:  # One of them is at fault, and must fail alone.
                    await self._commit([entry])
                return
            for _, future in group:
                if not future.done():
                    future.set_exception(error)
            return
        for (_, future), result in zip(group, results, strict=True):
            if not future.done():
                future.set_result(result)
        for listener in self.listeners:
            try:
                listener(changes)
            except Exception:
                log.exception("listener_failed")

    async def _check_file(self) -> None:
        """Puts back a file that was deleted. Raises StoreError if the home has another, or none."""
        if not self.fault:
            if await self._writer.run(self._guard.is_deleted):
                await self._restore()
            else:
                self.fault = await self._writer.run(self._guard.fault)
            self._checked_at = time.monotonic()
        if self.fault:
            raise StoreError(self.fault)

    async def _restore(self) -> None:
        copy = await self._writer.run(self._guard.copy)
        self._is_open.clear()
        try:
            await self._disconnect()
            await anyio.to_thread.run_sync(self._guard.put_back, copy)
            await self._connect()
        except (OSError, StoreError) as error:
            self.fault = f"The database was deleted, and its copy {copy} could not be used: {error}"
            return
        finally:
            self._is_open.set()
        log.error("database_restored", error=f"{self._path} was deleted, and has been put back.")
        await self.watch_for_overwrites()
        with suppress(OSError):
            await anyio.to_thread.run_sync(self.on_restored)

    async def _connect(self) -> None:
        try:
            await anyio.to_thread.run_sync(_ensure_exists, self._path)
            for _ in range(2):
                await (connection := Connection(self._path, self._busy_timeout))
                self._connections.append(connection)
        except sqlite3.Error as error:
            raise explain(error, self._path) from error
        self._writer, self._reader = self._connections
        await self._writer.run(lambda db: migrate(db, self._path))
        await self._writer.run(lambda db: db.executescript(_PRAGMAS))
        await self._reader.run(lambda db: db.executescript(_READER_PRAGMAS))
        for each in (self._writer, self._reader):
            await each.run(lambda db: db.create_function("has_words", 2, has_words))
        await self._writer.run(self._guard.remember)
        self._is_open.set()

    async def _disconnect(self) -> None:
        while self._connections:
            await self._connections.pop().close()

    async def _close(self) -> None:
        if self._flusher:
            await self._flusher
        if self._is_open.is_set():
            with suppress(StoreError):  # Closing a deleted file would lose it.
                await self._check_file()
        await self._disconnect()


def _transact(db: sqlite3.Connection, group: list[tuple[Work, Any]]) -> tuple[list[Any], Changes]:
    db.execute("BEGIN IMMEDIATE")
    try:
        tx = Tx(db)
        results = [work(tx) for work, _ in group]
        db.commit()
    except BaseException:
        db.rollback()
        raise
    for action in tx.after_commit:
        action()
    return results, tx.changes


@asynccontextmanager
async def open_store(path: Path, busy_timeout: float = BUSY_TIMEOUT) -> AsyncIterator[Store]:
    """Creates or migrates the database. Raises StoreError if it is damaged or too new."""
    check_sqlite()
    store = Store(path, busy_timeout)
    try:
        await store._connect()
        yield store
    finally:
        with anyio.CancelScope(shield=True):
            await store._close()


def _ensure_exists(path: Path) -> None:
    if not path.exists():
        create(path)
    elif path.stat().st_size == 0:
        # SQLite would take it for a new database, and delete the log beside it.
        raise damaged(path, "it is empty")
