import asyncio
import os
import re
import signal
import time

import pytest

from cron.support.processes import worker, workers
from cron.support.processes.workers import CORES, TooLarge, TooSlow, offload
from cron.support.secrets import Secrets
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
    monkeypatch.setattr(workers, "QUICK_SECONDS", 0.05)
    slow = [
        asyncio.create_task(offload(*BACKTRACKS, timeout=600, share=f"slow-{number}"))
        for number in range(CORES + 1)
    ]
    await asyncio.sleep(0)
    assert await offload(abs, -1, timeout=60, share="healthy") == 1
    assert not any(task.done() for task in slow)
    await cancel(slow)


async def test_shares_that_timed_out_take_no_quick_place_until_they_recover():
    shares = [f"slow-{number}" for number in range(CORES)]
    for share in shares:
        with pytest.raises(TooSlow, match=r"more than 0\.2 s"):
            await offload(eval, "sum(range(10**12))", {}, timeout=0.2, share=share)
    sleep, niceness = "__import__('time').sleep(600)", "__import__('os').nice(0)"
    slow = [asyncio.create_task(offload(eval, sleep, {}, timeout=600, share=s)) for s in shares]
    await asyncio.sleep(0)
    usual = await offload(eval, niceness, {}, timeout=60, share="healthy")
    await cancel(slow)
    assert await offload(eval, niceness, {}, timeout=60, share=shares[0]) == min(usual + 10, 19)
    assert await offload(eval, niceness, {}, timeout=60, share=shares[0]) == usual


async def test_the_limit_is_on_the_calls_own_cpu_time():
    assert await offload(time.sleep, 0.5, timeout=0.1) is None


async def test_a_call_that_outlasts_the_quick_lane_is_finished_in_another(monkeypatch):
    monkeypatch.setattr(workers, "QUICK_SECONDS", 0.01)
    assert await offload(sum, range(10**7), timeout=60) == 49_999_995_000_000


async def test_calls_that_need_much_memory_take_turns(tmp_path):
    code = (
        "import os, time; kept = b'x' * 90_000_000; time.sleep(0.1); "
        "os.mkdir(alone); time.sleep(0.3); os.rmdir(alone)"
    )
    names = {"alone": str(tmp_path / "alone")}
    await asyncio.gather(*(offload(exec, code, names, timeout=60, share=s) for s in "abc"))


_HOLD = "kept = b'x' * 130_000_000; __import__('time').sleep(30)"


@pytest.mark.parametrize(
    "code",
    [
        _HOLD,
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {_HOLD!r}])",
        "from cron.formats.html import parse_page; parse_page(b'<p>x' * 2_000_000, None)",
    ],
    ids=["itself", "a child", "a parser in C"],
)
@pytest.mark.skipif(not os.path.exists("/proc/thread-self/children"), reason="needs Linux")
async def test_a_call_past_the_limit_on_memory_fails_alone(code):
    with pytest.raises(TooLarge, match="more than 120 MB"):
        await offload(exec, code, {}, timeout=60, memory=120_000_000)
    assert await offload(abs, -1, timeout=60) == 1


async def test_what_a_worker_has_kept_gets_no_call_refused():
    await offload(exec, "import os; os.kept = b'x' * 25_000_000", {}, timeout=60)
    needs = "kept = b'x' * 100_000_000; __import__('time').sleep(0.1)"
    fresh = await offload(worker._memory, timeout=60) - 25_000_000
    await offload(exec, needs, {}, timeout=60, lane="large", memory=fresh + 115_000_000)


async def test_a_worker_imports_nothing_from_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    assert await offload(abs, -1, timeout=60) == 1
    assert "PYTHONSAFEPATH" not in Secrets(os.environ).script_env


async def test_one_share_has_one_place(monkeypatch):
    monkeypatch.setattr(workers, "CORES", 2)
    many = [asyncio.create_task(offload(time.sleep, 600, timeout=600, share="a")) for _ in range(5)]
    await asyncio.sleep(0)
    assert await offload(abs, -1, timeout=60, share="b") == 1
    await cancel(many)


async def test_a_worker_goes_when_it_is_idle_or_has_grown(monkeypatch):
    grow = "vars(os := __import__('os')).update(kept=b'x' * 80_000_000) or os.getpid()"
    pid = await offload(eval, grow, {}, timeout=60)
    await until(lambda: not is_alive(pid))
    monkeypatch.setattr(workers, "IDLE_SECONDS", 0.01)
    pid = await offload(os.getpid, timeout=60)
    await until(lambda: not is_alive(pid))


async def test_a_worker_that_dies_fails_only_its_call():
    with pytest.raises(TooSlow, match="died"):
        await offload(signal.raise_signal, signal.SIGKILL, timeout=60)
    assert await offload(abs, -1, timeout=60) == 1


async def test_a_worker_that_hands_its_memory_back_is_kept():
    peak = "[b'x' * 90_000_000, __import__('time').sleep(0.1)] and __import__('os').getpid()"
    first = await offload(eval, peak, {}, timeout=60, share="a")
    assert await offload(eval, peak, {}, timeout=60, share="a") == first
