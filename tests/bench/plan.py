"""How much work each part does."""

from dataclasses import dataclass
from pathlib import Path

RECORDING_FLAGS = Path(__file__).with_name("recording_flags.toml")


@dataclass(frozen=True)
class Plan:
    repeat: int = 3
    # Scripts at once, for every contender. It is wakegate's default.
    concurrency: int = 32
    burst_jobs: int = 1000
    stored_jobs: int = 10_000
    # Hermes rewrites every job on each run, so a burst of 1,000 would take it many minutes.
    hermes_jobs: int = 200
    # Hermes looks at its jobs once a minute, so its lateness takes that long to see.
    hermes_lateness: bool = True
    runs_per_second: int = 100
    latency_seconds: int = 10
    hanging_calls: int = 50
    queued_mail: int = 100
    panels: int = 20
    # Long enough to include wakegate's once-a-minute write and one of Hermes's ticks.
    idle_seconds: int = 62
    calls_per_repeat: int = 5
    ledger_rows: int = 1_000_000
    items: int = 100_000
    watches: int = 100
    disk_hours: int = 8760
    # The large inputs are this many times smaller than their names say.
    scale_down: int = 1
    # changedetection.io takes most of a second for each changed page.
    peer_watches: int = 24
    slow_pages: int = 120
    looks: int = 40
    # A folder of real pages, in place of the generated ones.
    pages: Path | None = None
    # A folder of recorded sources, and the file that gives each one its flags.
    recordings: Path | None = None
    recording_flags: Path = RECORDING_FLAGS


QUICK = Plan(
    repeat=1,
    burst_jobs=100,
    stored_jobs=1000,
    hermes_jobs=50,
    hermes_lateness=False,
    latency_seconds=3,
    queued_mail=10,
    idle_seconds=11,
    calls_per_repeat=2,
    ledger_rows=50_000,
    items=5000,
    watches=20,
    disk_hours=48,
    scale_down=20,
    peer_watches=4,
    slow_pages=60,
    looks=5,
)
