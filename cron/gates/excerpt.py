"""Showing where a long line differs from its other version, in little room."""

import re
from itertools import accumulate

from cron.gates.align import changes, common_ends

Span = tuple[int, int]

# Pieces end at delimiters, so that both versions split alike again after an insertion.
PIECE = re.compile(r"[^\s,;>}]{1,200}[\s,;>}]{0,20}|[\s,;>}]{1,20}")
MARGIN = 40
MOST_SPANS = 100


def differing_spans(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """The first places where the two differ, as offsets into each."""
    head, tail = common_ends(old, new)
    old_pieces = PIECE.findall(old, head, len(old) - tail)
    new_pieces = PIECE.findall(new, head, len(new) - tail)
    old_at = list(accumulate(map(len, old_pieces), initial=head))
    new_at = list(accumulate(map(len, new_pieces), initial=head))
    old_spans, new_spans = [], []
    for i, x, j, y in changes(old_pieces, new_pieces)[:MOST_SPANS]:
        head, tail = common_ends(old[old_at[i] : old_at[x]], new[new_at[j] : new_at[y]])
        old_spans.append((old_at[i] + head, old_at[x] - tail))
        new_spans.append((new_at[j] + head, new_at[y] - tail))
    return old_spans, new_spans


def excerpt(line: str, spans: list[Span], width: int) -> str:
    """About `width` characters of the line, taken around the spans, with each cut marked."""
    spans = spans[: max(width // (3 * MARGIN), 1)] or [(0, len(line))]
    share = width // len(spans)
    margin = min(MARGIN, share // 4)
    windows = []
    for start, end in spans:
        start, end = max(start - margin, 0), min(end + margin, len(line))
        if end - start <= share:
            windows.append((start, end))
        else:
            windows += [(start, start + share // 2), (end - share // 2, end)]
    parts = []
    shown = 0
    for start, end in [*windows, (len(line), len(line))]:
        if start > shown:
            mark = f"[… {start - shown:,} characters cut …]"
            parts.append(mark if start - shown > len(mark) else line[shown:start])
        parts.append(line[max(start, shown) : end])
        shown = max(shown, end)
    return "".join(parts)
