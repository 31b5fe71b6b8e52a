"""Yes or no, as people and spreadsheets write it."""

import re
import unicodedata
from typing import Any

from cron.values.notation import legible

# Unicode CLDR's `yesstr` and `nostr` for 35 languages, which Babel does not carry.
_CLDR_YES = "yes ja oui sí sì sim tak да так ano áno kyllä evet da igen ναι ya はい 确定 예 نعم כן हाँ ใช่ có taip jā jah"  # noqa: E501
_CLDR_NO = "no nein non não nee nie нет ні ne nej nei ei hayır nu nem όχι tidak いいえ 否定 아니요 لا לא नहीं ไม่ใช่ không не nē"  # noqa: E501
# TRUE and FALSE in the languages into which spreadsheets translate them.
_SHEET_YES = "true wahr vrai verdadero vero verdadeiro waar prawda истина pravda sant sand sann tosi doğru igaz"  # noqa: E501
_SHEET_NO = (
    "false falsch faux falso onwaar fałsz ложь nepravda falskt falsk usann epätosi yanlış hamis"
)
# Switches in configuration files, ticks in tables, and Chinese forms.
_MARK_YES, _MARK_NO = "y t on 1 ✓ ✔ ✅ ☑ 是", "n f off 0 ✗ ✘ ❌ ☐ 否"
_COUNT, _REMARK = re.compile(r"\s*-?\d[\d.,]*\s*"), re.compile(r"[,;:(]| [-–—] ")


def _folded(text: str) -> str:
    """`SI`, `Sí` and `sì` are one word."""
    letters = unicodedata.normalize("NFD", text.upper().casefold())
    return "".join(each for each in letters if unicodedata.category(each) != "Mn")


_WORDS = {
    **dict.fromkeys(_folded(f"{_CLDR_YES} {_SHEET_YES} {_MARK_YES}").split(), True),
    **dict.fromkeys(_folded(f"{_CLDR_NO} {_SHEET_NO} {_MARK_NO}").split(), False),
}


def yes_no(value: Any) -> bool | None:
    """None for what is neither, such as `N/A`. A JSON number is yes unless it is 0."""
    if isinstance(value, int | float):
        return bool(value) if value == value else None
    if not isinstance(value, str) or len(value) > 40:
        return None
    return _WORDS.get(_folded(legible(value).strip(" \t\r\n\u00a0.!|")))


def answer_in(text: str) -> bool | None:
    """Also of a count, and of `Yes, 3 left`. These do not make a column one of yes and no."""
    if _COUNT.fullmatch(text):
        return bool(text.strip().strip("-0.,"))
    return yes_no(_REMARK.split(text, 1)[0])
