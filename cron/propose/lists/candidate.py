"""What a search for lists returns."""

from typing import Any

from msgspec import Struct

MAX_LISTS = 12
# The --monitor-field that holds all of a card.
WHOLE_TEXT = "text=."


class Candidate(Struct, frozen=True):
    """A list that a body seems to hold. `options` are the job options that select it.

    The highest `score` is the likeliest to be what the source is about. A menu or a footer
    `is_furniture`: it is offered last, and is no reason to think that a page has a list.
    `share` is how much of a page's text, less its furniture, is in the list. A side box has none.
    """

    name: str
    options: dict[str, Any]
    score: float
    is_furniture: bool = False
    share: float = 1
