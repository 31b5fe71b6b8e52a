"""Cutting a message into parts that a service accepts. Pure, and it reads only what can be sent."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable

from msgspec import Struct

from cron.support.controls import without_controls
from cron.support.text import one_line
from gateway.delivery.text.fences import fence_after, fenced_lines

MAX_PARTS = 10

_LEADING_BLANK_LINES = re.compile(r"\s*\n")
_JOINER = "\u200d"
_FLAG_HALVES = "".join(map(chr, range(0x1F1E6, 0x1F200)))


class Limit(Struct, frozen=True):
    """`size` gives what a text costs once it is escaped: a sum over its characters, each >= 1.

    `reach` gives how many of a text's characters keep to any other limit that the service has.
    """

    most: int
    size: Callable[[str], int]
    reach: Callable[[str], int] = len

    def fits(self, text: str) -> bool:
        is_short = len(text) <= self.most and self.size(text) <= self.most
        return is_short and self.reach(text) == len(text)

    def prefix(self, text: str, reserved: int) -> int:
        """How many of the text's characters fit, with `reserved` units left over."""
        lengths = range(1, self.reach(text[: self.most]) + 1)
        return bisect_right(lengths, self.most - reserved, key=lambda n: self.size(text[:n]))


def utf16_size(text: str) -> int:
    return len(text.encode("utf-16-le", errors="replace")) // 2


def utf8_size(text: str) -> int:
    return len(text.encode(errors="replace"))


def split(message: str, limit: Limit, rest_at: str | None) -> list[str]:
    """At most ten parts, none blank. Terminal colours are dropped, and lines end in LF."""
    # Twice what ten parts hold, as tidying shortens the text.
    window = 2 * MAX_PARTS * limit.most
    message = message.rstrip()
    rest = without_controls(message[:window]).replace("\r\n", "\n").rstrip()
    has_more, note = len(message) > window, _note(rest_at)
    parts: list[str] = []
    while True:
        if blank := _LEADING_BLANK_LINES.match(rest):
            rest = rest[blank.end() :]
        if not has_more and limit.fits(rest):
            return [*parts, rest] if rest else parts
        is_last = len(parts) == MAX_PARTS - 1 or limit.fits(rest)
        part, rest = _take(rest, limit, limit.size(note) if is_last else 0)
        if is_last:
            return [*parts, (part + note).lstrip("\n")]
        if part.strip():
            parts.append(part)


def clip_whole(message: str, most: int, rest_at: str | None) -> str:
    """One part for a program to read: untouched, unless it has more than `most` characters."""
    if len(message) <= most:
        return message
    note = _note(rest_at)
    return message[: most - len(note)] + note


def _note(rest_at: str | None) -> str:
    where = (
        f"The rest is in {one_line(rest_at, 300)}" if rest_at else "The rest is too long to send."
    )
    return f"\n\n… {where}"


def _take(text: str, limit: Limit, reserved: int) -> tuple[str, str]:
    """The first part and the remainder, with a code block that was cut closed and reopened."""
    fences = [fence.mark for _, _, fence in fenced_lines(text[: limit.most]) if fence]
    closing = limit.size("\n" + max(fences, key=len)) if fences else 0
    room = limit.prefix(text, reserved + closing)
    if room == len(text):
        end = start = room
    elif end := _line_break(text, room, limit, must_fill=reserved > 0):
        start = end + 1
    else:
        end = start = _break_in_line(text, room)
    part, rest = text[:end], text[start:]
    if fence := fence_after(part):
        return f"{part}\n{fence.mark}", f"{fence.mark}{fence.language}\n{rest}"
    return part.rstrip(), rest


def _line_break(text: str, room: int, limit: Limit, *, must_fill: bool) -> int:
    """The offset of the best LF to break at, or 0 if a line has to be cut anyway."""
    outside = inside = offset = 0
    for line, before, after in fenced_lines(text[: room + 1]):
        offset += len(line) + 1
        if offset > room + 1:
            break
        if not after:
            outside = offset - 1
        elif before and not after.closed_by(_first_line(text[offset : offset + 200])):
            inside = offset - 1
    # A part is left mostly empty only to keep the next block or line whole.
    for end, next_unit in ((outside, _first_block), (inside, _first_line)):
        following = next_unit(text[end + 1 : end + 2 + limit.most])
        if end > room // 2 or (end and not must_fill and limit.fits(following)):
            return end
    return 0


def _first_line(text: str) -> str:
    return text.partition("\n")[0]


def _first_block(text: str) -> str:
    """The code block that the text starts with, or else its first line."""
    lines = []
    for line, _, after in fenced_lines(text):
        lines.append(line)
        if not after:
            break
    return "\n".join(lines)


def _break_in_line(text: str, room: int) -> int:
    """After a space if one is near, else between two characters as a reader counts them."""
    if (space := text.rfind(" ", room * 3 // 4, room)) > 0:
        return space + 1
    return next((end for end in range(room, room - 40, -1) if _is_boundary(text, end)), room)


def _is_boundary(text: str, at: int) -> bool:
    after = text[at]
    if after in _FLAG_HALVES:
        return (at - len(text[:at].rstrip(_FLAG_HALVES))) % 2 == 0
    is_skin_tone_or_tag = "\U0001f3fb" <= after <= "\U0001f3ff" or after >= "\U000e0020"
    is_mark = unicodedata.category(after).startswith("M")
    return not (is_mark or is_skin_tone_or_tag or _JOINER in text[at - 1 : at + 1])
