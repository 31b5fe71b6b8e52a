import asyncio
import os
import re
import signal
import time

import pytest

from cron.support.processes import worker, workers
from cron.support.processes.workers import CORES, TooSlow, offload
from tests.support.world import until

BACKTRACKS = (re.search, "(a+)+b", "a" * 50)


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def cancel(tasks):
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def test_results_and_errors_come_back_and_a_worker_is_used_again():
    assert await offload(bytes.upper, b"a" * 3_000_000, timeout=60) == b"A" * 3_000_000
    pid = await offload(os.getpid, timeout=60)
    with pytest.raises(ValueError, match="nonsense"):
        await offload(int, "nonsense", timeout=60)
    assert await offload(os.getpid, timeout=60) == pid != os.getpid()


async def test_a_healthy_call_passes_more_slow_ones_than_there_are_cores(monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 0.05)
    slow = [
        asyncio.create_task(offload(time.sleep, 600, timeout=600, share=f"slow-{number}"))
        for number in range(CORES + 1)
    ]
    await asyncio.sleep(0)
    assert await offload(abs, -1, timeout=60, share="healthy") == 1
    assert not any(task.done() for task in slow)
    await cancel(slow)


async def test_shares_that_timed_out_take_no_quick_place_until_they_recover(monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 600)
    shares = [f"slow-{number}" for number in range(CORES)]
    for share in shares:
        with pytest.raises(TooSlow, match=r"more than 0\.2 s"):
            await offload(*BACKTRACKS, timeout=0.2, share=share)
    slow = [asyncio.create_task(offload(time.sleep, 600, timeout=600, share=s)) for s in shares]
    await asyncio.sleep(0)
    usual = await offload(os.nice, 0, timeout=60, share="healthy")
    await cancel(slow)
    assert await offload(os.nice, 0, timeout=60, share=shares[0]) == max(usual, 10)
    assert await offload(os.nice, 0, timeout=60, share=shares[0]) == usual


async def test_one_share_has_one_place(monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 600)
    monkeypatch.setattr(workers, "CORES", 2)
    many = [asyncio.create_task(offload(time.sleep, 600, timeout=600, share="a")) for _ in range(5)]
    await asyncio.sleep(0)
    assert await offload(abs, -1, timeout=60, share="b") == 1
    await cancel(many)


async def test_a_worker_goes_when_it_is_idle_or_has_grown(monkeypatch):
    pid = await offload(os.getpid, timeout=60)
    await offload(exec, "import sys; sys.kept = b'x' * 80_000_000", {}, timeout=60)
    await until(lambda: not is_alive(pid))
    monkeypatch.setattr(worker, "IDLE_SECONDS", 0.01)
    pid = await offload(os.getpid, timeout=60)
    await until(lambda: not is_alive(pid))


async def test_a_worker_that_dies_fails_only_its_call():
    with pytest.raises(TooSlow, match="died"):
        await offload(signal.raise_signal, signal.SIGKILL, timeout=60)
    assert await offload(abs, -1, timeout=60) == 1
