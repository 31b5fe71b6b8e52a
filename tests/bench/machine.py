"""What Linux says about the hardware, the disk and a process."""

import os
import platform
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.bench.environments import CACHE
from tests.bench.report import number, table

CPU_TICK = 1 / os.sysconf("SC_CLK_TCK")
_FORKED_WITHOUT_EXEC = 0x40


@contextmanager
def scratch():
    """Beside the checkout, because /tmp is often in memory, where an fsync is free."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="run-", dir=CACHE) as folder:
        yield Path(folder)


def plain_env(home):
    """Every contender gets the same small environment, and none sees the user's own files."""
    return {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC", "HOME": str(home)}


def fsync_ms(folder):
    """The median time to append a page and sync it, at the pace of the runs that are measured."""
    times = []
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(100):
            began = time.perf_counter()
            file.write(os.urandom(4096))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - began)
            time.sleep(0.01)
    return statistics.median(times) * 1000


def rss_mb(pid):
    return int(_field(f"/proc/{pid}/status", "VmRSS").split()[0]) * 1024 / 1e6


def cpu_seconds(pid):
    """User and system time of all its threads, to the nearest CPU_TICK."""
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(after_name[11]) + int(after_name[12])) * CPU_TICK


def tree_usage(root):
    """CPU seconds and resident MB of a process and all below it, with the CPU of ended children."""
    # A child that is reaped between its parent's reading and its own is counted in neither.
    for _ in range(5):
        tree = _tree(root)
        usage = _usage(root, tree)
        if set(tree) <= set(_tree(root)):
            break
    return usage


def _usage(root, tree):
    seconds = megabytes = 0.0
    for pid in tree:
        with suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            seconds += sum(map(int, fields[11:15])) * CPU_TICK
            # Between fork and exec, a child's pages are its parent's, and are counted there.
            if pid == root or not int(fields[6]) & _FORKED_WITHOUT_EXEC:
                megabytes += int(fields[21]) * os.sysconf("SC_PAGESIZE") / 1e6
    return seconds, megabytes


def tree_memory(root):
    """MB by Pss, in which a page that processes share counts once, and not once for each."""
    kilobytes = 0
    for pid in _tree(root):
        with suppress(OSError):
            flags = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[6])
            if pid == root or not flags & _FORKED_WITHOUT_EXEC:
                kilobytes += int((_field(f"/proc/{pid}/smaps_rollup", "Pss") or "0").split()[0])
    return kilobytes * 1024 / 1e6


def _tree(pid):
    children = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError):
                children += Path(f"/proc/{pid}/task/{thread}/children").read_text().split()
    return [pid, *(each for child in children for each in _tree(int(child)))]


def describe():
    with scratch() as folder:
        disk = subprocess.check_output(["df", "--output=fstype", folder], text=True).split()[-1]
        fsync = fsync_ms(folder)
    processor = _field("/proc/cpuinfo", "model name") or platform.machine()
    memory = int(_field("/proc/meminfo", "MemTotal").split()[0]) / 2**20
    rows = [
        ["Processor", f"{processor}, {len(os.sched_getaffinity(0))} cores"],
        ["Memory", f"{memory:.0f} GiB"],
        ["Disk", f"{disk}; one fsync takes {number(fsync)} ms"],
        ["System", f"Linux {platform.release()}"],
        ["Python", f"{platform.python_version()}, SQLite {sqlite3.sqlite_version}"],
        ["Load before the run", f"{os.getloadavg()[0]:.2f}"],
    ]
    return "## Hardware\n\n" + table(["Part", "This run"], rows)


def _field(path, name):
    found = re.search(rf"^{name}\s*:\s*(.*)", Path(path).read_text(), re.M)
    return found and found[1]
