"""What the user is told about one imported job."""

from collections.abc import Collection
from dataclasses import dataclass, field

# Ends an obstacle that a later import cannot check, and so repeats until the job is resumed.
_YOUR_CALL = "Resume the job when that is settled."


@dataclass
class ImportNotes:
    differences: list[str] = field(default_factory=list)
    # Each says why the job cannot work as it did, and the fix. A job that has one stays paused.
    obstacles: list[str] = field(default_factory=list)
    # Those of them that no check can find again.
    to_settle: list[str] = field(default_factory=list)
    _explained: set[str] = field(default_factory=set)

    def differs(self, text: str) -> None:
        if text not in self.differences:
            self.differences.append(text)

    def blocks(self, text: str, *, explains: Collection[str] = (), checkable: bool = False) -> None:
        """`explains` has the options whose script, skill, channel or provider this home lacks.

        Such an obstacle is `checkable`: the usual checks find it for as long as it lasts.
        """
        checkable = checkable or bool(explains)
        text = text if checkable else f"{text} {_YOUR_CALL}"
        if text not in self.obstacles:
            self.obstacles.append(text)
            self.to_settle += [] if checkable else [text]
        self._explained.update(explains)

    def refused(self, option: str | None, text: str) -> None:
        """A refusal from the usual checks, unless an obstacle already says it better."""
        if option not in self._explained:
            self.blocks(text, checkable=True)
