"""Two versions of a long line, less the long stretches that they share."""

import re
from array import array
from itertools import accumulate

from cron.monitor.text.align import Change, changes, common_ends
from cron.support.text import one_line

Span = tuple[int, int]

# Pieces end at delimiters, so that both versions split alike again after an insertion.
PIECE = re.compile(r"[^\s,;>}]{1,200}[\s,;>}]{0,20}|[\s,;>}]{1,20}")
MARGIN = 120
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"(?:[\u3000-\u9fff]|[^\s\u3000-\u9fff]{1,60})\s*")
_AROUND, _LONGEST_RUN = 4, 400


def excerpts(old: str, new: str) -> tuple[str, str]:
    """Everything that differs is kept, with some text around it."""
    head, tail = common_ends(old, new)
    share = dict[str, str]().setdefault  # A page on one line has a million, and most recur.
    sides = (PIECE.findall(line, head, len(line) - tail) for line in (old, new))
    old_pieces, new_pieces = ([*map(share, pieces, pieces)] for pieces in sides)
    old_at = array("q", accumulate(map(len, old_pieces), initial=head))
    new_at = array("q", accumulate(map(len, new_pieces), initial=head))
    found = changes(old_pieces, new_pieces)
    return (
        _around(old, [(old_at[change.old_start], old_at[change.old_end]) for change in found]),
        _around(new, [(new_at[change.new_start], new_at[change.new_end]) for change in found]),
    )


def _around(line: str, spans: list[Span]) -> str:
    parts, shown = [], 0
    windows = [(max(start - MARGIN, 0), end + MARGIN) for start, end in spans]
    # The line's start usually says what it is about.
    for start, end in [(0, MARGIN), *windows, (len(line), len(line))]:
        if start > shown:
            mark = f"[… {start - shown:,} unchanged characters …]"
            parts.append(mark if start - shown > len(mark) else line[shown:start])
        parts.append(line[max(start, shown) : end])
        shown = max(shown, end)
    return "".join(parts)


def changed_words(old: str, new: str) -> str:
    """One line, as in `…within [30 → 14] days of…`."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    parts, shown = list[str](), 0
    for change in _joined(changes(*([word.strip() for word in s] for s in (before, after)))):
        parts.append(_between(before[shown : change.old_start], is_first=not parts))
        gone, come = "".join(before[slice(*change[:2])]), "".join(after[slice(*change[2:])])
        a, b = (one_line(side, _LONGEST_RUN) for side in (gone, come))
        parts[-1] += " " * (change.old_start == len(before))
        parts.append(f"[{a} → {b}] " if a and b else f"[+ {b}] " if b else f"[- {a}] ")
        shown = change.old_end
    rest = before[shown:]
    return "".join([*parts, *rest[:_AROUND]]).strip() + "…" * (len(rest) > _AROUND)


def _joined(found: list[Change]) -> list[Change]:
    """A word or two that stay in a rewritten passage are only chance."""
    joined: list[Change] = []
    for change in found:
        if joined and change.old_start - joined[-1].old_end <= 2:
            joined[-1] = joined[-1]._replace(old_end=change.old_end, new_end=change.new_end)
        else:
            joined.append(change)
    return joined


def _between(words: list[str], *, is_first: bool) -> str:
    if len(words) <= _AROUND * (1 if is_first else 2):
        return "".join(words)
    return "".join(["…"] if is_first else [*words[:_AROUND], "… "]) + "".join(words[-_AROUND:])
