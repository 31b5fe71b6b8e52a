"""A pattern that hides noise, and what the searches share to build and to justify one."""

import re
from collections.abc import Iterable

from msgspec import Struct

from cron.support.text import one_line


class Rule(Struct, frozen=True):
    """One pattern to ignore. A `doubtful` one hides what the user might be watching."""

    pattern: str
    what: str
    samples: tuple[str, ...]
    doubtful: bool = False


def samples(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(one_line(text, 100) for text in list(dict.fromkeys(texts))[-3:])


def often(changes: int, chances: int, share: float = 0.6) -> bool:
    """Once or twice is an event, never a habit."""
    return changes >= 3 and changes >= share * chances


def habitual(changes: int, chances: int, share: float) -> bool:
    """For what is plainly noise by its looks: three observations can then be enough."""
    return often(changes, chances, share) or changes == chances == 2


def literal(text: str) -> str:
    """Like `re.escape`, but leaves spaces and hyphens readable."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text).replace("\n", r"\n")


def spaced(text: str) -> str:
    """A literal whose padding may grow and shrink."""
    return re.sub(" +", " +", literal(text))


def either(patterns: Iterable[str]) -> str:
    options = sorted(set(patterns), key=lambda option: (-len(option), option))
    return options[0] if len(options) == 1 else f"(?:{'|'.join(options)})"


def without(rules: Iterable[Rule], texts: list[str]) -> list[str]:
    """The texts as the next pattern will see them."""
    for rule in rules:
        texts = [re.sub(rule.pattern, "", text, flags=re.MULTILINE) for text in texts]
    return texts
