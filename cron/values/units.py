"""Measures whose unit changes with their size: `900 MB` and `1.2 GB`, or `95p` and `£1.20`."""

import re
from collections import Counter
from collections.abc import Iterable

Kind = dict[str, float]

MONEY = "¤"
_SI = {"": 1, "µ": 1e-6, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_BINARY = {f"{prefix}i": 1024.0**power for power, prefix in enumerate("KMGT", 1)}
_TIMES = {1: "s sec second", 60: "min m minute", 3600: "h hr hour", 86400: "d day", 604800: "week"}
_SPANS: Kind = {name: size for size, names in _TIMES.items() for name in names.split()}


def _prefixed(base: str, prefixes: Kind = _SI) -> Kind:
    return {prefix + base: size for prefix, size in prefixes.items()}


# The size of each unit. The first name for a size is the one that is stored.
_KINDS: tuple[Kind, ...] = (
    _prefixed("m") | {"cm": 0.01},
    _prefixed("B", _SI | _BINARY) | _BINARY | {each: _SI[each] for each in "KMGT"},
    _SPANS | {f"{name}s": size for name, size in _SPANS.items() if len(name) > 1} | {"ms": 1e-3},
    {MONEY: 1, "p": 0.01, "¢": 0.01, "c": 0.01, "ct": 0.01},
    *map(_prefixed, ("g", "l", "W", "Wh", "Hz", "bps", "bit")),
)
# Alone, these may as well be billions, millions or a screen's lines.
_UNCLEAR = {*"BKMTmpc¢", "ct"}
_UNIT = re.compile(r"\s?([^\W\d²³]+|¢)(?![²³])")
_PART = re.compile(rf",?\s?(\d{{1,3}}){_UNIT.pattern}")
_CENTS = re.compile(r"\s*\d[\d.,]*\s?[^\s\d$£€./]+\s*")
_MEASURE = re.compile(rf"\s*-?\d[\d.,\s]*?{_UNIT.pattern}(?:{_PART.pattern})*(?:/\w+)?\s*")


def usual_unit(texts: Iterable[str]) -> str:
    """That of most cells which are a measure and no more, or else the smaller."""
    texts = list(texts)
    if any(sign in text for text in texts for sign in "$£€"):
        return MONEY
    names = Counter(found[1] for found in map(_MEASURE.fullmatch, texts) if found)
    kind = max(_KINDS, key=lambda kind: sum(names[name] for name in kind.keys() - _UNCLEAR))
    if not (kind.keys() - _UNCLEAR) & names.keys():
        return ""
    if "B" in kind and names.keys() & {"K", "M"}:
        return "B"  # With no `G` beside them, these are thousands and millions too.
    sizes = Counter(kind[name] for name in names.elements() if name in kind)
    usual = max(sizes, key=lambda size: (sizes[size], -size))
    return next(name for name, size in kind.items() if size == usual)


def in_unit(amount: float, text: str, at: int, unit: str) -> float | None:
    """If its own unit, `at` that place, is of the same kind. `1 h 30 min` is one measure."""
    kind = next((each for each in _KINDS if unit in each), {})
    if not (found := _UNIT.match(text, at)) or not (size := kind.get(found[1])):
        return None
    if unit == MONEY and not _CENTS.fullmatch(text):  # Not `€ 950 p/m`, nor `12 ct for $4`.
        return None
    total, at = amount * size, found.end()
    while (part := _PART.match(text, at)) and kind.get(part[2], size) < size:
        size, at = kind[part[2]], part.end()
        total += int(part[1]) * size
    return float(f"{total / kind[unit]:.15g}")
