"""The few sentences that can be read with no model. docs/reference/proposals.md has the grammar.

A wish is read only if all of it fits, so one that says more is never cut down to a part.
"""

import re
from typing import NamedTuple

from cron import values

_SIGNS = {
    ">=": r"reach(?:es)?|hits?|pass(?:es)?|at least",
    ">": r"over|above|more than|higher than|exceeds?",
    "<": r"under|below|less than|fewer than|lower than|cheaper than",
    "<=": r"at most",
}
# No name runs across one of these, so none can swallow a second case, a denial or a condition.
_JOINTS = (
    "and|or|but|not|no|never|unless|except|without|when|whenever|if|that|which|is|are|was|has|have"
    "|with|than|by|to|in|on|at|for|from|about|new|then|only|also|again|until|after|before"
)
_WORD = rf"(?!(?:{_JOINTS})\b)[^\W\d_][\w'’-]*"
_NAME = rf"{_WORD}(?: {_WORD}){{0,5}}?"
_SHORT = rf"{_WORD}(?: {_WORD}){{0,2}}?"
_ANY = r"(?:a|an|any|each|every|all)"
_ASK = (
    r"(?:please )?(?:(?:tell|notify|alert|warn|ping) me|let me know|say|report|sum up|summari[sz]e)"
)
_WHEN = r"(?:when|whenever|if|as soon as|each time)"
_BE = r"(?:is|are|gets?|has been)"
_ARRIVES = rf"(?:{_BE} (?:added|listed|posted|published|released|out)|appears?|comes? out)"
_MOVES = r"(?:(?:is|are|goes|go|gets?|rises?|climbs?|falls?|drops?|costs?|has|have) )?"
_ABOUT = r"(?:about |of )?"
# "New York" is a name.
_NEW = rf"(?:{_ANY} |the )?(?-i:new|^New(?= [a-z])) (?P<what>{_SHORT}(?: or {_WORD})?)"
_PLACE = rf"(?: (?:to|on|in) the {_WORD})?"
_AMOUNT = (
    rf"(?P<sign>{'|'.join(_SIGNS.values())}) (?P<before>[$€£¥])?(?P<amount>-?\d(?:[\d.,]*\d)?)"
    rf"(?: ?(?P<after>[$€£¥%])| (?P<unit>{_SHORT}))?"
)
_FORMS = (
    ("limit", rf"(?:(?:{_WHEN} )?(?P<what>{_NAME}) {_MOVES})?{_AMOUNT}"),
    ("limit", rf"{_ABOUT}(?P<what>{_ANY} {_WORD}|those) (?:that|which) {_MOVES}{_AMOUNT}"),
    ("limit", rf"(?:{_WHEN} there is|about|of) {_NEW} with (?:(?P<field>{_NAME}) )?{_AMOUNT}"),
    ("added", rf"{_ABOUT}{_NEW}"),
    ("added", rf"{_WHEN} there (?:is|are) {_NEW}"),
    ("added", rf"{_WHEN} {_NEW} {_ARRIVES}{_PLACE}"),
    ("added", rf"{_WHEN} {_ANY} (?P<what>{_WORD}) {_BE} (?:added|posted|published){_PLACE}"),
    ("removed", rf"{_WHEN} {_ANY} (?P<what>{_WORD}) (?:{_BE} removed|disappears)"),
    ("stock", rf"{_WHEN} (?:it|this|the {_WORD}) is (?:back )?in stock(?: again)?"),
    ("falls", rf"{_WHEN} (?P<what>{_NAME}) (?:drops?|falls?|go(?:es)? down)"),
    ("rises", rf"{_WHEN} (?P<what>{_NAME}) (?:rises?|go(?:es)? up)"),
    ("changes", rf"{_WHEN} (?P<what>{_NAME}) (?:changes?|{_BE} (?:changed|updated|edited))"),
)  # fmt: skip
_OPENING = re.compile(rf"(?:{_ASK} |only )?(?:(?P<once>once) (?=when|if|about|of))?", re.I)
# What a wish leaves out cannot add to what it asks for.
_LEFT_OUT = re.compile(
    rf"[.,;] (?:but )?(?:not|except|ignore|I (?:don['’]t|do not) care about) {_SHORT}$", re.I
)
_LONGEST = 200


class Clause(NamedTuple):
    """`what` it is about. A limit's `field` is named before the amount, and its `unit` after."""

    kind: str
    what: str = ""
    once: bool = False
    is_new: bool = False
    # What the wish leaves out, which no flag is made of.
    rest: str = ""
    sign: str = ""
    amount: float = 0
    field: str = ""
    unit: str = ""


def parse(wish: str) -> Clause | None:
    text = " ".join(wish.split()).rstrip(".!")
    if len(text) > _LONGEST or not (opening := _OPENING.match(text)):
        return None
    left_out = _LEFT_OUT.search(text)
    text, rest = (text[: left_out.start()], left_out[0][2:]) if left_out else (text, "")
    for kind, form in _FORMS:
        if kind == "limit" and not re.search(r"\d", text):
            continue  # which saves compiling the longest forms
        if found := re.fullmatch(form, text[opening.end() :], re.I):
            said = {name: words or "" for name, words in found.groupdict().items()}
            clause = Clause(kind, said.get("what", ""), bool(opening["once"]), rest=rest)
            if kind == "limit":
                return _with_limit(clause._replace(is_new="field" in said), said)
            return clause
    return None


def topic_of(wish: str) -> str:
    """The wish less its opening, to search for."""
    text = " ".join(wish.split()).rstrip(".!?")
    return re.sub(rf"^(?:{_ASK} )?(?:once )?(?:{_WHEN} |{_ABOUT})", "", text, flags=re.I)


def asks_for_everything(wish: str) -> bool:
    """Such a wish narrows nothing, and so has nothing left unread."""
    changes = rf"{_WHEN} (?:it|anything|something|th(?:e|is) (?:page|file|site)) changes"
    form = rf"(?:{_ASK} )?(?:{changes}|{_ABOUT}{_ANY} (?:change|update)s?|what changes)"
    return bool(re.fullmatch(form, " ".join(wish.split()).rstrip(".!"), re.I))


def _with_limit(clause: Clause, said: dict[str, str]) -> Clause | None:
    """The sentence is English, so `1,000` is a thousand. `1,5` and `1.000,5` are not read."""
    if not re.fullmatch(r"-?(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.(?!\d{3}$)\d+)?", said["amount"]):
        return None
    sign = next(sign for sign, words in _SIGNS.items() if re.fullmatch(words, said["sign"], re.I))
    unit = said["before"] or said["after"] or said["unit"]
    amount = values.number(said["amount"].replace(",", "")) or 0
    return clause._replace(sign=sign, amount=amount, field=said.get("field", ""), unit=unit)
