"""File locks, which die with their process."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


def is_locked(path: os.PathLike[str]) -> bool:
    try:
        with open(path) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def try_lock(path: os.PathLike[str]) -> Iterator[bool]:
    """Yields False if another holds it. With no room for the file, the work goes on unlocked."""
    with ExitStack() as stack:
        is_mine = True
        try:
            flags = os.O_RDONLY if os.path.isdir(path) else os.O_RDONLY | os.O_CREAT
            descriptor = os.open(path, flags, 0o600)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            is_mine = not isinstance(error, BlockingIOError)
        yield is_mine
