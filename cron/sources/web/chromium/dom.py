"""A page as a reader sees it, written as one HTML document.

Chromium's snapshot has what `outerHTML` lacks: shadow DOM, open or closed, frames, the forms'
values and each element's style. A page with none of these comes out as its `outerHTML` would.
"""

import re
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from playwright.async_api import CDPSession, Error, Frame, Page

from cron.support.urls import absolute_link

_STYLES = ["display", "visibility", "content-visibility", "text-decoration-line"]
_ELEMENT, _TEXT, _COMMENT, _DOCTYPE = 1, 3, 8, 10
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"}
_VOID |= {"track", "wbr", "param", "frame"}
_RAW = {"script", "style", "noscript", "iframe", "noframes", "noembed", "xmp"}
# Nothing inside these has a box of its own, whether it is shown or not.
_UNBOXED = _RAW | {"head", "template", "title", "select", "datalist", "textarea", "svg", "math"}
_UNBOXED |= {"canvas", "video", "audio", "object"}
_NOT_TYPED = ("hidden", "file", "checkbox", "radio", "password")
_INLINE_HIDING = re.compile(r"(?:display\s*:\s*none|visibility\s*:\s*hidden)[^;]*;?", re.I)
_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\xa0": "&nbsp;"})
_IN_VALUE = _IN_TEXT | {ord('"'): "&quot;"}
_DEEPEST_FRAME = 10

Result = TypeVar("Result")


async def page_html(page: Page) -> str:
    """Raises Error."""
    frames: dict[str, _Document] = {}
    top, *_ = await in_each_session(page, lambda session: _capture(session, frames))
    return "".join(top.html(frames, 0))


async def in_each_session(
    page: Page, work: Callable[[CDPSession], Awaitable[Result]]
) -> list[Result]:
    """The page's own comes first. Raises Error."""
    results = []
    for frame in page.frames:
        if session := await _own_session(page, frame):
            try:
                results.append(await work(session))
                await session.detach()
            except Error:
                if frame is page.main_frame or not frame.is_detached():  # Adverts come and go.
                    raise
    return results


async def _own_session(page: Page, frame: Frame) -> CDPSession | None:
    """Only another site's frame has one. The rest are in their parent's snapshot."""
    if frame is page.main_frame:
        return await page.context.new_cdp_session(page)
    try:
        return await page.context.new_cdp_session(frame)
    except Error:
        return None


async def _capture(session: CDPSession, frames: dict[str, "_Document"]) -> "_Document":
    snapshot = await session.send("DOMSnapshot.captureSnapshot", {"computedStyles": _STYLES})
    strings = [*snapshot["strings"], ""]  # An empty one has the number -1.
    documents = [_Document(each, strings) for each in snapshot["documents"]]
    for document in documents:
        frames[document.frame_id] = document
        for node, handle in document.frame_owners():
            with suppress(Error):
                found = await session.send("DOM.describeNode", {"backendNodeId": handle})
                document.frame_ids[node] = found["node"].get("frameId", "")
    return documents[0]


class _Document:
    """One frame of a snapshot. A node is a number, and comes after its parent."""

    def __init__(self, given: dict[str, Any], strings: list[str]) -> None:
        self._nodes, layout = given["nodes"], given["layout"]
        self._strings = strings
        self.frame_id, self._base = strings[given["frameId"]], strings[given["baseURL"]]
        self._is_error = strings[given["documentURL"]].startswith("chrome-error:")
        self.frame_ids: dict[int, str] = {}
        self._kinds, self._parents = self._nodes["nodeType"], self._nodes["parentIndex"]
        names = (strings[name] for name in self._nodes["nodeName"])
        self._tags = [name.lower() if name.isupper() else name for name in names]
        self._children: list[list[int]] = [[] for _ in self._kinds]
        drawn_only = self._rare("pseudoType")
        for node, parent in enumerate(self._parents):
            if parent >= 0 and node not in drawn_only:
                self._children[parent].append(node)
        self._boxes = dict(zip(layout["nodeIndex"], layout["bounds"], strict=True))
        self._styles = {
            node: dict(zip(_STYLES, (strings[value] for value in values), strict=False))
            for node, values in zip(layout["nodeIndex"], layout["styles"], strict=True)
        }
        self._values = self._rare("inputValue") | self._rare("textValue")
        self._chosen = {*self._rare("inputChecked"), *self._rare("optionSelected")}
        self._has_content, self._shown = self._what_shows()
        self._collapsed = set(self._collapsed_sections())

    def frame_owners(self) -> Iterator[tuple[int, int]]:
        for node, tag in enumerate(self._tags):
            if tag in ("iframe", "frame") and min(self._boxes.get(node, [0] * 4)[2:]) > 1:
                yield node, self._nodes["backendNodeId"][node]

    def html(self, frames: dict[str, "_Document"], depth: int) -> Iterator[str]:
        """Of a frame, only what is in its body."""
        bodies = (node for node, tag in enumerate(self._tags) if tag in ("body", "frameset"))
        root = next(bodies, 0) if depth else 0
        # Each is a closing tag, or a node and whether having no box means that it is hidden.
        todo: list[str | tuple[int, bool]] = [(each, True) for each in self._children[root][::-1]]
        while todo:
            if isinstance(entry := todo.pop(), str):
                yield entry
                continue
            node, is_judged = entry
            if self._kinds[node] != _ELEMENT:
                yield self._leaf(node)
                continue
            tag, attributes = self._tags[node], self._attributes(node)
            is_judged = self._restyle(node, attributes, is_judged)
            self._fill_in(node, attributes)
            for name in attributes.keys() & ("href", "src") if depth else ():
                attributes[name] = absolute_link(attributes[name], self._base) or attributes[name]
            tag = "div" if tag == "frameset" else tag  # A parser keeps no text in one.
            pairs = (f' {k}="{value.translate(_IN_VALUE)}"' for k, value in attributes.items())
            yield f"<{tag}{''.join(pairs)}>"
            todo.append(self._frame(node, frames, depth))
            todo.append("" if tag in _VOID else f"</{tag}>")
            if tag == "textarea":
                yield self._values.get(node, "").translate(_IN_TEXT)
            else:
                todo.extend((each, is_judged) for each in self._children[node][::-1])

    def _frame(self, node: int, frames: dict[str, "_Document"], depth: int) -> str:
        inner = frames.get(self.frame_ids.get(node, ""))
        if not inner or inner._is_error or 0 not in inner._has_content or depth == _DEEPEST_FRAME:
            return ""
        attributes = self._attributes(node)
        name = (attributes.get("id") or attributes.get("name") or "").translate(_IN_VALUE)
        return f'<div data-frame="{name}">{"".join(inner.html(frames, depth + 1))}</div>'

    def _leaf(self, node: int) -> str:
        text: str = self._strings[self._nodes["nodeValue"][node]]
        kind = self._kinds[node]
        if kind == _DOCTYPE:
            return f"<!DOCTYPE {self._tags[node]}>"
        if kind == _COMMENT:
            return f"<!--{text}-->"
        return text if self._tags[self._parents[node]] in _RAW else text.translate(_IN_TEXT)

    def _restyle(self, node: int, attributes: dict[str, str], is_judged: bool) -> bool:
        """Writes what style sheets did into the element. Returns whether to judge its children."""
        tag, style = self._tags[node], self._styles.get(node, {})
        inline = before = attributes.get("style", "")
        is_shown, is_collapsed = node in self._shown, node in self._collapsed
        # Some pages hide all of themselves until their fonts have come.
        is_kept = is_shown or is_collapsed or tag in ("html", "body")
        if is_kept:
            attributes.pop("hidden", None)
            inline = _INLINE_HIDING.sub("", inline)
        elif is_judged and node in self._has_content and not _INLINE_HIDING.search(inline):
            inline += ";display:none"
        is_struck = "line-through" in style.get("text-decoration-line", "")
        if is_struck and tag not in ("s", "del", "strike") and "line-through" not in inline:
            inline += ";text-decoration:line-through"
        if inline != before:
            attributes["style"] = inline.lstrip(";")
        is_folded = tag == "details" and "open" not in attributes
        is_skipped = style.get("content-visibility", "visible") != "visible"
        return is_judged and is_shown and not (is_folded or is_skipped or tag in _UNBOXED)

    def _fill_in(self, node: int, attributes: dict[str, str]) -> None:
        tag, kind = self._tags[node], attributes.get("type", "").lower()
        value = self._values.get(node, "")
        if tag == "option" or (tag == "input" and kind in ("checkbox", "radio")):
            mark = "selected" if tag == "option" else "checked"
            if node in self._chosen:
                attributes.setdefault(mark, "")
            else:
                attributes.pop(mark, None)
        elif tag == "input" and kind == "password":
            attributes.pop("value", None)
        elif tag == "input" and kind not in _NOT_TYPED and (value or "value" in attributes):
            attributes["value"] = value

    def _what_shows(self) -> tuple[set[int], set[int]]:
        """The nodes that have something to read in them, and those of which any part is drawn."""
        has_content, shown = set[int](), set[int]()
        veiled = self._veiled()
        for node in reversed(range(len(self._kinds))):
            tag, parent = self._tags[node], self._parents[node]
            is_text = self._kinds[node] == _TEXT
            text = is_text and self._strings[self._nodes["nodeValue"][node]].strip()
            if tag in _RAW or tag in ("head", "template", "title"):
                has_content.discard(node)
            is_whole = tag == "img" or (tag in ("iframe", "frame") and node in self._boxes)
            if node in has_content or text or is_whole or self._is_field(node):
                has_content.update((node, parent))
            if node in shown or (node in self._boxes and node not in veiled):
                shown.update((node, parent))
        return has_content, shown

    def _is_field(self, node: int) -> bool:
        return self._tags[node] == "input" and self._attributes(node).get("type") != "hidden"

    def _veiled(self) -> set[int]:
        """Those with `visibility: hidden`, but for blocks that wait to be scrolled to."""
        veiled, waiting = set[int](), set[int]()
        screen = self._boxes.get(0, [0] * 4)[3]
        for node, style in sorted(self._styles.items()):
            if style.get("visibility", "visible") != "visible":
                parent = self._parents[node]
                is_below = self._boxes[node][1] > screen and "inline" not in style["display"]
                is_first = self._kinds[node] == _ELEMENT and parent not in veiled
                (waiting if parent in waiting or (is_first and is_below) else veiled).add(node)
        return veiled

    def _collapsed_sections(self) -> Iterator[int]:
        """Those that a reader opens with a click: tabs, and what a marked button controls."""
        named, by_id = set[str](), dict[str, int]()
        for node, pairs in enumerate(self._nodes["attributes"]):
            attributes = self._attributes(node) if pairs else {}
            by_id.setdefault(attributes.get("id", ""), node)
            if attributes.get("role") == "tabpanel" or attributes.get("hidden") == "until-found":
                yield node
            if attributes.get("aria-expanded") == "false" or attributes.get("role") == "tab":
                links = (value[1:] for value in attributes.values() if value.startswith("#"))
                named.update(ids := [*attributes.get("aria-controls", "").split(), *links])
                if not any(ids):
                    yield from self._next_element(node) or self._next_element(self._parents[node])
        yield from (by_id[name] for name in named & by_id.keys() if name)

    def _next_element(self, node: int) -> list[int]:
        siblings = self._children[self._parents[node]]
        after = siblings[(at := bisect_right(siblings, node)) : at + 4]
        return [each for each in after if self._kinds[each] == _ELEMENT][:1]

    def _attributes(self, node: int) -> dict[str, str]:
        words = [self._strings[each] for each in self._nodes["attributes"][node]]
        return dict(zip(words[::2], words[1::2], strict=True))

    def _rare(self, name: str) -> dict[int, str]:
        """A property that few nodes have."""
        given = self._nodes.get(name, {"index": []})
        values = given.get("value") or [-1] * len(given["index"])
        return {n: self._strings[value] for n, value in zip(given["index"], values, strict=True)}
