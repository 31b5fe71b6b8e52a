"""The elements of a page as items. A table row's fields are named by the header."""

import re
import sys
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from operator import attrgetter
from typing import TYPE_CHECKING

from cron.formats import Parts, Table
from cron.formats.html_text import UNSEEN, classes_of, node_text, texts_of
from cron.formats.options import Filters
from cron.formats.renames import renamed, split_rules
from cron.formats.xml import in_xml
from cron.records.item import Fields, Item
from cron.support.errors import Refusal
from cron.support.text import one_line
from cron.support.urls import absolute_link, item_link

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

# A name, a selector (empty for the element itself), and an attribute (empty for the text).
FieldRule = tuple[str, str, str]
Text = Callable[["LexborNode"], str]
Cells = list[tuple[int, int, "LexborNode"]]
Read = list[tuple[Item, "LexborNode"]]
_MAX_SPAN, _MAX_HEIGHT = 100, 65534
_IN_PAGE = re.compile("#(?![/!])")  # `#/flat/7` is a page of an app.
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_SAMPLE, _MOST_PARTS = 10, 200
# Items by hashes of their element's markup and of all else that they depend on.
Known = dict[tuple[int, int], Item]
_MOST_KNOWN = 5000
# Of the list that this process read last. Most of the next look's elements are the same.
_known: Known = {}


def field_rule(text: str) -> FieldRule:
    """From `NAME=SELECTOR` or `NAME=SELECTOR@ATTRIBUTE`. Raises Refusal."""
    match = re.fullmatch(r"\s*([^=]*?)\s*=\s*(.*?)\s*(?:@\s*([\w:.-]+))?\s*", text, re.DOTALL)
    if not (match and match[1] and (match[2] or match[3])):
        raise Refusal.of(
            "{--monitor-field} '{}' is not NAME=SELECTOR. Write it like 'price=.price' for text, "
            "'link=a@href' for an attribute, or 'id=@data-id'.",
            one_line(text, 60),
            field="monitor_field",
        )
    return match[1], "" if match[2] == "." else match[2], (match[3] or "").lower()


def element_items(
    page: "LexborHTMLParser",
    nodes: list["LexborNode"],
    url: str | None,
    fields: tuple[str, ...],
    filters: Filters,
    text: Text,
) -> Table:
    global _known
    base_tag = page.css_first("base[href]")
    base = absolute_link(base_tag.attrs.get("href"), url) if base_tag else ""
    reader = _Reader(fields, filters, base or url, text)
    distinct = {node.mem_id: node for node in nodes}
    outer_items = _Ancestors(lambda node: node.mem_id in distinct)
    read, is_nested = Read(), False
    # The last first, so that an item inside another can be taken out of it.
    for _, run in groupby(reversed(distinct.values()), attrgetter("parent.mem_id")):
        rows = [*run]
        items = zip(reader.items(rows, _known), rows, strict=True)
        read += [(item, node) for item, node in items if item]
        for node in rows if outer_items.nearest(rows[0]) is not None else ():
            is_nested = True
            node.insert_before(" ")
            node.decompose(recursive=False)
    _known = reader.known if len(distinct) <= _MOST_KNOWN else {}
    # A row that was inside another has been taken out of the page.
    parts = _parts(read, text) if fields and not is_nested else []
    unread = _unread(read, distinct, text) if fields and read and not is_nested else ()
    return Table([item for item, _ in reversed(read)], left_out=unread, parts=parts)


def _unread(read: Read, nodes: dict[int, "LexborNode"], text: Text) -> tuple[str, ...]:
    """The texts of rows that are of the items' kind, and in which no field was found."""
    if len(read) == len(nodes):
        return ()
    kinds = {node.mem_id: node.attrs.get("class") for _, node in read}
    empty, classes = (n for at, n in nodes.items() if at not in kinds), {*kinds.values()}
    rows = (
        n for n in empty if n.attrs.get("class") in classes and not (n.tag == "tr" and is_header(n))
    )
    return tuple(filter(None, (one_line(text(node)) for node in rows)))


def _parts(read: Read, text: Text) -> Parts:
    """New rows come at either end of a list, so the sample is from those."""
    gaps: dict[tuple[bool, ...], Read] = {}
    for item, node in read:
        gaps.setdefault(tuple(not v for v in item.fields.values()), []).append((item, node))
    kinds = [*gaps.values()][:_SAMPLE] if len(gaps) > 1 else []
    sample = (row for rows in kinds for row in (*rows[:_SAMPLE], *rows[_SAMPLE:][-_SAMPLE:]))
    return [(item, dict(_values_in(node, text))) for item, node in sample]


def _values_in(row: "LexborNode", text: Text) -> Iterator[tuple[str, str]]:
    """Each text and attribute, after a selector for it."""
    for node in islice(row.traverse(), _MOST_PARTS):
        if node.is_element_node and node.tag not in UNSEEN:
            selector = ".".join([node.tag or "", *sorted(classes_of(node))])
            if node.mem_id != row.mem_id:
                yield selector, text(node)
            for name, value in node.attributes.items():
                if name.startswith("data-") or name in ("content", "value", "datetime", "href"):
                    yield f"{node.tag}@{name}", value or ""


def container_of(page: "LexborHTMLParser", selector: str) -> "LexborNode | None":
    """It tells whether `ul.news li` found an empty list, or a page with no such list."""
    from selectolax.lexbor import SelectolaxError

    # What a row must not have says nothing of where the rows are.
    rows = re.sub(r"(?<=[\s>]tr):not\([^,]*\)$", "", selector)
    container = re.fullmatch(r"([^,]*?[^\s>+~,])[\s>]+[^\s>+~,]+", rows)
    try:
        # The parser adds a tbody only to a table that has rows.
        return page.css_first(re.sub(r"[\s>]+tbody$", "", container[1])) if container else None
    except SelectolaxError:  # The cut fell inside brackets.
        return None


class _Ancestors:
    """Finds the nearest one of a kind, and climbs past no element twice."""

    def __init__(self, is_wanted: Callable[["LexborNode"], bool]) -> None:
        self._is_wanted = is_wanted
        self._found: dict[int, LexborNode | None] = {}

    def nearest(self, node: "LexborNode") -> "LexborNode | None":
        passed, above = [], node.parent
        while above is not None and above.mem_id not in self._found and not self._is_wanted(above):
            passed.append(above.mem_id)
            above = above.parent
        found = None if above is None else self._found.get(above.mem_id, above)
        for each in passed:
            self._found[each] = found
        return found


class _Reader:
    def __init__(
        self, fields: tuple[str, ...], filters: Filters, base: str | None, text: Text
    ) -> None:
        self._names, rules = split_rules(fields)
        self._rules, self._base = list(map(field_rule, rules)), base
        self._text, self._blank = text, filters.blank_values
        self._headers: dict[int, list[str]] = {}
        self._laid_out: dict[int, dict[int, Cells]] = {}
        self._anchors = _Ancestors(lambda node: node.tag == "a")
        # A selector that looks beyond its element can find another value in the same markup.
        is_local = not any(re.search(r"[\s>+~:]", selector) for _, selector, _ in self._rules)
        self._options = (fields, filters, base) if is_local else None
        self._contexts: dict[int, int | None] = {}
        self.known: Known = {}

    def items(self, siblings: list["LexborNode"], earlier: Known) -> list[Item | None]:
        if len(siblings) > _MOST_KNOWN or not (context := self._context(siblings[0])):
            return [*map(self.item, siblings)]
        keys = [(context, hash(node.html)) for node in siblings]
        items = [earlier.get(k) or self.item(node) for k, node in zip(keys, siblings, strict=True)]
        self.known |= {key: item for key, item in zip(keys, items, strict=True) if item}
        return items

    def _context(self, node: "LexborNode") -> int | None:
        """All that an element's item depends on beside its markup, or None if that is its rows."""
        if not self._options or (group := node.parent) is None:
            return None
        if group.mem_id not in self._contexts:
            table = group if group.tag == "table" else group.parent
            names = _column_names(table, self._text) if table and table.tag == "table" else []
            around = self._anchors.nearest(node)
            context = (self._options, group.tag, *names, around and around.attrs.get("href"))
            is_tall = group.css_first("[rowspan]") is not None
            self._contexts[group.mem_id] = None if is_tall else hash((context, in_xml(node))) or 1
        return self._contexts[group.mem_id]

    def item(self, node: "LexborNode") -> Item | None:
        """None for a header row, and for an element with nothing in it."""
        if node.tag == "tr" and is_header(node):
            return None
        title, link = "", self._link(node)
        fields: Fields = renamed(self._row(node), self._names) if node.tag == "tr" else {}
        if self._rules:
            fields |= {name: self._field(node, *rule) for name, *rule in self._rules}
        elif not fields:
            fields = self._children(node) if in_xml(node) else {"text": self._text(node)}
            heading = node.css_first(_HEADINGS)
            title = self._text(heading) if heading else ""
        fields, title, link = self._blank([fields, title, link])
        return Item(fields, title=title, link=link) if link or any(fields.values()) else None

    def _children(self, node: "LexborNode") -> Fields:
        """An XML element's fields are its attributes and the elements inside it."""
        inside: dict[str, list[str]] = {}
        for child in node.iter():
            inside.setdefault(sys.intern(child.tag or ""), []).append(self._text(child))
        fields = {tag: texts if len(texts) > 1 else texts[0] for tag, texts in inside.items()}
        return {**node.attributes, **(fields or {"text": self._text(node)})}

    def _field(self, node: "LexborNode", selector: str, attribute: str) -> str | None:
        found = node.css(selector) if selector else [node]
        if not attribute and len(found) == 1:
            return node_text(found[0])
        if not attribute:
            return ", ".join(texts_of(found)) if found else None
        value = next((n.attrs[attribute] or "" for n in found if attribute in n.attrs), None)
        if value and attribute in ("href", "src"):
            return item_link(value, self._base) or value
        return value and value.strip()

    def _link(self, node: "LexborNode") -> str:
        """A heading's link names the element better than, say, a vote button before it."""
        if len(anchors := node.css("a[href]")) > 1:
            named = node.css(f":is({_HEADINGS}) a[href]") if node.tag != "tr" else []
            anchors = named + sorted(anchors, key=lambda anchor: not anchor.text(strip=True))
        around = self._anchors.nearest(node) or node
        targets = [anchor.attrs.get("href") or "" for anchor in anchors]
        targets.append(around.attrs.get("data-href" if around is node else "href") or "")
        links = (item_link(t, self._base) for t in targets if t and not _IN_PAGE.match(t))
        return next(filter(None, links), "")

    def _row(self, row: "LexborNode") -> Fields:
        table = row.parent
        while table is not None and table.tag != "table":
            table = table.parent
        if table is not None and table.mem_id not in self._headers:
            self._headers[table.mem_id] = _column_names(table, self._text)
        names = self._headers[table.mem_id] if table is not None else []
        group = row.parent or row
        if group.mem_id not in self._laid_out:
            self._laid_out[group.mem_id] = _lay_out(group) if group.css_first("[rowspan]") else {}
        cells = self._laid_out[group.mem_id].get(row.mem_id)
        fields: Fields = {
            names[column] if column < len(names) else f"column{column + 1}": self._text(cell)
            for column, _, cell in cells or _cells(row)
        }
        # A row such as "No outages" spans the table, whose other columns are still there.
        return fields | dict.fromkeys(names[1:]) if list(fields) == names[:1] else fields


def _lay_out(group: "LexborNode") -> dict[int, Cells]:
    """The cells of each row, with the tall ones that reach down into it from above."""
    rows: dict[int, Cells] = {}
    tall: list[tuple[int, int, int, LexborNode]] = []  # Each after the row where it ends.
    for depth, row in enumerate(each for each in group.iter() if each.tag == "tr"):
        tall = [each for each in tall if each[0] > depth][:_MAX_SPAN]
        cells = [each[1:] for each in tall]
        covered = {start: width for start, width, _ in cells}
        column = 0
        for _, width, cell in _cells(row):
            while column in covered:
                column += covered[column]
            cells.append((column, width, cell))
            tall.append((depth + _span(cell, "rowspan", _MAX_HEIGHT), column, width, cell))
            column += width
        rows[row.mem_id] = sorted(cells, key=lambda each: each[0])
    return rows


def _column_names(table: "LexborNode", text: Text) -> list[str]:
    """From the header rows at the table's top. A lower row names the columns of a wider cell."""
    labels: dict[int, str] = {}
    taken: dict[int, int] = {}  # The row in which a column that a tall cell covers is free again.
    rows = (row for part in table.iter() for row in part.iter() if row.tag == "tr")
    for depth, row in enumerate(rows):
        if not is_header(row):
            break
        column = 0
        for _, width, cell in _cells(row):
            while taken.get(column, 0) > depth:
                column += 1
            for covered in range(column, column + width):
                labels[covered] = one_line(text(cell), 100) or labels.get(covered, "")
                taken[covered] = depth + _span(cell, "rowspan")
            column += width
    names: dict[str, None] = {}
    for column in range(max(labels, default=-1) + 1):
        name = labels.get(column) or f"column{column + 1}"
        names[f"{name} {column + 1}" if name in names else name] = None
    return list(names)


def _cells(row: "LexborNode") -> Iterator[tuple[int, int, "LexborNode"]]:
    """Each cell, after its first column and its width."""
    column = 0
    for cell in row.iter():
        if cell.tag in ("td", "th"):
            yield column, (width := _span(cell, "colspan")), cell
            column += width


def _span(cell: "LexborNode", attribute: str, most: int = _MAX_SPAN) -> int:
    span = (cell.attrs.get(attribute) or "").strip()[:9]
    return min(max(int(span), 1), most) if span.isdecimal() else 1


def is_header(row: "LexborNode") -> bool:
    if row.parent is not None and row.parent.tag == "thead":
        return True
    cells = list(row.iter())
    if len(cells) > 1 and cells[-1].tag == "td":
        return False
    if len(cells) > 1 and not cells[0].text(strip=True) and not cells[0].css_first("img, a"):
        del cells[0]  # The empty corner above a column of row headings.
    return all(cell.tag != "td" for cell in cells) and not row.css_first("th[scope=row]")
