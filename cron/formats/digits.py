"""Digits that a page sets apart by style alone, as in `$1,299<sup>99</sup>`, are not one number."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_CURRENCY = r"[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|kr|zł|Kč)\b"
_WHOLE_AMOUNT = re.compile(
    rf"(?:(?P<currency>{_CURRENCY})\s?|(?<![\d.,]))(?:\d{{1,3}}(?:(?P<mark>[.,])\d{{3}})+|\d+)\Z"
)
_CENTS = re.compile(r"\d\d(?![.,]?\d)")
_CENTS_CLASS = re.compile(r"cents?\b|fraction|decimal", re.I)
_PIECES_READ = 12


def separator_before(node: "LexborNode", pieces: list[str]) -> str:
    """What belongs between the text so far and this text node, which starts with a digit.

    Cents get a decimal mark, and a space before them is taken off `pieces`. Any other raised
    number, such as a power or a footnote, gets `^`.
    """
    written = "".join(pieces[-_PIECES_READ:])
    before = written.rstrip(" \n\u00a0")[-40:]
    # Text after a comment, which React puts between values, has no style of its own.
    if not before[-1:].isdecimal() or node.prev or (parent := node.parent) is None:
        return ""
    is_spaced = not written[-1].isdecimal()
    is_raised = "sup" in (parent.tag, parent.parent and parent.parent.tag)
    if _CENTS.match(text := node.text_content or "") and (amount := _WHOLE_AMOUNT.search(before)):
        after = text[2:] + _next(node)
        if after.lstrip().startswith("%"):
            return " "
        has_currency = amount["currency"] or re.match(rf"\s*(?:{_CURRENCY})", after)
        # With no currency, a power of ten or a footnote is as likely: it has a link or more words.
        stands_alone = parent.tag == "sup" and not re.match(r"\s*[\w.,]", after)
        if (
            _CENTS_CLASS.search(parent.attrs.get("class") or "")
            or (has_currency and (is_raised or not is_spaced))
            or (stands_alone and (is_spaced or amount[0] not in ("2", "10")))
        ):
            while not (last := pieces.pop().rstrip()):
                pass
            pieces.append(last)
            return "," if amount["mark"] == "." else "."
    return "^" if is_raised and not is_spaced else ""


def _next(node: "LexborNode") -> str:
    """The start of the text that follows."""
    following = node.next or (node.parent and node.parent.next)
    return following.text()[:10] if following else ""
