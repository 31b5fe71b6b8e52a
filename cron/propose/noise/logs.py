"""A log gains lines instead of changing them. Its noise is the kinds of line that keep coming."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cron.propose.noise.behaviour import often
from cron.propose.noise.shapes import Value, either, literal, pattern_for, values_in
from cron.propose.noise.text import Rule
from cron.propose.words import mentions

_LINES, _LONGEST, _RULES, _OPEN = 4000, 1000, 25, 4
_TROUBLE = "warn|err|fail|fatal|crit|panic|denied|refused|timeout|exception"
_TROUBLED = re.compile(rf"\b(?:{_TROUBLE.upper()})|(?i:(?:level|severity)\W+(?:{_TROUBLE}))")
# A level, a request, or a program and its process id.
_MARK = re.compile(
    r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR)\b|(?i:\W(?:level|lvl|severity)\W+(?:[a-z]|\d0,))"
    r"|\[info\]"
    r"|\b(?:GET|POST|PUT|HEAD|PATCH|DELETE) /|\w\[\d+\]:"
)
# A request's referrer and agent, or a path, may hold anything.
_FREE = re.compile(r'(?P<agent>(?<=\d )"[^"]*" "[^"]*")|(?P<path>(?<![^\s"=])/[^\s"]*)')
_ANYTHING = {"agent": r'"[^"\n]*" "[^"\n]*"', "path": r'/[^\s"]*'}
_BEFORE_STATUS = re.compile(r'(?:HTTP/[\d.]+"|[A-Z]{3,6} /\S*|(?i:status|code)\w*"?[=:]?) ?$')

Cell = tuple[int, Value]


def is_log(text: str) -> bool:
    """A table also gains lines that are all alike, but each of those is news."""
    lines = text.rstrip("\n").split("\n")[-200:]
    return 3 * sum(bool(_MARK.search(line[:_LONGEST])) for line in lines) >= len(lines)


def routine_lines(looks: Sequence[Sequence[str]], wish: str) -> list[Rule]:
    kinds: dict[tuple[str, ...], list[tuple[int, str, list[Value]]]] = defaultdict(list)
    for tick, (old, new) in enumerate(pairwise([(), *looks])):
        arrived = list(Counter(new) - Counter(old))[-max(_LINES // len(looks), 1) :]
        for line in (each for each in arrived if len(each) <= _LONGEST and each.strip()):
            if not _TROUBLED.search(line):
                parts = [*_parts(line)]
                kinds[tuple(_form(part) for part in parts)].append((tick, line, parts))
    rules = []
    for lines in sorted(kinds.values(), key=len, reverse=True)[:_RULES]:
        columns = zip(*([(tick, part) for part in parts] for tick, _, parts in lines), strict=True)
        pattern = "".join(_column(column) for column in columns)
        # A wildcard must not swallow bad news. The line's own words, as in "errors=0", can.
        alarms = "|".join(word for word in _TROUBLE.split("|") if word not in pattern.lower())
        is_wild = r"\w+" in pattern or '[^\\s"]*' in pattern
        pattern = f"^{f'(?!.*(?i:{alarms}))' * is_wild}{pattern}$"
        hidden = [(tick, line) for tick, line, _ in lines if re.fullmatch(pattern, line)]
        if often(len({tick for tick, _ in hidden} - {0}), len(looks), 0.1):
            is_named = any(mentions(wish, line) for _, line in hidden[:200])
            rules.append(Rule(pattern, f"hides routine lines like {hidden[-1][1]!r}", is_named))
    return rules


def _parts(line: str) -> Iterator[Value]:
    """All of the line, as values, words, spaces and signs."""
    free = [Value(m.lastgroup or "", m[0], *m.span()) for m in _FREE.finditer(line)]
    done = 0
    for value in (*sorted((*free, *values_in(line)), key=lambda v: v.start), None):
        if value and value.start < done:
            continue
        for piece in re.findall(r"[^\W\d]+| +|.", line[done : value.start if value else None]):
            yield Value("word" if piece[0].isalpha() else "sign", piece, 0, 0)
        if value:
            is_status = len(value.text) == 3 and _BEFORE_STATUS.search(line, 0, value.start)
            yield value._replace(kind="status") if is_status else value
            done = value.end


def _form(part: Value) -> str:
    if part.kind == "sign":
        return part.text[0]
    return "value" if part.kind in ("number", "token") else part.kind


def _column(cells: Sequence[Cell]) -> str:
    """As strict as the sample allows: `exit 0` stays `exit 0`."""
    parts = [part for _, part in cells]
    kind, counts = parts[0].kind, Counter(part.text for part in parts)
    commonest, seen = counts.most_common(1)[0]
    if kind == "sign":
        return " +" if commonest[0] == " " else literal(commonest)
    if kind == "status":
        return r"[23]\d\d"
    if kind == "word" or (kind == "path" and len(counts) < 3):
        # Names come and go. One usual word and a few odd ones are an outcome.
        if len(counts) >= _OPEN and seen <= 0.5 * len(parts):
            return r"\w+"
        ticks = Counter(text for _, text in {(tick, part.text) for tick, part in cells})
        return either([literal(text) for text, n in ticks.items() if n >= 3 or text == commonest])
    if kind in ("number", "token", "version") and seen >= 0.8 * len(parts):
        return literal(commonest)
    kind = "token" if any(part.kind == "token" for part in parts) else kind
    return _ANYTHING.get(kind) or pattern_for(kind, parts)
