import random
import tracemalloc

from cron.support.memory.compression import difference, patched


def test_a_short_difference_holds_little_memory():
    base = random.Random(0).randbytes(1_000_000)
    data = base + b"more"
    assert patched(base, difference(data, base)) == data
    tracemalloc.start()
    try:
        made = difference(data, base)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert len(made) < held < 50_000
