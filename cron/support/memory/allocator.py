"""Has glibc give large blocks back to the system as soon as they are freed.

By default it learns to keep blocks as large as the largest so far, in each thread's own heap.
"""

import sys
from contextlib import suppress

from cron.support.units import KIB, MIB

_OWN_MAPPING_FROM = 512 * KIB
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

# The same for a worker. It keeps enough free heap to parse an ordinary page without page faults.
WORKER_ENV = {
    "MALLOC_MMAP_THRESHOLD_": str(1 * MIB),
    "MALLOC_TRIM_THRESHOLD_": str(16 * MIB),
}


def return_large_blocks() -> None:
    """Does nothing with another C library."""
    if sys.platform.startswith("linux"):
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_MMAP_THRESHOLD, _OWN_MAPPING_FROM)
            mallopt(_M_TRIM_THRESHOLD, 2 * MIB)
