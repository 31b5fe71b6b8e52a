"""Bytes that wait outside memory: past a small size, they go to a file that has no name."""

import asyncio
import os
import tempfile
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from cron.support.errors import SourceError
from cron.support.units import KIB

IN_MEMORY = 256 * KIB
# One thread, so that a read comes after the writes before it.
_DISK = ThreadPoolExecutor(1, "spool")


class Spool:
    """Written once, and then read any number of times. Its file goes when it does."""

    def __init__(self, folder: Path) -> None:
        self.size = 0
        self._folder, self._chunks, self._on_disk = folder, list[bytes](), 0
        self._file: IO[bytes] | None = None
        self._error: OSError | None = None

    def add(self, data: bytes) -> asyncio.Future[None] | None:
        """If it returns a future, wait for that before adding more."""
        self._chunks.append(data)
        self.size += len(data)
        return self.to_disk() if self.size - self._on_disk > IN_MEMORY else None

    async def write(self, data: bytes) -> None:
        if writing := self.add(data):
            await writing

    def to_disk(self) -> asyncio.Future[None]:
        chunks, self._chunks, self._on_disk = self._chunks, [], self.size
        # A write that was dropped would leave a hole.
        return asyncio.shield(asyncio.wrap_future(_DISK.submit(self._write, chunks)))

    async def flush(self) -> None:
        """Moves all of it to the disk. Raises SourceError."""
        await self.to_disk()
        self._check()

    async def read(self, most: int | None = None, start: int = 0) -> bytes:
        """Raises SourceError."""
        end = self.size if most is None else min(self.size, start + most)
        if not self._on_disk:
            self._chunks = [b"".join(self._chunks)]
            return self._chunks[0][start:end]
        await self.flush()
        return await asyncio.wrap_future(_DISK.submit(self._read, start, end))

    def copy_to(self, file: IO[bytes]) -> None:
        """Blocks, and is for a spool whose writes have been waited for. Raises OSError."""
        if self._error:
            raise self._error
        for start in range(0, self._on_disk, IN_MEMORY):
            file.write(self._read(start, start + IN_MEMORY))
        file.writelines(self._chunks)

    def _write(self, chunks: list[bytes]) -> None:
        try:
            if not self._file:
                self._folder.mkdir(exist_ok=True)
                self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            data = memoryview(b"".join(chunks))
            while data:
                data = data[os.write(self._file.fileno(), data) :]
        except OSError as error:
            self._error = self._error or OSError(*error.args)

    def _read(self, start: int, end: int) -> bytes:
        assert self._file
        return os.pread(self._file.fileno(), end - start, start)

    def _check(self) -> None:
        if self._error:
            problem = f"The source's data could not be kept in {self._folder}"
            raise SourceError(
                f"{problem}: {self._error.strerror}. Is the disk full?", may_pass=True
            )
