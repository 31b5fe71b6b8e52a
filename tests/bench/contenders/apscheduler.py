"""APScheduler, seen from outside. It keeps no history and writes no file."""

import json
import subprocess
import time
from subprocess import PIPE

from tests.bench import environments
from tests.bench.machine import plain_env
from tests.bench.probe import Probe, Round, spread, timetable
from tests.bench.report import require

_WORKER = environments.ROOT / "tests/bench/workers/scheduler.py"


class APScheduler:
    """Stores its jobs in one process. `with` serves them from another."""

    def __init__(self, folder, stored, concurrency):
        self.probe, self.stored, self._env = Probe(folder), stored, plain_env(folder)
        worker = [environments.apscheduler() / "python", "-I", _WORKER]
        database, began = folder / "jobs.db", time.monotonic()
        seed = [*worker, "seed", database, self.probe.script, str(stored)]
        subprocess.run(seed, env=self._env, check=True, timeout=600)
        self._seconds_per_job = (time.monotonic() - began) / stored
        self._serve = [*worker, "serve", database, str(concurrency)]

    def __enter__(self):
        self.process = subprocess.Popen(
            self._serve, env=self._env, stdin=PIPE, stdout=PIPE, text=True
        )
        self._read_time()
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.communicate(timeout=10)

    def run(self, count, spacing=0):
        """The round ends when the last script has exited."""
        self.probe.clear()
        first = time.time() + 1 + 2 * count * self._seconds_per_job
        due = timetable(spread(count, self.stored), first, spacing)
        print(json.dumps(due), file=self.process.stdin, flush=True)
        require(self._read_time() < first, "APScheduler's jobs fell due before they were all set.")
        ended = self._read_time()
        return Round(due, self.probe.starts(list(due)), ended)

    def _read_time(self):
        line = self.process.stdout.readline()
        require(line, "APScheduler has exited.")
        return float(line)
