"""A model's reply as HTML that a page may insert: no raw HTML, no images, only web links."""

import functools
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

LONGEST_REPLY = 100_000
_SAFE_LINK = re.compile(r"https?://|mailto:", re.I)
# The page's own headings take the first three levels.
_HEADINGS = {"h1": "h4", "h2": "h4", "h3": "h5", "h4": "h6", "h5": "h6"}


def reply_html(text: str) -> str | None:
    """None for a reply that is better shown as plain text. Call it off the event loop."""
    if len(text) > LONGEST_REPLY:
        return None
    parser = _parser()
    tokens = parser.parse(text)
    # Past its nesting limit the parser drops the rest, and all of a reply must be readable.
    if any(token.level >= parser.options["maxNesting"] - 1 for token in tokens):
        return None
    for token in tokens:
        _fit_for_page(token)
    return str(parser.renderer.render(tokens, parser.options, {}))


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class WebLinksOnly(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return bool(_SAFE_LINK.match(url))

    parser = WebLinksOnly("commonmark", {"html": False, "breaks": True})
    # An image becomes a link. A long reference that is used many times would multiply the size.
    return parser.enable(["table", "strikethrough"]).disable(["image", "reference"])


def _fit_for_page(token: "Token") -> None:
    token.tag = _HEADINGS.get(token.tag, token.tag)
    # The content security policy forbids the style attribute that aligns a table's column.
    if style := token.attrs.pop("style", None):
        token.attrs["data-align"] = str(style).removeprefix("text-align:")
    if token.type == "link_open":
        token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    for child in token.children or ():
        _fit_for_page(child)
