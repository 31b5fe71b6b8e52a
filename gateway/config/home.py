"""Where a gateway keeps its files. Every command loads this, so it imports almost nothing."""

import os
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

from cron.support.errors import Refusal
from cron.support.locks import is_locked

_LONGEST_SOCKET_PATH = 103


class Home:
    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        named = root or os.environ.get("WAKEGATE_HOME", "").strip() or "~/.wakegate"
        self.root = Path(os.path.abspath(os.path.expanduser(named)))
        self.config = self.root / "config.toml"
        self.dotenv = self.root / ".env"
        self.scripts = self.root / "scripts"
        self.skills = self.root / "skills"
        self.database = self.root / "cron" / "state.db"
        self.output = self.root / "cron" / "output"
        self.owners = self.root / "cron" / "owners"
        self.socket = self.root / "gateway.sock"
        self.lock = self.root / "gateway.lock"
        self.token = self.root / "gateway.token"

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
        if len(os.fsencode(self.socket)) <= _LONGEST_SOCKET_PATH:
            use(str(self.socket))
        else:
            with chdir(self.root):
                use(self.socket.name)

    def gateway_pid(self) -> int | None:
        """The pid that the last gateway to start wrote down."""
        try:
            return int(self.lock.read_text())
        except (OSError, ValueError):
            return None

    def is_locked(self) -> bool:
        """Whether a gateway process holds this home."""
        return is_locked(self.lock)
