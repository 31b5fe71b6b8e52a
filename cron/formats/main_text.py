"""What a linked page says, less what its site puts around every page.

Only what the page itself marks as navigation is left out. Extractors that guess at the article
keep less clutter, but drop the short labels in which a listing or a shop gives its facts.
"""

from cron.formats import Document, FilterError
from cron.formats.binary import describe_binary
from cron.formats.charset import decode_body
from cron.formats.html import Html, parse_page
from cron.formats.html_display import display
from cron.formats.html_text import node_lines, texts_of
from cron.formats.kinds import detect
from cron.formats.pdf import Pdf, text_of
from cron.formats.walls import new_wall

_MAIN = "main, [role=main]"
_OWN = f":is({_MAIN}, article, section) *"
_AROUND = (
    "nav, [role=navigation], [role=banner], [role=contentinfo], [role=search], "
    f":is(header, footer, aside, [role=complementary]):not({_OWN}):not(:has(h1, main, article))"
)
# A page with scripts and less text than this is only their frame.
_LEAST_TEXT = 40


def main_text(document: Document, asked: str) -> str:
    """`asked` is the address before any redirect. Raises FilterError."""
    kind = detect(document)
    if kind is Pdf:
        return text_of(document)
    if describe_binary(document.raw, document.content_type):
        raise FilterError("It is no text, page or PDF.")
    if (wall := new_wall(document, None, asked)) and wall.certain:
        raise FilterError(f"It is {wall.kind}.")
    text = _of_page(document) if kind is Html else decode_body(document.raw, document.content_type)
    if not text.strip():
        raise FilterError("It has no text.")
    return text.strip()


def _of_page(document: Document) -> str:
    page = parse_page(document.raw, document.content_type)
    has_scripts = page.css_first("script") is not None
    display(page)
    for node in page.css(_AROUND):
        if node.tag not in ("html", "body"):
            node.decompose(recursive=False)
    # A script may have been meant to fill the main part.
    for selector in (_MAIN, "body"):
        if len(text := "\n".join(texts_of(page.css(selector), node_lines))) >= _LEAST_TEXT:
            return text
    if has_scripts:
        raise FilterError("It has next to no text without JavaScript.")
    return text
