"""The program that a worker process runs. It imports little, so that it starts fast.

Calls and replies are pickles on a socket, each after its length.
"""

import gc
import os
import pickle
import resource
import signal
import struct
import sys

LENGTH = struct.Struct("!Q")
# The gateway kills a worker at its time limit. This ends one whose gateway is frozen.
_ALARM_MARGIN = 5.0


def main() -> None:
    gc.set_threshold(20_000)  # A long list's items make no cycles, and would be walked many times.
    with open(0, "rb", closefd=False) as calls, open(0, "wb", closefd=False) as replies:
        while header := calls.read(LENGTH.size):
            reply = _answer(calls.read(*LENGTH.unpack(header)))
            signal.setitimer(signal.ITIMER_REAL, 0)
            replies.write(LENGTH.pack(len(reply)) + LENGTH.pack(_memory()) + reply)
            replies.flush()
            del reply


def _answer(call: bytes) -> bytes:
    """A pickled pair: the result and None, or None and the exception."""
    try:
        function, args, timeout = pickle.loads(call)
        del call
        signal.setitimer(signal.ITIMER_REAL, timeout + _ALARM_MARGIN)
        return pickle.dumps((function(*args), None))
    except Exception as error:
        import traceback

        error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__, -5)))
        return pickle.dumps((None, error))


def _memory() -> int:
    """Bytes that this process holds or, where there is no /proc, the most that it has held."""
    try:
        with open("/proc/self/statm", "rb") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        unit = 1 if sys.platform.startswith("darwin") else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
