"""Most of a list is as it was at the last look, and need not be read again.

An element whose markup is known gives the item that it gave before. In a long table, a run of known
rows is not even parsed, but for its first row, which shows that the run stands where it stood.
"""

import re
from collections.abc import Callable
from html import unescape
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cron.formats import Document, Table
from cron.formats.charset import decode_body
from cron.formats.html_items import Known, Row
from cron.formats.xml import is_xml

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

Read = Callable[[Document, Known], tuple[Table, "LexborHTMLParser"]]

_MOST_REMEMBERED = 5000
# It takes rows by what they and their ancestors are, and not by their place or their neighbours.
_ROW_SELECTOR = re.compile(r"(?:[^:,+~]*[\s>])?tr(?:\.[\w-]+)*")
_TAG = re.compile(r"<[^>]*>")
# What bears on the page beyond its row, or is shown or not as other rows decide.
_REACHES_OUT = "tr base, :is([hidden], [style*=none i], [style*=hidden i]):is(tr, tr > *, tr [id])"

# Of the list that this process read last: its elements, its selector, and its rows by their source.
_last: tuple[list[Row], str, dict[str, Row]] = [], "", {}


def read_list(document: Document, selector: str, read: Read) -> Table:
    """Gives what `read` would. With no `selector`, the whole page is parsed."""
    global _last
    before, last_selector, by_source = _last
    known, pieces = Known(dict(before), {}), _pieces(document, selector)
    by_source = by_source if selector == last_selector else {}
    rows = [None, *map(by_source.get, pieces[1:])][: len(pieces)]
    places = [row and row[0][0] for row in (None, *rows)]
    kept = [at for at, (above, own) in enumerate(pairwise(places)) if not own or own != above]
    nodes = {}
    if len(kept) < len(pieces):
        source = "<tr".join(pieces[at] for at in kept).encode()
        short = replace(document, raw=source, content_type="text/html; charset=utf-8")
        table, page = read(short, known)
        nodes = _nodes(page, kept[1:])
        if any(rows[at] and rows[at] != known.read.get(node.mem_id) for at, node in nodes.items()):
            nodes = {}
    if is_whole := not nodes:
        known.read.clear()
        table, page = read(document, known)
        rows, nodes = [None] * len(pieces), _nodes(page, [*range(1, len(pieces))])
    by_source = {piece: row for piece, row in zip(pieces, rows, strict=True) if row}
    for (at, node), after in zip(nodes.items(), [*nodes.values(), None][1:], strict=False):
        is_new, rows[at] = not rows[at], (row := known.read.get(node.mem_id))
        if is_new and row and row[0][0] and row[1] and _is_plain(pieces[at], node, after):
            by_source[pieces[at]] = row
    found = [*known.read.values()] if is_whole else [*filter(None, rows)]
    _last = (found, selector, by_source) if len(found) <= _MOST_REMEMBERED else ([], "", {})
    return table if is_whole else replace(table, items=[item for _, item in found if item])


def _pieces(document: Document, selector: str) -> list[str]:
    """The source, cut before each row."""
    if not _ROW_SELECTOR.fullmatch(selector):
        return []
    source = decode_body(document.raw, document.content_type, is_html=True)
    pieces = [] if is_xml(source, document.content_type) else source.split("<tr")
    return pieces if len(pieces) <= _MOST_REMEMBERED else []


def _nodes(page: "LexborHTMLParser", places: list[int]) -> dict[int, "LexborNode"]:
    """The row of each piece. There are none if they do not pair off, or if one reaches out."""
    nodes = page.css("tr") if places and not page.css_first(_REACHES_OUT) else []
    return dict(zip(places, nodes, strict=True)) if len(nodes) == len(places) else {}


def _is_plain(piece: str, row: "LexborNode", after: "LexborNode | None") -> bool:
    """The piece is this row and no more, and leaves the parser where it found it."""
    markup = piece.rstrip().lower()
    return (
        bool(after and after.parent and row.parent and after.parent.mem_id == row.parent.mem_id)
        and markup.find("</tr>") == len(markup) - len("</tr>")
        and unescape(_TAG.sub("", "<tr" + piece)).split() == row.text().split()
    )
