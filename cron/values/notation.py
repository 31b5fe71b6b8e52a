"""What is known of how one column is written."""

import re
import unicodedata
from typing import Literal

from msgspec import Struct

Mark = Literal[".", ","]

# A terminal's colours, soft hyphens, joiners and marks of direction.
INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)
_STRUCK = re.compile(r"~~[^~\n]+~~")
_FULL_WIDTH = re.compile("[\uff01-\uff5e\uffe0-\uffe6]+")


class Notation(Struct, frozen=True, omit_defaults=True):
    decimal: Mark | None = None
    day_first: bool | None = None
    is_version: bool = False
    language: str = ""
    currency: str = ""
    # Most cells are one amount and no more, so one with several numbers may mean any of them.
    is_bare: bool = False
    # Whether `(12)` and `12-` are below zero, as accountants write it.
    has_debits: bool | None = None
    # What its measures are counted in, such as `MB`. It stays, so that a limit keeps its meaning.
    unit: str = ""


def legible(text: str) -> str:
    """Without what is struck out or unseen, and with full-width characters in their usual form."""
    if "~~" in text:
        text = _STRUCK.sub("|", text)
    if text.isascii() and "\x1b" not in text:
        return text
    text = INVISIBLE.sub("", text)
    text = _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    return text.replace("\u066b", ".").replace("\u066c", "'")  # Arabic separators
