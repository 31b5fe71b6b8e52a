"""Reading a message that may be a model's Markdown or a script's plain text.

Nothing says which it is, so only markup that plain text is unlikely to contain counts. The rest
stays as written: line breaks, indents, list markers, backslashes, HTML, `__init__` and `2*3*4`.
"""

import functools
import re
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from gateway.delivery.text.fences import fenced_lines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_HEADING = re.compile(r"(#{1,6}) (?=\S)(?!.*#$)")
_TABLE_RULE = re.compile(r"\|(?: *:?-+:? *\|)+ *")
_LINK_TARGET = re.compile(r"(?:https?://|mailto:)[^\s<>|]+", re.I)
_DEEPEST_STYLE = 4
_STYLES: dict[str, Literal["bold", "italic", "strike"]] = {
    "**": "bold",
    "*": "italic",
    "_": "italic",
    "~~": "strike",
}


class Span(Struct, frozen=True):
    """`value` is the text of text and code, a link's URL, or the mark that a style was given by."""

    kind: Literal["text", "code", "link", "bold", "italic", "strike"]
    value: str
    inner: tuple["Span", ...] = ()


class Line(Struct, frozen=True):
    spans: tuple[Span, ...]
    heading: str = ""


class Code(Struct, frozen=True):
    text: str
    language: str


class Table(Struct, frozen=True):
    """The second line is the rule under the header."""

    lines: tuple[Line, ...]


Block = Line | Code | Table


def parse(message: str) -> list[Block]:
    """Loads markdown-it, so call it from a thread."""
    blocks = _blocks(message)
    if has_markup(blocks):
        return blocks
    return [Line((Span("text", line),)) for line in message.split("\n")]


def _blocks(message: str) -> list[Block]:
    blocks: list[Block] = []
    prose: list[str] = []
    code: list[str] = []
    for line, before, after in fenced_lines(message):
        if before and after:
            code.append(line)
        elif before:
            blocks.append(Code("\n".join(code), before.language))
            code = []
        elif after:
            blocks += _prose(prose)
            prose = []
        else:
            prose.append(line)
    return [*blocks, Code("\n".join(code), after.language)] if after else [*blocks, *_prose(prose)]


def has_markup(blocks: list[Block]) -> bool:
    """Lines that start with one `#` do not count: with no other markup they are comments."""
    return any(
        not isinstance(block, Line)
        or len(block.heading) > 1
        or any(span.kind != "text" for span in block.spans)
        for block in blocks
    )


def _prose(lines: list[str]) -> Iterator[Block]:
    for is_row, group in groupby(lines, key=lambda line: line.startswith("|")):
        run = list(group)
        if is_row and len(run) > 2 and _TABLE_RULE.fullmatch(run[1]):
            yield Table(tuple(map(_line, run)))
        else:
            yield from map(_line, run)


def _line(text: str) -> Line:
    heading = _HEADING.match(text)
    text = text[heading.end() :] if heading else text
    # markdown-it would turn a CR into a line break, and replace a NUL.
    if re.search(r"[*_~`\[]", text) and not re.search(r"[\r\0]", text):
        spans = _spans(_inline_parser().parseInline(text)[0].children or [])
    else:
        spans = (Span("text", text),)
    return Line(spans, heading[1] if heading else "")


@functools.cache
def _inline_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return bool(_LINK_TARGET.fullmatch(url))

        def normalizeLink(self, url: str) -> str:
            return url

    parser = Parser("zero").enable(["backticks", "emphasis", "strikethrough", "link"])
    parser.parseInline("")  # Its rules are compiled on first use, which threads must not share.
    return parser


def _spans(tokens: "list[Token]") -> tuple[Span, ...]:
    tokens = [token for token in tokens if token.nesting or token.content]
    opened: list[tuple[int, list[Span]]] = []
    spans: list[Span] = []
    for index, token in enumerate(tokens):
        if token.nesting == 1:
            opened.append((index, spans))
            spans = []
        elif token.nesting == 0:
            _add(spans, Span("text" if token.type == "text" else "code", token.content))
        else:
            inner, (start, spans) = tuple(spans), opened.pop()
            mark = token.markup
            if token.type == "link_close":
                spans.append(Span("link", str(tokens[start].attrs["href"]), inner))
            elif (
                mark in _STYLES and len(opened) < _DEEPEST_STYLE and _is_meant(tokens, start, index)
            ):
                spans.append(Span(_STYLES[mark], mark, inner))
            else:
                _add(spans, Span("text", mark), *inner, Span("text", mark))
    return tuple(spans)


def _add(spans: list[Span], *more: Span) -> None:
    for span in more:
        if span.kind == "text" and spans and spans[-1].kind == "text":
            spans[-1] = Span("text", spans[-1].value + span.value)
        else:
            spans.append(span)


def _is_meant(tokens: "list[Token]", start: int, end: int) -> bool:
    """Whether a pair of marks stands around words, and not inside a path, a glob or a sum."""
    before = next((text[-1] for i in reversed(range(start)) if (text := tokens[i].content)), " ")
    after = next((text[0] for i in range(end, len(tokens)) if (text := tokens[i].content)), " ")
    inside = "".join(token.content for token in tokens[start:end])
    is_single = len(tokens[start].markup) == 1
    return (
        (before in (" \t(|" if is_single else " \t(|[\"':-") or not before.isascii())
        and (after in " \t)|]\"'.,:;!?-" or not after.isascii())
        and any(map(str.isalnum, inside))
        and not (is_single and inside[0] in "./),;*_")
    )
