"""Tags: the names of groups of jobs."""

import unicodedata
from collections.abc import Iterable


def tidy_tags(given: Iterable[str]) -> tuple[str, ...]:
    """In their one spelling. `a,b` is two tags."""
    pieces = (" ".join(piece.split()) for text in given for piece in text.split(","))
    return tuple(dict.fromkeys(unicodedata.normalize("NFC", p).lower() for p in pieces if p))
