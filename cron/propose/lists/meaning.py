"""Telling by its name and values whether a field is noise, and whether a wish is about it."""

import re
from collections.abc import Sequence
from typing import Any

from cron.monitor.fields import field_names
from cron.propose.noise.tokens import AGO_FORMS, KINDS
from cron.records.item import Item

# These kinds may also be news, so only a history can show them to be noise.
STAMP, GAUGE, ENVELOPE = "a time of last update", "a machine's load", "a detail of the response"

_ENGAGEMENT = (
    r"(?:up|down)?votes?|points?|comments?|replies|descendants|likes?|views?|visits|hits|ups|downs"
    r"|stars?|stargazers|watchers|forks|followers|subscribers|shares|reactions|downloads|score"
    r"|favou?rites|retweets|reblogs|karma|upvote ratio"
)
_COUNTER = re.compile(rf"(?:^| )(?:{_ENGAGEMENT})(?: count| total)?$")
_PLACE = re.compile(r"(?:^| )(?:rank|position|(?:sort|display) order|row(?: number)?)$")
_STAMP = re.compile(
    r"updated?|modified|refreshed|checked|fetched|generated|retrieved|scraped|timestamp|edit"
    r"|\b(?:last seen|as of|now|server time|pushed)\b|(?<!last )(?<!latest )snapshot "
)
_TOKEN = re.compile(r"(?:^| )(?:nonce|token|etag|csrf|cursor|(?:request|trace) id|took|uptime)$")
_GAUGE = re.compile(r"(?:^| )(?:cpu|load|latency|rtt|ping|response time|elapsed)(?: ms| avg)?$")
_ENVELOPE = re.compile(r"_?(?:meta|debug)\.")
_OUTLINE = re.compile(r"(?:^| )(?:polygons?|geom|geometry|coordinates|rings|bbox)(?: |$)")
_AGE = re.compile("|".join(AGO_FORMS))
_TIME = re.compile(rf"{KINDS['time']}|[12]\d{{9}}(?:\d{{3}})?(?:\.\d+)?|/Date\(\d+")
_AMOUNT = re.compile(r"\W*\d[\d.,]*\s?[kKmM]?\W*(?:\w+)?")
_ORDINAL = re.compile(r"\d{1,3}\.")
# In German and other languages, a day of the month is written as an ordinal.
_DATED = re.compile(r"\b(?:date|day|time|start|end|from|until|datum|tag)\b")
# ArcGIS numbers a layer's rows afresh each time that it is published.
_MAP_ROW = re.compile(r"(?:^| )(?:object ?id|fid)$")
_COUNTED = re.compile(rf"\d[kKmM]?\s(?:{_ENGAGEMENT})\b", re.I)
_NEW = re.compile(r"\b(?:new|newly|added|appears?|joins?|posted|published)\b", re.I)
_MORE_THAN_NEW = re.compile(
    r"\d|\b(?:chang|updat|edit|remov|gone|leav|disappear|drop|fall|ris|reach|above|below|over"
    r"|under|status|state|clos|open|resolv|end|back|stock|price|move|differ|version|record"
    r"|delet|withdr|cancel|sold|expir|vanish|goes|taken down|no longer)",
    re.I,
)
# What follows "or", or "and when", up to the clause's end.
_OTHER_CASE = re.compile(r"\b(?:or|and(?= (?:also )?(?:when|if|about|any)\b))\b([^.;,]*)", re.I)
_EDITS = re.compile(
    r"\b(?:edit(?:s|ed)?|updated|corrected|revised|resolved|status|an update|is over|price drops"
    r"|(?:entry|post|item|incident|one|it) changes)\b",
    re.I,
)
_FILLER = {
    *("tell", "about", "each", "when", "what", "that", "this", "with", "once", "list", "listed"),
    *("there", "every", "from", "gets", "only", "page", "which", "know", "new", "the", "and"),
    *("any", "all", "are", "for", "its", "has", "num", "say", "let"),
}


def words(name: str) -> list[str]:
    """`numCustomersOut` is num, customers, out."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", name)]


def mentions(wish: str, name: str) -> bool:
    """Whether the wish has a word of this name, in any inflection."""
    return bool(shared_words(wish, name))


def shared_words(wish: str, name: str) -> set[str]:
    return _stems(wish[:4000]) & _stems(name)


def _stems(text: str) -> set[str]:
    telling = (word for word in words(text) if len(word) > 2 and word not in _FILLER)
    return {re.sub(r"(?:ies|ing|ed|es|[sey])$", "", word)[:7] or word for word in telling}


def asks_only_for_new(wish: str) -> bool:
    """Another noun is one more kind of new thing. Another clause or verb asks for more."""
    others = [case for case in _OTHER_CASE.findall(wish) if not _NEW.search(case)]
    has_clause = any(re.search(r"\b(?:when|if|is|are|gets?|one|\w+ed)\b", each) for each in others)
    return bool(_NEW.search(wish)) and not (has_clause or _MORE_THAN_NEW.search(wish))


def asks_for_edits(wish: str) -> bool:
    return bool(_EDITS.search(wish))


def noise_kind(name: str, values: Sequence[Any], *, has_links: bool) -> str | None:
    """What the field is, if it is of a kind that changes without anything having happened.

    Points and scores count readers only on things that can be read, which `has_links` tells.
    """
    label, present = " ".join(words(name)), [v for v in values if v not in (None, "", [])]
    texts = [str(value)[:200] for value in present if not isinstance(value, bool | list | dict)]

    def mostly(pattern: re.Pattern[str], whole: bool = True) -> bool:
        matches = map(pattern.fullmatch if whole else pattern.search, texts)
        return bool(texts) and sum(map(bool, matches)) >= 0.7 * len(present)

    if mostly(_AGE):
        return "an age"
    if _STAMP.search(label) and mostly(_TIME, whole=False) and max(map(len, texts)) < 50:
        return STAMP
    if has_links and mostly(_AMOUNT) and (_COUNTER.search(label) or mostly(_COUNTED, whole=False)):
        return "a count of readers' reactions"
    is_ordinal = mostly(_ORDINAL) and not _DATED.search(label)
    if is_ordinal or ((_PLACE.search(label) or numbers_a_map(name, present)) and mostly(_AMOUNT)):
        return "a place in the list"
    if _OUTLINE.search(label) and present and not texts:
        return "an outline on a map"
    if _GAUGE.search(label) and mostly(_AMOUNT):
        return GAUGE
    if _ENVELOPE.match(name):
        return ENVELOPE
    return "a token" if _TOKEN.search(label) else None


def numbers_a_map(name: str, values: Sequence[Any]) -> bool:
    """Other services have an `objectID` too, but as text."""
    return bool(_MAP_ROW.search(" ".join(words(name)))) and all(type(v) is int for v in values)


def are_times(values: Sequence[Any]) -> bool:
    return all(_TIME.fullmatch(str(value)) for value in values)


def beside_lists(items: Sequence[Item]) -> set[str]:
    """The fields of a body that are in none of its named lists. They describe the response."""
    listed = field_names([item for item in items if item.list])
    return set(field_names([item for item in items if not item.list] if listed else [])) - {*listed}


def has_running_noise(texts: Sequence[Any]) -> bool:
    """Whether most of these texts have an age or a count of reactions somewhere in them."""
    noisy = sum(bool(_AGE.search(text) or _COUNTED.search(text)) for text in map(str, texts))
    return 2 * noisy > len(texts)
