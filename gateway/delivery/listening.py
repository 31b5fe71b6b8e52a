"""What the service and the chat door share: how listening goes, and pairings under way."""

from dataclasses import dataclass, field

import anyio

from cron.records.chat import Update
from gateway.config.channels import ChannelSettings


@dataclass
class Pairing:
    """Whoever sends `code` to the channel's bot before `expires_at` is `found`."""

    settings: ChannelSettings
    code: str
    expires_at: float
    found: Update | None = None
    error: str | None = None
    ended: anyio.Event = field(default_factory=anyio.Event)


@dataclass
class Listening:
    # By channel: why its taps and replies may not be arriving, with the cure.
    problems: dict[str, str] = field(default_factory=dict)
    pairings: dict[str, Pairing] = field(default_factory=dict)
    changed: anyio.Event = field(default_factory=anyio.Event)

    def announce_change(self) -> None:
        """The config or the pairings have changed, so the door looks at them again."""
        self.changed.set()
        self.changed = anyio.Event()

    @property
    def warnings(self) -> list[str]:
        return [
            f"Channel '{name}' may be missing taps and replies. {problem}"
            for name, problem in sorted(self.problems.items())
        ]
