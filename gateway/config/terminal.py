"""A terminal's colours."""

import io
import os
import sys

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def paint(text: str, colour: str | None, stream: object = None) -> str:
    stream = stream or sys.stdout
    is_terminal = isinstance(stream, io.IOBase) and stream.isatty()
    if not colour or not is_terminal or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{_CODES[colour]}m{text}\x1b[0m"
