"""A log gains lines instead of changing them. Its noise is the kinds of line that keep coming."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from cron.monitor.text.align import changes
from cron.propose.noise.rule import Rule, either, literal, often, samples, spaced
from cron.propose.noise.shapes import value_patterns
from cron.propose.noise.tokens import TROUBLE, TROUBLE_WORD, Token, skeleton, tokenize

MAX_LINES = 4000  # new lines read, over all ticks
MAX_LINE = 1000
MAX_RULES = 25

# Fields that hold anything at all, so that their insides say nothing about the kind of line.
FREE_FIELD = re.compile(r'(?P<agent>(?<=\d )"[^"]*" "[^"]*")|(?P<path>(?<![^\s"=])/[^\s"]*)')
FREE_PATTERNS = {"agent": r'"[^"\n]*" "[^"\n]*"', "path": r'/[^\s"]*'}
BEFORE_STATUS = re.compile(
    r'(?:HTTP/[\d.]+"|(?:GET|POST|PUT|HEAD|PATCH|DELETE) \S+(?: ->)?|(?i:status|code)\w*"?[=:]?) ?$'
)
TROUBLE_LEVEL = re.compile(rf"\b(?:{TROUBLE.upper()})|(?i:(?:level|severity)\W+(?:{TROUBLE}))")

# A level, a request, or a program and its process id.
LOG_MARK = re.compile(
    r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR)\b|(?i:\W(?:level|lvl|severity)\W|\[info\])"
    r"|\b(?:GET|POST|PUT|HEAD|PATCH|DELETE) /|\w\[\d+\]:"
)


class _Line(NamedTuple):
    tick: int
    text: str
    fields: list[Token]

    @property
    def gaps(self) -> list[str]:
        edges = [0, *(edge for f in self.fields for edge in (f.start, f.end)), len(self.text)]
        return [self.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)]


def find_routine_lines(texts: list[str]) -> list[Rule] | None:
    """None if this is no log."""
    pages = [text.removesuffix("\n").split("\n") for text in texts]
    arrivals = _arrivals(pages)
    if arrivals is None:
        return None
    # The first look holds older lines: no proof of a habit, but more examples of each field.
    arrivals = [pages[0], *arrivals]
    share = MAX_LINES // len(arrivals)
    lines = [
        _Line(tick, text, _fields(text))
        for tick, arrived in enumerate(arrivals)
        for text in arrived[-share:]
        if len(text) <= MAX_LINE and not TROUBLE_LEVEL.search(text)
    ]
    rules = []
    for kind in sorted(_kinds(lines), key=len, reverse=True):
        if pattern := _template(kind, len(arrivals)):
            hidden = [line for line in kind if re.fullmatch(pattern, line.text)]
            if often(len({line.tick for line in hidden} - {0}), len(arrivals), 0.1):
                shown = samples(line.text for line in hidden)
                rules.append(Rule(pattern, f"routine lines like '{shown[-1]}'", shown, True))
    return rules[:MAX_RULES]


def is_log(text: str) -> bool:
    """A table also gains lines that are all alike, but each of those is news."""
    lines = text.rstrip("\n").split("\n")[-200:]
    return 3 * sum(bool(LOG_MARK.search(line[:MAX_LINE])) for line in lines) >= len(lines)


def ends_as_a_log(body: bytes) -> bool:
    return is_log(body[-100_000:].decode(errors="replace"))


def _arrivals(pages: list[list[str]]) -> list[list[str]] | None:
    """The lines that each tick added, if lines often arrive, and then stay as they are."""
    arrivals = [_inserted(old, new) for old, new in pairwise(pages)]
    stays = [
        arrived[-1] in later
        for arrived, later in zip(arrivals, pages[2:], strict=False)
        if arrived and _stamped(arrived[-1])
    ]
    if often(sum(stays), len(arrivals), 0.25) and sum(stays) >= 0.7 * len(stays):
        return arrivals
    grown = sum(len(new) > len(old) and new[: len(old)] == old for old, new in pairwise(pages))
    if often(grown, len(arrivals)):
        return arrivals
    # A busy log's tail may share no line with the last one.
    tails = [page[-20:] for page in pages]
    forms = [[skeleton(tokenize(line[:MAX_LINE])) for line in tail] for tail in tails]
    varies = sum(sorted(old) != sorted(new) for old, new in pairwise(forms))
    stamped = len(tails[-1]) >= 3 and all(_stamped(line[:60]) for line in tails[-1])
    if stamped and often(varies, len(arrivals)):
        return [list(Counter(new) - Counter(old)) for old, new in pairwise(pages)]
    return None


def _inserted(old: list[str], new: list[str]) -> list[str]:
    surplus = Counter(new) - Counter(old)
    lines = []
    for i, x, j, y in changes(old, new)[-50:] if surplus else ():
        replaced = {skeleton(tokenize(line[:MAX_LINE])) for line in old[i:x][:50]}
        lines += [
            line
            for line in new[j:y][-200:]
            if line in surplus and skeleton(tokenize(line[:MAX_LINE])) not in replaced
        ]
    return lines


def _stamped(line: str) -> bool:
    if re.match(r"\W{0,3}(?:\w+\W{1,3})?\d{3,}", line):
        return True
    return any(token.kind == "time" for token in tokenize(line[:MAX_LINE]))


def _fields(text: str) -> list[Token]:
    fields, done = [], 0
    for free in FREE_FIELD.finditer(text):
        fields += tokenize(text, done, free.start())
        fields.append(Token(free.lastgroup or "", free[0], *free.span()))
        done = free.end()
    fields += tokenize(text, done)
    return [
        field._replace(kind="status")
        if re.fullmatch(r"[1-5]\d\d", field.text) and BEFORE_STATUS.search(text[: field.start])
        else field
        for field in fields
    ]


def _kinds(lines: list[_Line]) -> list[list[_Line]]:
    """Lines with the same punctuation and mostly the same words are of one kind."""
    by_form: dict[tuple[str, ...], list[list[_Line]]] = defaultdict(list)
    for line in lines:
        kinds = by_form[tuple(re.sub(" +", " ", gap) for gap in line.gaps)]
        for kind in kinds[:50]:
            pairs = list(zip(kind[0].fields, line.fields, strict=True))
            words = [a.text == b.text for a, b in pairs if "word" in (a.kind, b.kind)]
            if sum(words) >= 0.55 * len(words):
                kind.append(line)
                break
        else:
            kinds.append([line])
    return [kind for kinds in by_form.values() for kind in kinds if len(kind) >= 3]


def _template(kind: list[_Line], ticks: int) -> str | None:
    gaps = kind[0].gaps
    padded = any("  " in gap for line in kind for gap in line.gaps)
    pattern, wild = "", False
    for place, gap in enumerate(gaps):
        pattern += spaced(gap) if padded else literal(gap)
        if place < len(gaps) - 1:
            column = _column([(line.tick, line.fields[place]) for line in kind], ticks)
            if column is None:
                return None
            wild = wild or column in (r"[\w-]+", *FREE_PATTERNS.values())
            pattern += column
    # A wildcard must not swallow bad news. Words of the routine line itself, as in "errors=0", can.
    alarms = [word for word in TROUBLE.split("|") if word not in pattern.lower()]
    guard = f"(?!.*(?i:{'|'.join(alarms)}))" if wild else ""
    return f"^{guard}{pattern}$"


def _open(counts: Counter[str]) -> bool:
    """Names come and go; a field with one usual word and a few odd ones is an outcome."""
    return max(counts.values()) <= 0.6 * counts.total()


def _column(cells: list[tuple[int, Token]], ticks: int) -> str | None:
    """As strict as the sample allows: `exit 0` stays `exit 0`."""
    kind = Counter(cell.kind for _, cell in cells).most_common(1)[0][0]
    counts = Counter(cell.text for _, cell in cells)
    if kind in ("time", "ago"):
        return value_patterns(kind, list(counts))[0]
    if kind == "agent":
        return FREE_PATTERNS[kind]
    if kind == "status":
        return r"[23]\d\d"
    ticks_with = Counter(text for _, text in {(t, cell.text) for t, cell in cells if t})
    usual = [text for text, seen in ticks_with.items() if often(seen, ticks, 0.05)]
    rare = len(counts) - len(usual)
    if kind in ("word", "version", "path"):
        if kind == "path" and len(counts) >= 3:
            return FREE_PATTERNS[kind]
        numbered = {re.sub(r"\d+", r"\\d+", literal(text)) for text in counts}
        if kind == "word" and len(numbered) == 1 < len(counts):
            return numbered.pop()
        if kind == "word" and rare >= 2 and len(counts) >= 4 and _open(counts):
            return r"[\w-]+"
        calm = [text for text in usual if len(counts) == 1 or not TROUBLE_WORD.search(text)]
        return either(map(literal, calm)) if calm else None
    commonest, seen = counts.most_common(1)[0]
    if seen >= 0.8 * len(cells) or (seen == len(cells) - rare and rare <= 2 and usual):
        return literal(commonest)
    return value_patterns(kind, [cell.text for _, cell in cells if cell.kind == kind])[0]
