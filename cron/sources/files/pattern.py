"""Which files a --monitor-path names: one file, a folder's, or those that match a glob."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from msgspec import Struct

from cron.records.item import MAX_ITEMS
from cron.support.errors import SourceError

MAX_ENTRIES = 1_000_000
# How the paths in a home begin that the gateway itself writes.
WRITTEN_BY_RUNS = ("cron/", "gateway.")
# What browsers, editors and sync tools call a file until it is whole.
_UNFINISHED = re.compile(r"~\$.*|.*(?:\.(?:part|partial|crdownload|download|tmp|swp)|~)", re.I)


class Pattern(Struct, frozen=True):
    """`parts` are matched below the folder `root`, one a level. `**` is any number of levels."""

    root: str
    parts: tuple[str, ...]
    is_one_file: bool = False

    @classmethod
    def of(cls, path: str) -> Self:
        names = (f"{path}**" if path.endswith("/") else path).split("/")
        wild = next((n for n, name in enumerate(names) if "*" in name or "?" in name), None)
        if wild is None:
            return cls(os.path.dirname(path), (names[-1],), is_one_file=True)
        parts = (*names[wild:], *(["*"] if names[-1] == "**" else []))
        return cls("/".join(names[:wild]) or "/", parts)

    def covers(self, path: str) -> bool:
        """Whether it names this file, or a folder that may hold such files."""
        if self.is_one_file:
            return path == os.path.join(self.root, self.parts[0])
        if not path.startswith(inside := self.root.rstrip("/") + "/"):
            return False
        places = self._skipping({0})
        for name in path.removeprefix(inside).split("/"):
            places = self._after(places, name)
        return bool(places)

    def files(
        self, home: Path, check_stopped: Callable[[], object], skipped: dict[str, str]
    ) -> list[str]:
        """Sorted, and without the home's. `skipped` gains each bad entry, with what is wrong.

        Raises SourceError, or OSError for a folder that cannot be read.
        """
        if self.is_one_file:
            return [os.path.join(self.root, self.parts[0])]
        found = []
        for count, path in enumerate(self._walk(home, skipped)):
            check_stopped()
            found += [path] if path else []
            if len(found) > MAX_ITEMS or count > MAX_ENTRIES:
                raise SourceError(
                    f"{self.root} has more than {MAX_ITEMS:,} such files, or {MAX_ENTRIES:,} in "
                    "all. Watch a smaller folder, or a narrower glob."
                )
        return sorted(found)

    def _walk(self, home: Path, skipped: dict[str, str]) -> Iterator[str | None]:
        """A path or None for each entry. `**` follows no link, so there is no loop."""
        folders, own = [(self.root, self._skipping({0}))], os.stat(home)
        while folders:
            folder, places = folders.pop()
            try:
                is_home, entries = os.path.samestat(os.stat(folder), own), os.scandir(folder)
            except FileNotFoundError:
                if folder == self.root:
                    raise
                continue
            with entries:
                # A job must not be woken by its own runs.
                for entry in () if is_home and folder != self.root else entries:
                    if is_home and (entry.name + "/").startswith(WRITTEN_BY_RUNS):
                        continue
                    after = self._after(places, entry.name)
                    is_deeper = after - {len(self.parts)} and entry.name != "lost+found"
                    try:
                        if is_deeper and entry.is_dir(follow_symlinks="**" not in self.parts):
                            folders.append((entry.path, after))
                        yield entry.path if len(self.parts) in after and entry.is_file() else None
                    except OSError as error:
                        skipped[entry.path] = error.strerror or ""

    def _after(self, places: set[int], name: str) -> set[int]:
        """The places in `parts` that follow from these, one level down."""
        after = set()
        for place in places - {len(self.parts)}:
            part = self.parts[place]
            is_hidden = name.startswith(".") and not part.startswith(".")
            if is_hidden or (part.endswith("*") and _UNFINISHED.fullmatch(name)):
                continue
            if part == "**" or fnmatchcase(name, part):
                after.add(place + (part != "**"))
        return self._skipping(after)

    def _skipping(self, places: set[int]) -> set[int]:
        for place, part in enumerate(self.parts):
            if part == "**" and place in places:
                places.add(place + 1)
        return places
