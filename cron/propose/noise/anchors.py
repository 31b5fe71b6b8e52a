"""Ways to pin a value's pattern to its place, by the text around it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cron.propose.noise.rule import literal, spaced
from cron.propose.noise.tokens import STATUS_WORD, tokenize

REACH = 200
START = r"(?<![\w.])"


class Place(NamedTuple):
    left: str  # the rest of its line
    right: str
    above: str
    below: list[str]

    @classmethod
    def of(cls, text: str, start: int, end: int) -> "Place":
        *above, left = text[max(start - 2 * REACH, 0) : start].split("\n")
        right, *below = text[end : end + 4 * REACH].split("\n")
        return cls(left, right, above[-1] if above else "", below[:5])


def anchored(value: str, place: Place, *, distinctive: bool, padded: bool) -> Iterator[str]:
    """Best first. A `distinctive` value, such as a time, may stand with no context at all."""
    left = place.left.rstrip(" ")
    # A lookbehind has one width, so padding that may vary goes with the value.
    lead = " *" if padded and left != place.left else ""
    gap = "" if lead else place.left[len(left) :]
    start = "^ *" if lead and not left else START
    labels, units = list(_labels(left)), list(_units(place.right, padded))
    shaky = [label for label in labels if STATUS_WORD.search(label)]

    def after(label: str) -> str:
        return f"(?<={label}{gap}){lead}{value}"

    yield from (after(label) for label in labels if label not in shaky)
    yield from (f"{start}{value}(?={unit})" for unit in units)
    yield from (f"{after(label)}(?={unit})" for label in labels[:1] for unit in units[:1])
    if not re.search(r"\w", left) or place.right in ("", ",", '",'):
        yield from _by_neighbours(value, place)
    if distinctive:
        yield start + value
    yield from (f"{start}{value}(?={rest})" for rest in _columns(place.right))
    yield from map(after, shaky)
    if left and (name := re.match(r"\W*[\w./-]+", left)):
        yield after(f"^{literal(name[0])}.{{{len(left) - name.end()}}}")
    if left:
        yield after(literal(left[-30:]))
    else:
        yield f"^{lead or gap}{value}(?={spaced(place.right[:3])})" if place.right else f"^{value}$"


def _labels(left: str) -> Iterator[str]:
    """Lookbehinds: the words just before the value, then more of its line."""
    tokens = tokenize(left)
    words = 0
    while words < len(tokens) and tokens[-1 - words].kind == "word":
        words += 1
        if words < len(tokens) and "  " in left[tokens[-1 - words].end : tokens[-words].start]:
            break
    if not words or left.endswith("|"):
        return
    first = tokens[-1].start
    for token in reversed(tokens[-min(words, 3) : -1]):
        joined = left[token.end : first] in (" ", ".", "/")
        if len(left) - first >= 5 or not joined or STATUS_WORD.search(token.text):
            break
        first = token.start
    yield '"' + literal(left[first:]) if left[:first].endswith('"') else literal(left[first:])
    if tokens[-min(words, 6)].start < first:
        yield literal(left[tokens[-min(words, 6)].start :])
    if words == len(tokens) and len(left) < REACH:
        yield "^" + literal(left)


def _units(right: str, padded: bool) -> Iterator[str]:
    """Lookaheads: the words just after the value."""
    for count, token in enumerate(tokenize(right[:REACH])[:3]):
        if token.kind != "word" or "|" in right[: token.start] or STATUS_WORD.search(token.text):
            break
        if count or not re.search(r"[,;·(]", right[: token.start]):
            suffix = re.match(r"(?:\.\w+)*", right[token.end : REACH])  # of a file's name
            words = right[: token.end] + (suffix[0] if suffix else "")
            yield (spaced if padded else literal)(words) + r"\b"


def _by_neighbours(value: str, place: Place) -> Iterator[str]:
    """For a value that its own line does not name, as in a definition list or a JSON record."""

    def names(line: str) -> bool:
        kinds = {token.kind for token in tokenize(line)}
        return kinds == {"word"} and len(line) < REACH and not STATUS_WORD.search(line)

    own = f"(?<=^{literal(place.left)})" if place.left else "^"
    if len(place.left) > REACH:
        return
    if names(place.above):
        yield f"(?<=^{literal(place.above)}\\n{literal(place.left)}){value}"
    for skipped, line in enumerate(place.below):
        if names(line):
            rest = r"(?!\d).*" if re.search(r"\w", place.right) else literal(place.right)
            lines = rest + r"\n" + (rf"(?:.*\n){{{skipped}}}" if skipped else "")
            yield f"{own}{value}(?={lines}{literal(line.removesuffix(','))},?$)"


def _columns(right: str) -> Iterator[str]:
    """Lookaheads that count fields: to the end of the line, or to the word that names the row."""
    if len(right) > REACH:
        return
    for separator, cell in ((" | ", r"\|[^|\n]*"), ("\t", r"\t[^\t\n]*"), (",", r",[^,\n]*")):
        tail, found, _ = right.partition(separator)
        if found:
            space = " " if separator == " | " else ""
            yield f"{literal(tail)}{space}(?:{cell}){{{right.count(separator)}}}$"
    tail, *fields = re.split(" +", right.rstrip())
    if not fields:
        yield literal(tail) + " *$"
        return
    head = r"\S{1,40}" if re.search(r"\w", tail) else literal(tail)
    if re.search("[A-Za-z]{2}", fields[-1]) and not STATUS_WORD.search(fields[-1]):
        yield rf"{head}(?: +\S+){{{len(fields) - 1}}} +{literal(fields[-1])} *$"
    yield rf"{head}(?: +\S+){{{len(fields)}}} *$"
