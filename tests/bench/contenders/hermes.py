"""Hermes Agent's cron, seen from outside. It may look for other hosts, so it gets no network."""

import functools
import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime

from tests.bench import environments
from tests.bench.machine import plain_env
from tests.bench.probe import SCRIPT, Probe, Round, timetable
from tests.bench.report import require

SKIPPED = "skipped: `unshare -rn` and `ip` cannot cut off its network here"
TICK = 60
_OFFLINE = ("-rn", "sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "-")
_CONFIG = "security:\n  allow_lazy_installs: false\ncron:\n  max_parallel_jobs: {}\n"


@functools.cache
def can_run():
    argv = ["unshare", *_OFFLINE, "true"]
    return shutil.which("unshare") and not subprocess.run(argv, capture_output=True).returncode


class Hermes:
    def __init__(self, folder, stored, concurrency):
        self.folder, self.stored, home = folder, stored, folder / ".hermes"
        self.probe, self._cron = Probe(home / "scripts"), home / "cron"
        self._env = plain_env(folder) | {"HERMES_HOME": str(home)}
        self._program = environments.hermes() / "hermes"
        (home / "config.yaml").write_text(_CONFIG.format(concurrency))
        # Hermes writes one job itself, and the rest are copies.
        self.command("cron", "create", "every 24h", "--script", SCRIPT, "--no-agent")
        (self._template,) = json.loads((self._cron / "jobs.json").read_text())["jobs"]
        self._set(time.time() + 86_400, 0)

    def command(self, *words):
        """Its wall time, less that of entering the network namespace."""
        return self._timed(self._program, *words) - self._timed("true")

    def burst(self):
        """The time of `hermes cron tick`, less that of a tick with nothing due."""
        start_up = min(self.command("cron", "tick") for _ in range(2))  # The first is cold.
        due = self._set(time.time() - 1, 0)
        seconds = self.command("cron", "tick") - start_up
        require(seconds > 0, "Hermes's burst was too short to tell from its start-up.")
        return Round(due, self.probe.starts(list(due)), due[0] + seconds)

    def over_one_tick(self):
        """The jobs fall due evenly between two of the gateway's ticks."""
        with self.gateway() as process:
            due = self._set(time.time(), (TICK - 2) / self.stored)
            self._wait(process, lambda: self.probe.count() >= self.stored)
            return Round(due, self.probe.starts(list(due)), time.time())

    @contextmanager
    def gateway(self):
        """Its process, once the first tick is over."""
        ticked = self._cron / "ticker_last_success"
        ticked.unlink(missing_ok=True)
        with (self.folder / "gateway.log").open("w") as log:
            process = subprocess.Popen(**self._offline(self._program, "gateway", "run"), stdout=log)
        try:
            self._wait(process, ticked.exists)
            yield process
        finally:
            process.kill()
            process.wait(10)

    def _wait(self, process, condition):
        deadline = time.monotonic() + 4 * TICK
        while not condition():
            if process.poll() is not None or time.monotonic() > deadline:
                log = (self.folder / "gateway.log").read_text()[-2000:]
                require(False, f"Hermes's gateway has exited or stalled:\n{log}")
            time.sleep(0.1)

    def _set(self, first, spacing):
        self.probe.clear()
        due = timetable(range(self.stored), first, spacing)
        jobs = [
            self._template
            | {"id": f"{job:012x}", "name": f"job {job}", "script": self.probe.copy_for(job)}
            | {"next_run_at": datetime.fromtimestamp(at, UTC).isoformat()}
            for job, at in due.items()
        ]
        (self._cron / "jobs.json").write_text(json.dumps({"jobs": jobs}, indent=2))
        return due

    def _timed(self, *argv):
        began = time.perf_counter()
        done = subprocess.run(**self._offline(*argv), stdout=subprocess.PIPE, timeout=600)
        seconds = time.perf_counter() - began
        require(not done.returncode, f"Hermes failed:\n{done.stdout.decode()[-2000:]}")
        return seconds

    def _offline(self, *argv):
        return {
            "args": ["unshare", *_OFFLINE, *argv],
            "env": self._env,
            "cwd": self.folder,
            "stdin": subprocess.DEVNULL,
            "stderr": subprocess.STDOUT,
        }
