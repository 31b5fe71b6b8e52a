"""The `files` tool: read, list and search inside the workdir, and never in the wakegate home."""

import os
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from itertools import islice
from pathlib import Path

import anyio.to_thread
from msgspec import Struct

from cron.support.errors import Refusal
from cron.support.secrets import Secrets
from cron.support.text import clip, decode
from cron.support.units import KIB, MIB
from gateway.agent.tools.base import PAGE, Arguments, Tool, tool

MAX_FILE = 64 * MIB
_MAX_ENTRIES, _MAX_MATCHES, _MAX_TAIL = 500, 100, 10_000
_SEARCH_SECONDS = 20
_UNSEARCHED = {".git", ".hg", ".venv", "node_modules", "__pycache__"}


class Workspace:
    """The folder that the tool may read. Its methods do blocking IO."""

    def __init__(self, workdir: str, home: Path) -> None:
        self.root, self._home = Path(os.path.expanduser(workdir)), home

    def locate(self, name: str) -> Path:
        """The real path, with symlinks resolved. Raises Refusal if that is out of bounds."""
        path = Path(os.path.realpath(self.root / name))
        if not path.is_relative_to(os.path.realpath(self.root)):
            raise Refusal(f"'{name}' leads outside the working folder, {self.root}.")
        if any(map(self.is_home, (path, *path.parents))):
            raise Refusal(
                f"'{name}' is inside the wakegate home, which the files tool never reads."
            )
        return path

    def is_home(self, path: Path) -> bool:
        # By identity, not by name: the file system may ignore letter case.
        try:
            return path.samefile(self._home)
        except OSError:
            return False

    def walk(self, top: Path) -> Iterator[Path]:
        """Regular files. Links are not followed, so all of them are in bounds."""
        if top.is_file():
            yield top
        for folder, folders, names in os.walk(top):
            kept = (name for name in folders if name not in _UNSEARCHED)
            folders[:] = sorted(name for name in kept if not self.is_home(Path(folder, name)))
            for path in (Path(folder, name) for name in sorted(names)):
                if not os.path.islink(path) and os.path.isfile(path):
                    yield path


class _Read(Struct, frozen=True):
    """Read a text file in the working folder. A negative start_line counts from the end."""

    path: str
    start_line: int = 1


class _List(Struct, frozen=True):
    """List a folder in the working folder."""

    path: str = "."


class _Search(Struct, frozen=True):
    """Find lines that contain text (not a regex; any letter case) in files matching glob."""

    text: str
    path: str = "."
    glob: str = "*"


def file_tools(workspace: Workspace, secrets: Secrets) -> list[Tool]:
    return [
        tool("read_file", _Read, _threaded(partial(_read, workspace, secrets))),
        tool("list_files", _List, _threaded(partial(_list, workspace))),
        tool("search_files", _Search, _threaded(partial(_search, workspace, secrets))),
    ]


def _threaded(work: Callable[[Arguments], str]) -> Callable[[Arguments], Awaitable[str]]:
    async def run(given: Arguments) -> str:
        try:
            return await anyio.to_thread.run_sync(work, given, abandon_on_cancel=True)
        except (OSError, ValueError) as error:
            raise Refusal(f"That cannot be read: {error}.") from None

    return run


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    size = path.stat().st_size
    if not path.is_file():
        raise Refusal(f"'{path.name}' is not a regular file.")
    if size > MAX_FILE:
        raise Refusal(f"'{path.name}' is over 64 MiB.")
    with path.open("rb") as file:
        if b"\0" in file.read(8 * KIB):
            raise Refusal(f"'{path.name}' is not UTF-8 text.")
        file.seek(0)
        yield from enumerate(file, 1)


def _read(workspace: Workspace, secrets: Secrets, given: _Read) -> str:
    lines, start = _lines(workspace.locate(given.path)), given.start_line
    if start < 0:
        lines = iter(deque(lines, maxlen=min(-start, _MAX_TAIL)))
    shown: list[str] = []
    room = PAGE
    for number, raw in islice(lines, max(start - 1, 0), None):
        line = clip(secrets.mask(decode(raw)).rstrip("\r\n"), PAGE - 1)
        room -= len(line) + 1
        if room < 0:
            shown.append(f"[… more follows: use start_line={number} …]")
            break
        shown.append(line)
    return "\n".join(shown)


def _list(workspace: Workspace, given: _List) -> str:
    with os.scandir(workspace.locate(given.path)) as entries:
        names = sorted(e.name + ("/" if e.is_dir(follow_symlinks=False) else "") for e in entries)
    if len(names) > _MAX_ENTRIES:
        names[_MAX_ENTRIES:] = [f"[… and {len(names) - _MAX_ENTRIES:,} more …]"]
    return "\n".join(names)


def _search(workspace: Workspace, secrets: Secrets, given: _Search) -> str:
    root, top = workspace.locate("."), workspace.locate(given.path)
    if not top.exists():
        raise Refusal(f"There is no '{given.path}'.")
    deadline, glob = time.monotonic() + _SEARCH_SECONDS, given.glob.removeprefix("**/")
    found: list[str] = []
    skipped = 0
    for path in workspace.walk(top):
        name = str(path.relative_to(root))
        try:
            if fnmatch(path.name, glob) or fnmatch(name, glob):
                matches = _matches(path, given.text.casefold(), secrets, deadline)
                found += (f"{name}:{match}" for match in islice(matches, _MAX_MATCHES - len(found)))
        except (OSError, Refusal):
            skipped += 1
        if len(found) >= _MAX_MATCHES or time.monotonic() > deadline:
            return "\n".join([*found, "[… stopped early: narrow the search …]"])
    note = [f"[{skipped:,} binary, oversized or unreadable files skipped]"] if skipped else []
    return "\n".join((found or ["No matches."]) + note)


def _matches(path: Path, needle: str, secrets: Secrets, deadline: float) -> Iterator[str]:
    for number, raw in _lines(path):
        if time.monotonic() > deadline:
            return
        if needle in (line := raw.decode(errors="replace")).casefold():
            # Matched again once masked, or a search could spell out a secret letter by letter.
            line = secrets.mask(line).strip()
            if (at := line.casefold().find(needle.strip())) >= 0:
                start = max(at - 100, 0)
                excerpt = line[start : at + 200]
                yield f"{number}: {'…' * (start > 0)}{excerpt}{'…' * (len(line) > at + 200)}"
