"""The waits that sites have asked for with Retry-After. They are kept in a file, over restarts."""

from contextlib import suppress
from pathlib import Path

import anyio
import anyio.to_thread
import msgspec
from msgspec import Struct

from cron.support.files import write_file
from cron.support.text import sha256
from cron.support.units import DAY

LONGEST_REST = DAY
_MOST_RESTING = 10_000


class Rest(Struct, frozen=True, array_like=True):
    since: float
    until: float
    status: str


class Rests:
    """Each is for a host or a URL, which is stored as a digest since it may hold a secret."""

    def __init__(self) -> None:
        self._rests: dict[str, Rest] | None = None
        self._saving, self._is_saved = anyio.Lock(), True

    async def find(self, home: Path, what: str, now: float) -> Rest | None:
        rest = (await self._loaded(home)).get(_key(what))
        # A clock that was set back must not stretch it.
        return rest if rest and rest.since <= now < rest.until else None

    async def add(self, home: Path, what: str, seconds: float, status: str, now: float) -> None:
        rests, known = await self._loaded(home), await self.find(home, what, now)
        rest = Rest(now, now + min(seconds, LONGEST_REST), status)
        if known and known.until >= rest.until:
            return
        rests[_key(what)], self._is_saved = rest, False
        async with self._saving:
            if not self._is_saved:  # One write serves all that came during the last.
                live = [(key, each) for key, each in rests.items() if each.until > now]
                rests.clear()
                rests.update(sorted(live, key=lambda pair: -pair[1].until)[:_MOST_RESTING])
                text, self._is_saved = msgspec.json.encode(rests).decode(), True
                with suppress(OSError):  # On a full disk, it still holds until a restart.
                    await anyio.to_thread.run_sync(write_file, str(_file(home)), text)

    async def _loaded(self, home: Path) -> dict[str, Rest]:
        if self._rests is None:
            saved = await anyio.to_thread.run_sync(_read, _file(home))
            self._rests = saved if self._rests is None else self._rests
        return self._rests


def _key(what: str) -> str:
    return sha256(what.encode(errors="replace"))[:32]


def _file(home: Path) -> Path:
    return home / "cron" / "retry-after.json"


def _read(file: Path) -> dict[str, Rest]:
    try:
        return msgspec.json.decode(file.read_bytes(), type=dict[str, Rest])
    except (OSError, msgspec.DecodeError):
        return {}
