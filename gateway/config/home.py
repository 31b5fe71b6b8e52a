"""Where a gateway keeps its files. Every command loads this, so it imports almost nothing."""

import os
from collections.abc import Callable
from contextlib import chdir
from typing import TYPE_CHECKING

from cron.support.errors import Refusal
from cron.support.locks import is_locked

if TYPE_CHECKING:
    from pathlib import Path

_SOCKET = "gateway.sock"
_LONGEST_SOCKET_PATH = 103


class _Inside:
    """A path in the home. It is made on use, since importing pathlib is a tenth of a command."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, home: "Home", owner: type) -> "Path":
        from pathlib import Path

        return Path(home.folder, self._name)


class Home:
    root = _Inside("")
    config = _Inside("config.toml")
    dotenv = _Inside(".env")
    scripts = _Inside("scripts")
    skills = _Inside("skills")
    database = _Inside("cron/state.db")
    output = _Inside("cron/output")
    owners = _Inside("cron/owners")
    socket = _Inside(_SOCKET)
    lock = _Inside("gateway.lock")
    token = _Inside("gateway.token")
    read_only_token = _Inside("read-only.token")
    sessions = _Inside("sessions")

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        named = root or os.environ.get("WAKEGATE_HOME", "").strip() or "~/.wakegate"
        self.folder = os.path.abspath(os.path.expanduser(named))

    def create(self) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (self.scripts, self.skills, self.output):
                folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Refusal(
                f"The home {self.root} cannot be made: {error.strerror}. "
                "Set WAKEGATE_HOME to a folder that you may write to."
            ) from None

    def at_socket(self, use: Callable[[str], None]) -> None:
        """Calls `bind` or `connect` with a path that fits, however deep the home is."""
        path = os.path.join(self.folder, _SOCKET)
        if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
            use(path)
        else:
            with chdir(self.folder):
                use(_SOCKET)

    def gateway_pid(self) -> int | None:
        """The pid that the last gateway to start wrote down."""
        try:
            return int(self.lock.read_text())
        except (OSError, ValueError):
            return None

    def is_locked(self) -> bool:
        """Whether a gateway process holds this home."""
        return is_locked(self.lock)
