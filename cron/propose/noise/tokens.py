"""Splitting a line into words and values. A whole date or "3 minutes ago" is one value."""

import re
from typing import NamedTuple

MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
WEEKDAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs?)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b\.?"
ZONE = r"(?:UTC|GMT|[ECMP][SD]?T|[CEW]ES?T|[BIJKH]ST|A[ECWK][SD]T|NZ[SD]T|MSK|SGT|HKT|BRT)\b"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = (
    rf"(?:{WEEKDAY},? {{1,2}})?(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}"
    rf"|\d\d?/\d\d?/\d\d|{_DAY}[ /-]{MONTH}(?! +\d\d? )(?:,?[ /-]\d{{4}})?"
    rf"|\d{{4}}-{MONTH}-\d\d|{MONTH} {{1,2}}{_DAY}(?:,? \d{{4}})?)(?!\d)"
)
_CLOCK = (
    r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9}|,\d{3}\b(?!,))?)?(?!\d)(?:\s?(?i:[ap]m\b|[ap]\.m\.))?"
    rf"(?:Z\b| ?[+-]\d\d:?\d\d\b)?(?: {ZONE}(?:[+-]\d\d:?\d\d)?)?"
)
_TIME = (
    rf"{_DATE}(?:(?:T|:|_|,? {{1,2}}(?:at |um |- )?){_CLOCK}(?:(?<=[A-Z\d]) 20\d\d\b(?![.,]\d))?)?"
    rf"|(?:{WEEKDAY},? )?{_CLOCK}(?:,? (?:on )?{_DATE})?|\d{{8}}T\d{{6}}Z?"
)

UNIT = r"(?:(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year|yr)s?|mo|[smhdwy])"
_LONG_UNIT = r"(?:second|minute|hour|day|week|month|year)s?"
_ROUGHLY = r"(?:(?:about|over|almost|less than) )?"
_AMOUNT = rf"(?:\d+ ?{UNIT}|(?:an?|a few) {_LONG_UNIT})"
SPAN = rf"{_ROUGHLY}{_AMOUNT}(?:,? ?(?:and )?\d+ ?{UNIT}){{0,4}}"
AGO = rf"(?i:(?:{SPAN}|moments?|a moment) ago|just now|yesterday|last (?:week|month|year))\b"
_GERMAN_UNIT = r"(?:Sekunde|Minute|Stunde|Tag|Woche|Monat|Jahr)(?:e?n)?"
_FRENCH_UNIT = r"(?:seconde|minute|heure|jour|semaine|mois|an)s?"
_SPANISH_UNIT = r"(?:segundo|minuto|hora|día|semana|mes|año)(?:e?s)?"
AGO_FORMS = (
    AGO,
    rf"(?i:vor (?:\d+|eine[rm]) {_GERMAN_UNIT}|gerade eben|gestern)\b",
    rf"(?i:il y a (?:\d+|une?) {_FRENCH_UNIT}|à l'instant)\b",
    rf"(?i:hace (?:\d+|una?) {_SPANISH_UNIT})\b",
)
# As `uptime` and Python's timedelta write it.
DAYS_AND_CLOCK = r"\d+ days?, +\d+:\d\d(?::\d\d(?:\.\d+)?)?"
# A comma that has another field beside it separates fields, not thousands.
_NUMBER = (
    r"(?:(?<!,)\d{1,3}(?:(?:,\d{3}){1,5}(?:\.\d+)?|(?:\.\d{3}){2,5}|(?:\.\d{3})?,\d\d?)"
    r"(?!\d|,\S)|\d+(?:\.\d+)?(?:e[+-]?\d+)?)"
)
_BASE64 = (
    r"""(?<=["'=])(?![\w+/]{0,200}/[a-z]{3,20}/)(?=[\w+/]{0,200}(?:[a-z][A-Z]|=))"""
    r"""[A-Za-z0-9+/]{20,200}={0,2}(?=["']|$)"""
)
KINDS = {
    "token": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b|" + _BASE64,
    "ago": "|".join(AGO_FORMS),
    "span": rf"{DAYS_AND_CLOCK}|(?!\d{{5}}|\d+ ?s\b(?! \d))(?!\d+[MHDWYS]\b)(?i:{SPAN})\b",
    "time": _TIME,
    "address": r"\d{1,3}(?:\.\d{1,3}){3}\b",
    "version": r"v?\d+\.\d{1,2}\.\d+\b|v\d+\.\d+\b",
    "latency": rf"{_NUMBER} ?(?:[mµμun]?s|msec|milliseconds|(?<=\d )seconds)\b",
    "size": rf"{_NUMBER}(?: ?(?:[kKMGT]i?B|B|bytes)|[kKMGT]i?)\b",
    "number": rf"(?:(?<![^\s(:=\[])[+-])?{_NUMBER}(?!\w)",
    "word": r"\w+(?:-\w+)*",
}
_TOKEN = re.compile(
    r"(?<!\w)(?=[\w+/-])(?:" + "|".join(f"(?P<{k}>{v})" for k, v in KINDS.items()) + ")"
)
_RANDOM = re.compile(r"\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|\d{5}|[a-z][A-Z]+[a-z]{1,2}[A-Z]")

TROUBLE = r"error|fail|fatal|panic|crit|warn|exception|denied|refused|timed out|killed"
TROUBLE_WORD = re.compile(TROUBLE, re.IGNORECASE)
STATUS_WORD = re.compile(
    rf"(?i){TROUBLE}|\b(?:ok|up|down|operational|(?:un)?healthy|degraded|outage|running|stopped"
    r"|(?:in)?active|online|offline|pass(?:ed|ing)?|success|ready|pending|(?:un)?available|open"
    r"|closed|true|false|yes|no|on|off|green|red|yellow|sold|maintenance|exited)\b"
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int

    @property
    def shape(self) -> str:
        return self.text if self.kind == "word" else "\0"


def tokenize(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    found = []
    for match in _TOKEN.finditer(text, start, len(text) if end is None else end):
        kind, word = match.lastgroup or "word", match[0]
        if kind == "word" and len(word) >= 6 and _RANDOM.search(word):
            kind = "token"
        found.append(Token(kind, word, *match.span()))
    return found


def skeleton(tokens: list[Token]) -> str:
    """What is left of a line without its values: the same from tick to tick."""
    return " ".join(token.shape for token in tokens)
