"""Rewrites a page's text to what a browser shows. Elements and attributes stay, for selectors.

Hidden text goes, struck text is marked, and a form's values become text. The few elements that
this concerns are found by one selector, so the loop that reads the text need not look for them.
"""

import functools
import re
from typing import TYPE_CHECKING

from cron.formats.digits import separator_before
from cron.formats.html_addresses import SCRAMBLED, unscramble
from cron.formats.html_text import STRUCK_END, STRUCK_START, UNSEEN, classes_of
from cron.formats.xml import in_xml

if TYPE_CHECKING:
    from selectolax.lexbor import LexborAttributes, LexborHTMLParser, LexborNode

HIDDEN = "(hidden)"
_STRUCK_TAGS = ("s", "del", "strike")
_CONTROLS = ("input", "option", "button", "progress")
_CANDIDATES = (
    "[hidden], [style]:is([style*=none i], [style*=hidden i], [style*=through i]), "
    "[class*=through], s, del, strike, progress, option[selected], [disabled], "
    "input:is([value], [checked]):not([type=hidden])"
)
_HIDING = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_STRIKING = re.compile(r"(?<![:\w])(?:line|strike)-?through|decoration[^;]*line-through", re.I)
# A page may hide all of itself until it has loaded. A table's header names the fields.
_NEVER_HIDDEN = {"html", "head", "title", "body", "main", "thead", "th", *UNSEEN}
_ASKS_FOR_HIDDEN = re.compile(r"\[\s*(?:hidden|style)\b")
_NEGATED = re.compile(r":not\([^()]*\)")
_FOLDING = re.compile(
    r"collaps|accordion|expand|toggle|spoiler|carousel|slide"
    r"|(?<![a-z])(?:tabs?|tabpanel|more)(?![a-z])",
    re.I,
)
_POINTERS = {name: f"[{name}]" for name in ("aria-controls", "data-target", "data-bs-target")}
_POINTERS["href"] = '[href^="#"]:not([href="#"])'
_QUOTED = re.compile(r"""['"]#?([\w-]+)['"]""")
_TOGGLE = "[aria-expanded], [onclick], [data-toggle], [data-bs-toggle]"
# Longer than a notice. Whatever opens it may be a script that cannot be seen from here.
_SECTION_LENGTH = 500
_ROWS_SHOWN = 3


def display(page: "LexborHTMLParser", selectors: str = "") -> set[int]:
    """Returns the `mem_id` of each hidden element. None is, if `selectors` ask for such ones."""
    keeps_hidden = _ASKS_FOR_HIDDEN.search(_NEGATED.sub("", selectors))
    if page.root is None or in_xml(page.root):
        return set()
    for node in page.css(SCRAMBLED):
        unscramble(node)
    shown, hidden, struck = _Display(page), [], []
    for node in {each.mem_id: each for each in page.css(_CANDIDATES)}.values():
        tag, attributes = node.tag, node.attrs
        if tag in _CONTROLS:
            _write_value(node, attributes)
        if node.first_child is None and tag != "img":
            continue
        looks = f"{attributes.get('style')}; {attributes.get('class')}".lower()
        if tag in _STRUCK_TAGS or ("through" in looks and _STRIKING.search(looks)):
            struck.append(node)
        if not keeps_hidden and _hides(attributes) and tag not in _NEVER_HIDDEN:
            hidden.append(node)
    for node in hidden:
        shown.hide(node)
    for node in struck:
        shown.strike(node)
    return shown.hidden


def _hides(attributes: "LexborAttributes") -> bool:
    if "hidden" in attributes:
        return attributes.get("hidden") != "until-found"
    return bool(_HIDING.search(attributes.get("style") or ""))


def _write_value(node: "LexborNode", attributes: "LexborAttributes") -> None:
    kind = (attributes.get("type") or "").lower()
    if kind in ("hidden", "password"):
        return
    states = "".join(f" ({state})" for state in ("selected", "disabled") if state in attributes)
    if kind in ("checkbox", "radio"):
        # Beside it, since a selected one gives its `value`.
        if states or "checked" in attributes:
            node.insert_after(f" [x]{states} " if "checked" in attributes else f"{states} ")
    elif node.tag in ("option", "button"):
        if states and node.text(strip=True):
            node.insert_child(f"{states} ")
    elif value := attributes.get("value"):
        node.insert_child(f" {value}{states} ")


class _Display:
    def __init__(self, page: "LexborHTMLParser") -> None:
        self._page = page
        self.hidden: set[int] = set()
        self._struck: set[int] = set()
        self._further_rows: dict[int, set[int]] = {}

    def hide(self, root: "LexborNode") -> None:
        if root.mem_id in self.hidden:
            return
        texts = _short_texts(root)
        if texts == []:
            return  # It only carries data in its attributes.
        if self._is_collapsed(root):
            return
        if texts is None:
            root.insert_child(f" {HIDDEN} ")
            return
        self.hidden.update(node.mem_id for node in root.traverse())
        for node in texts:
            if node.is_text_node:
                node.decompose()
            else:
                node.attrs["alt"] = ""

    def strike(self, root: "LexborNode") -> None:
        """Each text is marked, so that a selector which reaches inside finds it struck too."""
        if root.mem_id in self._struck:
            return
        pieces: list[str] = []
        for node in list(root.traverse(include_text=True)):
            if not node.is_text_node:
                self._struck.add(node.mem_id)
            elif words := (text := node.text_content or "").strip():
                start = separator_before(node, pieces) if text[0].isdecimal() else ""
                pieces.append(text)
                node.replace_with(text.replace(words, STRUCK_START + start + words + STRUCK_END))

    def _is_collapsed(self, node: "LexborNode") -> bool:
        """A tab, an accordion's part or the rest of a list, which a reader opens with a click."""
        attributes, parent = node.attrs, node.parent
        name = attributes.get("id") or ""
        if name.startswith("S:"):  # React streams a page's parts into these.
            return True
        if attributes.get("role") in ("alert", "status") or parent is None:
            return False
        names = f"{name} {attributes.get('class')} {attributes.get('role')}"
        if _FOLDING.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", names)):
            return True
        if (before := _beside(node, "prev")) and not _hides(before.attrs):
            is_heading = before.tag in ("h2", "h3", "h4", "h5", "h6", "dt", "summary")
            if "aria-expanded" in before.attrs or _FOLDING.search(before.attrs.get("class") or ""):
                return True
            if is_heading and (before.css_first(_TOGGLE) or node.tag == "dd"):
                return True
        if parent.mem_id not in self._further_rows:
            self._further_rows[parent.mem_id] = _further_rows(parent)
        is_opened = name != "" and name in self._targets
        return is_opened or node.mem_id in self._further_rows[parent.mem_id]

    @functools.cached_property
    def _targets(self) -> set[str]:
        """The ids that a button or a link opens."""
        css = self._page.css
        values = [n.attrs.get(name) or "" for name, rule in _POINTERS.items() for n in css(rule)]
        scripts = " ".join({node.attrs.get("onclick") or "" for node in css("[onclick]")})
        return {*" ".join(values).replace("#", "").split(), *_QUOTED.findall(scripts)}


def _short_texts(root: "LexborNode") -> list["LexborNode"] | None:
    """Its text nodes and its pictures with words, or None if they are a whole section's."""
    texts, length = [], 0
    for count, node in enumerate(root.traverse(include_text=True)):
        text = node.attrs.get("alt") if node.tag == "img" else node.text_content
        if text and not text.isspace() and (node.parent or root).tag not in UNSEEN:
            texts.append(node)
            length += len(text.strip())
        if length > _SECTION_LENGTH or count > _SECTION_LENGTH:
            return None
    return texts


def _further_rows(parent: "LexborNode") -> set[int]:
    """The hidden end of a list that has a "show more" button, or is plainly cut short."""
    children = [child for child in parent.iter() if child.is_element_node]
    rows = [child for child in children if child.tag == children[0].tag]
    hides = [_hides(row.attrs) for row in rows]
    shown = hides.index(True) if True in hides else 0
    if shown < _ROWS_SHOWN or not all(hides[shown:]):
        return set()
    if not set(classes_of(rows[shown - 1])) <= set(classes_of(rows[shown])):
        return set()
    after = _beside(rows[-1], "next") or _beside(parent, "next")
    has_button = after is not None and after.css_first(f'button, a[href="#"], {_TOGGLE}')
    is_cut = has_button or len(rows) - shown >= _ROWS_SHOWN
    return {row.mem_id for row in rows[shown:]} if is_cut else set()


def _beside(node: "LexborNode", direction: str) -> "LexborNode | None":
    other: LexborNode | None = getattr(node, direction)
    while other is not None and not other.is_element_node:
        other = getattr(other, direction)
    return other
