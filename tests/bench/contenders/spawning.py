"""The floor: start the scripts, wait for them, and store nothing."""

import subprocess

from tests.bench import environments
from tests.bench.machine import plain_env
from tests.bench.probe import Probe, Round, timetable

METHODS = ("asyncio", "uvloop", "threads")
_WORKER = environments.ROOT / "tests/bench/workers/spawn.py"


def burst(folder, method, count, concurrency):
    probe, jobs = Probe(folder), range(count)
    python = environments.wakegate() / "python"
    argv = [python, "-I", _WORKER, method, probe.script, str(count), str(concurrency)]
    printed = subprocess.check_output(argv, env=plain_env(folder), timeout=300)
    began, ended = map(float, printed.split())
    return Round(timetable(jobs, began, 0), probe.starts(jobs), ended)
