"""The real gateway in its own process, and the check that it did all the work."""

import json
import socket
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from tests.bench import seed
from tests.bench.machine import plain_env
from tests.bench.probe import Probe, Round, spread, timetable
from tests.bench.report import progress, require
from tests.support.installed import Installed

_PATIENCE = 120
# Hides what only the development tools bring.
_PLAIN = str(Path(__file__).with_name("plain_install"))
# A run's file is written just after its row is committed.
_FILE_PATIENCE = 5


class Wakegate(Installed):
    """A home with `stored` quiet jobs, none due for a day. `with` runs its gateway."""

    def __init__(self, folder, stored, concurrency, program):
        super().__init__(folder, [str(program)])
        self.env = plain_env(folder) | {"WAKEGATE_HOME": str(folder), "PYTHONPATH": _PLAIN}
        self.probe, self.stored, self.port = Probe(self.home.scripts), stored, free_port()
        self.configure(
            cron={"max_scripts": concurrency}, gateway={"listen": f"127.0.0.1:{self.port}"}
        )
        if stored is not None:
            seed.add_jobs(self.home, stored)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *error):
        self.kill()

    def command(self, *words):
        """Its wall time."""
        began = time.perf_counter()
        self.cli(*words)
        return time.perf_counter() - began

    def run(self, count, spacing=0):
        """The round ends when another connection can see the last run's finished row."""
        self.probe.clear()
        first = time.time() + 1 + count / 1500
        due = timetable(spread(count, self.stored), first, spacing)
        with closing(self._ledger()) as ledger:
            (newest,) = ledger.execute("SELECT coalesce(max(seq), 0) FROM runs").fetchone()
            seed.set_due(self.home, due)
            # The ticker hears only of its own process's writes. An edit tells it the first time.
            self.post("/api/crons/update", job_id=seed.job_id(0), prompt=f"Due at {first}.")
            if time.time() > first:
                progress(
                    "the jobs fell due before they were all set, which counts against wakegate"
                )
            time.sleep(max(max(due.values()) - time.time(), 0))
            ended = self._wait_for_rows(ledger, newest, count)
        return self.verified(due, ended)

    def _wait_for_rows(self, ledger, newest, count):
        """Watches with one stat call until every script has started, to leave the cores alone."""
        query = "SELECT count(*) FROM runs WHERE seq > ? AND outcome IS NOT NULL"
        deadline = time.monotonic() + _PATIENCE
        while True:
            if self.probe.count() < count:
                time.sleep(0.005)
            elif ledger.execute(query, (newest,)).fetchone()[0] < count:
                time.sleep(0.001)
            else:
                return time.time()
            if self.process.poll() is not None or time.monotonic() > deadline:
                require(False, f"{self.probe.count()} of {count} ran. The log:\n{self.log[-2000:]}")

    def verified(self, due, ended):
        """Raises Unsound unless each slot ran its script once, and has its row and its file."""
        query = "SELECT record FROM runs WHERE job_id = ? AND slot = ?"
        with closing(self._ledger()) as ledger:
            for job, slot in due.items():
                row = ledger.execute(query, (seed.job_id(job), slot)).fetchone()
                require(row, f"Job {job} has no row for its slot.")
                run = json.loads(row[0])
                require(run.get("outcome") == "silent", f"Job {job} was not silent: {run}")
                file = self.home.output / run["job_id"] / run.get("file", "")
                deadline = time.monotonic() + _FILE_PATIENCE
                while not file.is_file() and time.monotonic() < deadline:
                    time.sleep(0.01)
                is_filed = file.is_file() and run["id"] in file.read_text()
                require(is_filed, f"Job {job} has no file for its run.")
        return Round(due, self.probe.starts(list(due)), ended)

    def _ledger(self):
        return sqlite3.connect(f"{self.home.database.as_uri()}?mode=ro", uri=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
