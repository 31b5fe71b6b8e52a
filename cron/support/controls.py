"""Control characters in a stranger's text. Every command loads this, so it imports little."""

import re

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# But for the CR of a CRLF. A pattern that starts with one set is searched for far more quickly.
_UNSENDABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e](?<!\r(?=\n))")
_CODE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")


def printable(text: str) -> str:
    """Control characters are shown, so that a stranger's text cannot drive a terminal."""
    if text.isprintable():
        return text
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def without_controls(text: str) -> str:
    """For a message: a terminal's codes are dropped, and any other control character is shown.

    The marks of direction stay, as Hebrew and Arabic need them, but not those that force one.
    """
    return _UNSENDABLE.sub(lambda match: ascii(match[0])[1:-1], _CODE.sub("", text))
