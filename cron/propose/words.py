"""Comparing a wish's words with those of a field's name, a label or a heading."""

import re

# They join a sentence and name nothing. In another language they only make more seem named.
_GLUE = re.compile(
    "a|an|the|of|in|on|at|to|for|is|are|be|has|its?|s|this|that|me|my|tell|say|let|know|when|if"
    "|what|each|every|any|all|about|and|or|new|with|there|once|only|change[sd]?"
)
# This is a way to say "changes", and names no time of last update.
_AN_UPDATE = re.compile(r"\b(?:an|any|gets?|is|are) update[sd]?\b", re.I)
_WORD = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*")
_ENDING = re.compile(r"(?<=...)(?:ies|ing|ed|es|[sey])$")
_LONGEST = 4000


def stems(text: str) -> list[str]:
    """`numCustomersOut` is num, customer, out."""
    words = (word.lower() for word in _WORD.findall(text[:_LONGEST]))
    return [_ENDING.sub("", word) for word in words if not _GLUE.fullmatch(word)]


def mentions(wish: str, name: str) -> bool:
    """Whether they share a word. One may be part of the other, as in `temp` or `Abfahrtszeit`."""
    own = {stem for stem in stems(name) if len(stem) > 1}
    named = {*stems(_AN_UPDATE.sub("", wish))}
    return any(
        said == stem or (len(min(said, stem, key=len)) > 3 and (said in stem or stem in said))
        for said in named
        for stem in own
    )
