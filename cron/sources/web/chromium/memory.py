"""A limit on pages' memory. Chromium's own flags bound only the heap of their JavaScript."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_EVERY = 0.1
# Looks at the known processes between two searches for new ones, which cost far more.
_SEARCH_EVERY = 5


class MemoryGuard:
    """Ends the largest of Chromium's page processes when it, or all together, take too much."""

    def __init__(self) -> None:
        self.kills = 0
        self._limits: list[int] = []
        self._task: asyncio.Task[None] | None = None

    @contextmanager
    def page(self, limit: int) -> Iterator[None]:
        self._limits.append(limit)
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            self._limits.remove(limit)

    async def _watch(self) -> None:
        while self._limits:
            renderers = await asyncio.to_thread(_renderers)
            for _ in range(_SEARCH_EVERY):
                self._check(renderers)
                await asyncio.sleep(_EVERY)

    def _check(self, renderers: list[psutil.Process]) -> None:
        sizes = {}
        for process in renderers:
            with suppress(psutil.Error):
                used = process.memory_info()
                sizes[process] = used.rss - getattr(used, "shared", 0)
        if not (sizes and self._limits):
            return
        largest = max(sizes, key=sizes.__getitem__)
        # Each site whose frame a page shows has a process of its own.
        if sizes[largest] > max(self._limits) or sum(sizes.values()) > 2 * sum(self._limits):
            self.kills += 1
            with suppress(psutil.Error):
                largest.kill()


def _renderers() -> list[psutil.Process]:
    """Only this helper's own."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "--type=renderer" in " ".join(process.cmdline()):
                found.append(process)
    return found
