"""What Unicode's CLDR says of a language or a currency. Babel loads on first use."""

import functools
from typing import TYPE_CHECKING

from cron.values.notation import Mark

if TYPE_CHECKING:
    from babel import Locale

# Month names are looked for in these, after the page's own language.
COMMON = "de fr es it pt nl pl ru uk cs sv da nb fi tr ro hu el id".split()  # noqa: SIM905
_ENGLISH = "january february march april may june july august september october november december"
ENGLISH_MONTHS = {
    name[:length]: month for month, name in enumerate(_ENGLISH.split(), 1) for length in (3, 4, 9)
}


@functools.lru_cache(maxsize=64)
def locale_of(language: str) -> "Locale | None":
    """Takes `de`, `de-CH` and `de_DE.UTF-8`. An unknown region falls back on its language."""
    from babel import Locale, UnknownLocaleError

    name = language.strip().partition(".")[0].replace("-", "_")
    for each in (name, name.partition("_")[0]):
        try:
            return Locale.parse(each) if each.lower() not in ("", "und", "root") else None
        except (ValueError, UnknownLocaleError):
            continue
    return None


@functools.lru_cache(maxsize=64)
def decimal_mark(language: str) -> Mark | None:
    if language.lower() in ("en", "en-us", "en-gb"):
        return "."
    if not language or (locale := locale_of(language)) is None:
        return None
    return "," if locale.number_symbols["latn"]["decimal"] == "," else "."


@functools.lru_cache(maxsize=64)
def is_day_first(language: str) -> bool | None:
    """English without a country is written both ways."""
    if language.lower() in ("", "en") or (locale := locale_of(language)) is None:
        return None
    return {"d": True, "M": False}.get(locale.date_formats["short"].pattern[0])


@functools.lru_cache(maxsize=1024)
def decimals_of(code: str) -> int | None:
    """How many decimals the currency with this ISO code has. None if there is no such currency."""
    from babel.core import get_global
    from babel.numbers import get_currency_precision

    return get_currency_precision(code) if code in get_global("all_currencies") else None


@functools.lru_cache(maxsize=4096)
def month_named(word: str, language: str = "") -> int | None:
    word = word.casefold()
    if word in ENGLISH_MONTHS:
        return ENGLISH_MONTHS[word]
    return next(filter(None, (_months(each).get(word) for each in (language, *COMMON))), None)


@functools.lru_cache(maxsize=64)
def _months(language: str) -> dict[str, int]:
    if (locale := locale_of(language)) is None:
        return {}
    return {
        name.casefold().rstrip(".").rpartition(" ")[2]: month
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for month, name in locale.months[context][width].items()
    }
