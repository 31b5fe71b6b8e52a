"""Writing and removing files, whole or not at all."""

import os
from contextlib import suppress


def write_file(path: str, text: str | bytes) -> None:
    """Whole or absent. No fsync: the ledger has the run, and can print it again."""
    draft, flags = f"{path}.tmp", os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    try:
        descriptor = os.open(draft, flags, 0o600)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        descriptor = os.open(draft, flags, 0o600)
    try:
        try:
            data = memoryview(text.encode(errors="replace") if isinstance(text, str) else text)
            while data:
                data = data[os.write(descriptor, data) :]
        finally:
            os.close(descriptor)
        os.replace(draft, path)
    except OSError:
        remove_file(draft)
        raise


def make_folder(path: str) -> None:
    """Spares a job's first run the work. If it fails, that run tries again and says why."""
    with suppress(OSError):
        os.mkdir(path)


def remove_file(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
