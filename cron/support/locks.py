"""File locks, which die with their process."""

import fcntl
import os


def is_locked(path: os.PathLike[str]) -> bool:
    try:
        with open(path) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
