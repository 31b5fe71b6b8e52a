"""One writer with group commit, and one reader."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

import anyio
import anyio.to_thread
import structlog

from cron.store.changes import Changes
from cron.store.connection import BUSY_TIMEOUT, Connection, damaged, explain
from cron.store.migrate import create, migrate
from cron.store.tx import Tx
from cron.support.errors import StoreError

Result = TypeVar("Result")
Work = Callable[[Tx], Any]

_LARGEST_GROUP = 64
# A checkpoint delays the claim behind it, so they come at 16 MiB of log, not at SQLite's 4.
_PRAGMAS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA wal_autocheckpoint = 4096;
    PRAGMA journal_size_limit = 20971520;
"""

log = structlog.get_logger()


class Store:
    """The functions it is given run on another thread, and a write may run more than once."""

    def __init__(self, writer: Connection, reader: Connection) -> None:
        self._writer, self._reader = writer, reader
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

    async def _flush(self) -> None:
        while self._queue:
            group, self._queue = self._queue[:_LARGEST_GROUP], self._queue[_LARGEST_GROUP:]
            await self._commit(group)
        self._flusher = None

    async def _commit(self, group: list[tuple[Work, asyncio.Future[Any]]]) -> None:
        try:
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
    async with AsyncExitStack() as stack:
        try:
            await anyio.to_thread.run_sync(_ensure_exists, path)
            writer, reader = [await _connect(stack, path, busy_timeout) for _ in range(2)]
        except sqlite3.Error as error:
            raise explain(error, path) from error
        await writer.run(lambda db: migrate(db, path))
        await writer.run(lambda db: db.executescript(_PRAGMAS))
        await reader.run(lambda db: db.executescript("PRAGMA query_only = ON"))
        yield Store(writer, reader)


def _ensure_exists(path: Path) -> None:
    if not path.exists():
        create(path)
    elif path.stat().st_size == 0:
        # SQLite would take it for a new database, and delete the log beside it.
        raise damaged(path, "it is empty")


async def _connect(stack: AsyncExitStack, path: Path, busy_timeout: float) -> Connection:
    connection = Connection(path, busy_timeout)
    await connection

    async def close() -> None:
        with anyio.CancelScope(shield=True):
            await connection.close()

    stack.push_async_callback(close)
    return connection
