"""What a gateway's process and a worker's both do as they start and stop."""

import gc
import os
import resource
import sys
import time
from contextlib import suppress
from pathlib import Path

from cron.support.units import DAY

# Seconds that live work gets at a stop.
DRAIN = 20.0
_OPEN_FILES = 8192


def tune_process() -> None:
    # uvloop looks names up on half of these threads. With its four, two dead names stall all.
    os.environ.setdefault("UV_THREADPOOL_SIZE", "64")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:  # macOS starts at 256, and each script takes three.
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (_OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES), hard)
            )
    # What is loaded by now lives for ever, so a full collection need not walk it.
    gc.freeze()
    gc.set_threshold(20_000)
    # A thread that is busy with a long read hands the GIL to a due run after this, not after 5 ms.
    sys.setswitchinterval(0.0005)


def clear_scratch(folder: Path) -> None:
    """Spares what is recent, which may belong to a run that a command is executing."""
    for path in folder.glob("*.json"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - DAY:
                path.unlink()
