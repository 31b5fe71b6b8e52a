"""Text that is safe to print on a terminal, and its colours."""

import io
import os
import re
import sys

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def printable(text: str) -> str:
    """Control characters are shown, so that a script's output cannot drive the terminal."""
    controls = "[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
    if text.isprintable():
        return text
    return re.sub(controls, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def paint(text: str, colour: str | None, stream: object = None) -> str:
    stream = stream or sys.stdout
    is_terminal = isinstance(stream, io.IOBase) and stream.isatty()
    if not colour or not is_terminal or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{_CODES[colour]}m{text}\x1b[0m"
