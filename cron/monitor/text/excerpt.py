"""Two versions of a long line, less the long stretches that they share."""

import re
from itertools import accumulate

from cron.monitor.text.align import changes, common_ends

Span = tuple[int, int]

# Pieces end at delimiters, so that both versions split alike again after an insertion.
PIECE = re.compile(r"[^\s,;>}]{1,200}[\s,;>}]{0,20}|[\s,;>}]{1,20}")
MARGIN = 120


def excerpts(old: str, new: str) -> tuple[str, str]:
    """Everything that differs is kept, with some text around it."""
    head, tail = common_ends(old, new)
    old_pieces = PIECE.findall(old, head, len(old) - tail)
    new_pieces = PIECE.findall(new, head, len(new) - tail)
    old_at = list(accumulate(map(len, old_pieces), initial=head))
    new_at = list(accumulate(map(len, new_pieces), initial=head))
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
