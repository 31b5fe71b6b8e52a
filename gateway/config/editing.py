"""Changing a file that its owner also edits, keeping its link, mode and line ends."""

import os
from contextlib import ExitStack
from pathlib import Path

from cron.support.files import remove_file, write_file


def with_line_ends_of(original: str, text: str) -> str:
    return text.replace("\n", "\r\n") if "\r\n" in original else text


def rewrite(path: Path, text: str, undo: ExitStack | None = None) -> None:
    """A new file is private. Closing `undo` puts back what was there."""
    real = os.path.realpath(path)
    if not os.path.exists(real):
        write_file(real, text)
        if undo:
            undo.callback(remove_file, real)
        return
    before, mode = Path(real).read_bytes().decode(), os.stat(real).st_mode
    write_file(real, text)
    os.chmod(real, mode)
    if undo:
        undo.callback(rewrite, path, before)
