"""Each fault is done to a running gateway, and undone before it returns."""

import errno
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

from tests.chaos.rig import PATIENCE, within

_CLOCK_STEPS = (3, 45, 600, 3600, 86_400)
_FURTHEST = 86_400


class Faults:
    """`surprises` has what the gateway did wrong on the spot, such as dying or stalling."""

    def __init__(self, rig, load, servers, chance, ballast=None):
        self._rig, self._load, self._servers = rig, load, servers
        self._chance, self._ballast = chance, ballast
        self.surprises, self.steps_back = [], 0

    def kill(self):
        """One time in five, the next process is killed before it has had time to start."""
        self._expect_alive()
        self._rig.kill()
        self._rig.launch()
        if self._chance.random() < 0.8:
            self._rig.wait_until_up()

    def terminate(self, twice=False):
        """A second signal interrupts live runs at once."""
        rig = self._rig
        rig.wait_until_up()
        rig.process.terminate()
        if twice and within(5, lambda: not rig.is_alive or (rig.status() or {}).get("stopping")):
            rig.process.terminate()
        try:
            # The second signal may land once the gateway has finished and let go of its handler.
            if (code := rig.process.wait(PATIENCE)) not in (0, -signal.SIGTERM * twice):
                self.surprises.append(f"SIGTERM ended it with code {code}: {rig.log[-400:]}")
        except subprocess.TimeoutExpired:
            self.surprises.append("SIGTERM did not end it")
            rig.kill()
        rig.start()

    def freeze(self, seconds):
        self._rig.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self._rig.process.send_signal(signal.SIGCONT)
        self._expect_ticks("SIGSTOP")

    def lock(self, seconds):
        self._rig.wait_until_up()
        with closing(sqlite3.connect(self._rig.home.database, timeout=PATIENCE)) as db:
            db.execute("BEGIN IMMEDIATE")
            self._endure(seconds, "a locked database")
        self._expect_ticks("a locked database")

    def delete_database(self):
        rig = self._rig
        rig.wait_until_up()
        for suffix in ("-shm", "-wal", ""):
            Path(f"{rig.home.database}{suffix}").unlink(missing_ok=True)
        if not within(PATIENCE, rig.home.database.exists):
            self.surprises.append("A deleted database was not put back")
        self._expect_ticks("a deleted database")

    def fill_disk(self, seconds, kill=False):
        """With `kill`, a new gateway meets the full disk as it starts, and may refuse to."""
        rig = self._rig
        rig.wait_until_up()
        with self._full_volume() if self._ballast else self._no_file_may_grow():
            self._endure(seconds, "a full disk")
            if kill:
                rig.kill()
                rig.launch()
                within(PATIENCE, lambda: not rig.is_alive or rig.status())
        if kill and not rig.is_alive:
            if not (last_words := rig.log.splitlines()[-1]).startswith("refused:"):
                self.surprises.append(f"It crashed as it started on a full disk: {last_words}")
            rig.start()
        self._expect_ticks("a full disk")

    def step_clock(self, direction, while_down=False):
        rig, step = self._rig, direction * self._chance.choice(_CLOCK_STEPS)
        if abs(rig.offset + step) > _FURTHEST:  # Mail is given up after three days, by design.
            step = direction * 45
        self.steps_back += step < 0
        if while_down:
            rig.kill()
        rig.set_clock(rig.offset + step)
        if while_down:
            rig.start()
        self._expect_ticks(f"a clock step of {step} s")

    def upset(self, server, mood, seconds, kill=False):
        self._servers[server].mood = mood
        time.sleep(seconds)
        if kill:
            self.kill()
        self._servers[server].mood = None

    def _endure(self, seconds, fault):
        time.sleep(seconds)
        status = self._rig.status(PATIENCE)
        if seconds > 20 and not (status and status["error"] and not status["healthy"]):
            self.surprises.append(f"Its status did not tell of {fault}")

    def _expect_alive(self):
        if not self._rig.is_alive:
            self.surprises.append(f"It died by itself: {self._rig.log[-400:]}")

    def _expect_ticks(self, fault):
        # More than the scripts that could have been started before the fault ended.
        enough = len(self._load.stamps) + len(self._load.recurring)
        if not within(PATIENCE, lambda: len(self._load.stamps) > enough or not self._rig.is_alive):
            self.surprises.append(f"Jobs stalled after {fault}")
        self._expect_alive()
        if not self._rig.is_alive:
            self._rig.start()

    @contextmanager
    def _no_file_may_grow(self):
        process = self._rig.process
        _, hard = limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, hard))
        yield
        if process.poll() is None:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)

    @contextmanager
    def _full_volume(self):
        # SQLite writes over its log without growing it, so that is emptied first.
        with closing(sqlite3.connect(self._rig.home.database, timeout=5)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with self._ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC, error
        yield
        self._ballast.unlink()
