"""Whether two headlines say the same. A false merge is lost news, so any doubt is a no."""

import re
import unicodedata
from functools import lru_cache

# Shorter ones, such as "Scheduled maintenance", are said of many things.
_LEAST_WORDS = 4
_TOKEN = re.compile(r"(?:(?<![\w%])[-+\u2212])?\d+(?:[.,:/]\d+)*|[^\W\d_]+[+#]*|[^\w\s]")
# What English headlines put in or leave out at will. In other languages every word counts.
_OPTIONAL = {"a", "an", "the", "is", "are", "in", "at", "of", "on", "s", "say", "says"}
_COUNTS = "one two three four five six seven eight nine ten eleven twelve"
_FIGURES = {word: str(n) for n, word in enumerate(_COUNTS.split(), 1)}
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")


@lru_cache(maxsize=8192)
def words_of(title: str) -> tuple[str, ...]:
    """Those that matter, in their own letter case. Signs such as $ and ? matter too."""
    text = unicodedata.normalize("NFKC", title[:1000]).replace("\u2019", "'")
    text = re.sub(r"\b(?:[A-Z]\.){2,}", lambda dotted: dotted[0].replace(".", ""), text)
    # A headline's comma is its "and", and a toll is always the least that is known.
    text = re.sub(r"(?i)\bat least (?=\w)", "", text).replace(", ", " and ").replace(" & ", " and ")
    words = []
    for place, word in enumerate(_TOKEN.findall(text)):
        is_mark = unicodedata.category(word[-1])[0] == "P" and word[-1] not in "?%#"
        # As in "Plan A" and "IS".
        is_name = word.isupper() and (place or word != "A")
        if not (is_mark or word == "|" or (word.casefold() in _OPTIONAL and not is_name)):
            words.append(_FIGURES.get(word.casefold()) or _THOUSANDS.sub("", word))
    return tuple(words)


def signature(title: str) -> frozenset[str]:
    """Headlines that say the same have the same one. It is empty for one that is too short."""
    stems = frozenset(word.casefold().removesuffix("s") for word in words_of(title))
    return stems if len(stems) >= _LEAST_WORDS else frozenset()


def say_the_same(one: str, other: str) -> bool:
    """The same words, in the same order but for a phrase moved from one end to the other.

    So "Kabul blast kills 5" is "Blast kills five in Kabul", but "A sues B" is not "B sues A".
    """
    first, second = words_of(one), words_of(other)
    if len(first) != len(second) or not signature(one):
        return False
    if _numbers(first) != _numbers(second):
        return False
    turns = (second[at:] + second[:at] for at in range(len(second)))
    return any(all(map(_is_same_word, first, turn)) for turn in turns)


def _is_same_word(one: str, other: str) -> bool:
    short, long = sorted((one.casefold(), other.casefold()), key=len)
    # A name has no plural: Williams is not William.
    return short == long or (short + "s" == long and (one.islower() or other.islower()))


def _numbers(words: tuple[str, ...]) -> list[str]:
    return [word for word in words if word[-1].isdigit()]


def numbers_clash(one: str, other: str) -> bool:
    """Each has a number that the other lacks."""
    first, second = (set(_numbers(words_of(text))) for text in (one, other))
    return bool(first - second and second - first)
