"""The script that every contender runs. It prints nothing, and notes when it started."""

from collections import Counter
from dataclasses import dataclass

from tests.bench.report import require

SCRIPT = "probe.sh"
_STAMP_BYTES = len("1700000000.000000 000000\n")


def label(job):
    return f"{job:06}"


class Probe:
    """A job is known by the script's argument or, where there can be none, by the file's name."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.script, self._stamps = folder / SCRIPT, folder / "stamps.txt"
        self.script.write_text(f'echo "$EPOCHREALTIME ${{1:-${{0: -9:6}}}}" >> "{self._stamps}"\n')
        self.clear()

    def copy_for(self, job):
        copy = self.script.with_name(f"{label(job)}.sh")
        copy.write_text(self.script.read_text())
        return copy.name

    def clear(self):
        self._stamps.write_text("")

    def count(self):
        return self._stamps.stat().st_size // _STAMP_BYTES

    def starts(self, jobs):
        """When each of these jobs started. Each must have done so once, and no other."""
        lines = [line.split() for line in self._stamps.read_text().splitlines()]
        require(all(len(line) == 2 for line in lines), "The script needs bash 5 for its stamps.")
        seen, wanted = Counter(int(job) for _, job in lines), Counter(jobs)
        missing, extra = (wanted - seen).total(), (seen - wanted).total()
        require(seen == wanted, f"Of {len(jobs)} scripts, {missing} never ran; {extra} were extra.")
        return {int(job): float(stamp) for stamp, job in lines}


@dataclass(frozen=True)
class Round:
    """Each job's due time and its script's own start time, and when the last run was over."""

    due: dict
    started: dict
    ended: float

    @property
    def rate(self):
        return len(self.due) / (self.ended - min(self.due.values()))

    @property
    def lateness_ms(self):
        return [(self.started[job] - due) * 1000 for job, due in self.due.items()]


def timetable(jobs, first, spacing):
    return {job: round(first + place * spacing, 3) for place, job in enumerate(jobs)}


def spread(count, stored):
    """That many of the stored jobs, from all over the table."""
    return [place * stored // count for place in range(count)]
