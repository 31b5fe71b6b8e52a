"""What the user is told about one imported job."""

from dataclasses import dataclass, field

# Ends an obstacle that a later import cannot check, and so repeats until the job is resumed.
YOUR_CALL = "Resume the job when that is settled."


@dataclass
class ImportNotes:
    differences: list[str] = field(default_factory=list)
    # Each says why the job cannot work as it did, and the fix. A job that has one stays paused.
    obstacles: list[str] = field(default_factory=list)
    _explained: list[str] = field(default_factory=list)

    def differs(self, text: str) -> None:
        if text not in self.differences:
            self.differences.append(text)

    def blocks(self, text: str, *, missing: str | None = None, checkable: bool = False) -> None:
        """`missing` names a script, skill, channel or provider that this home will lack.

        Such an obstacle is `checkable`: the usual checks find it for as long as it lasts.
        """
        text = text if missing or checkable else f"{text} {YOUR_CALL}"
        if text not in self.obstacles:
            self.obstacles.append(text)
        if missing:
            self._explained.append(f"'{missing}'")

    def refused(self, refusal: str) -> None:
        """A refusal from the usual checks, unless an obstacle already says it better."""
        if not any(name in refusal for name in self._explained):
            self.blocks(refusal, checkable=True)
