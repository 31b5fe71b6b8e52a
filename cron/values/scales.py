"""The words that multiply a number, as in `1.2k`, `2 Mio.` and `3万`, from Unicode's CLDR."""

import functools
import pickle
import re
from typing import Any

from cron.values.languages import COMMON, locale_of

# These are looked for too, since a table or an API seldom says what language it is in.
_OTHERS = (*COMMON, "no", "en_IN", "ja", "zh", "zh_Hant", "ko")
_WORDS = re.compile(r"(\s?)([^\W\d_]+)(\.|(?:\s[^\W\d_]+){0,2})")
# Written so in every language, and by programs.
_EVERYWHERE = {"k": 3, "K": 3, "M": 6, "bn": 9}
_OF_MONEY = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9, "t": 12, "tn": 12}
_SYMBOL = re.compile("[A-Za-z]{1,2}")

Scale = tuple[int, tuple[int, ...]]


def scale_at(text: str, at: int, language: str, *, is_money: bool) -> Scale:
    """Where the scale of a number that ends `at` ends, and the powers of ten that it may mean."""
    if not (found := _WORDS.match(text, at)):
        return at, (0,)
    length, powers = _scale(found[1], found[2], found[3], language, is_money)
    return at + length, powers


@functools.lru_cache(maxsize=4096)
def _scale(space: str, word: str, rest: str, language: str, is_money: bool) -> Scale:
    own, end = _own(language), len(space + word)
    # A letter or two may as well be a unit, so its case and the space before it count.
    if _SYMBOL.fullmatch(word):
        if not space and word in _EVERYWHERE:
            return end, (_EVERYWHERE[word],)
        if power := own.get(" " * len(space) + word) or (is_money and _OF_MONEY.get(word.lower())):
            return end, (power,) if is_money else (0, power) if space else (power, 0)
        return (end, (0, _EVERYWHERE[word])) if word in ("k", "M", "bn") else (0, (0,))
    phrases = [found.string[: found.end()] for found in re.finditer(r"\w+", word + rest)]
    # Chinese and Japanese run on with no space, as in `3万円`.
    starts = (word[:2], word[:1]) if word >= "\u3000" else ()
    for phrase in (*reversed(phrases), *starts):
        end, key = len(space + phrase) + (rest == "."), " ".join(phrase.casefold().split())
        if power := own.get(key) or _own("en").get(key):
            return end, (power,)
        if powers := _foreign().get(key):
            # A short one may be a word of the source's own language, as `bin` is.
            is_word = len(key) == 3 and key.isascii() and rest != "." and not is_money
            return end, (*sorted(powers), *(0,) * is_word)
    return 0, (0,)


@functools.lru_cache(maxsize=64)
def _own(language: str) -> dict[str, int]:
    locale = locale_of(language) or locale_of("en")
    return _powers(locale.compact_decimal_formats) if locale else {}


@functools.cache
def _foreign() -> dict[str, set[int]]:
    from babel.localedata import resolve_locale_filename

    found: dict[str, set[int]] = {}
    for language in _OTHERS:
        # A Locale would keep all of each language's data, which is 26 MB in all.
        with open(resolve_locale_filename(language), "rb") as file:
            formats = pickle.load(file).get("compact_decimal_formats", {})
        for word, power in _powers(formats).items():
            found.setdefault(word, set()).add(power)
    return found


def _powers(formats: Any) -> dict[str, int]:
    powers = {}
    for plurals in formats.values():
        for size, form in (each for forms in plurals.values() for each in forms.items()):
            if found := re.fullmatch(r"(0+)(\s?)(\D+)", re.sub("['.]", "", form.pattern)):
                zeros, space, word = found.groups()
                is_symbol, words = _SYMBOL.fullmatch(word), " ".join(word.casefold().split())
                powers[" " * len(space) + word if is_symbol else words] = len(size) - len(zeros)
    return powers
