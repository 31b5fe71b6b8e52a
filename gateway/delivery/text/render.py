"""Writing a parsed message in one service's markup."""

import html
from collections.abc import Callable, Iterable, Mapping

from msgspec import Struct

from gateway.delivery.text.markdown import Block, Code, Line, Span, Table

ZERO_WIDTH_SPACE = "\u200b"

# A wider table wraps on a phone, and then reads worse aligned than as written.
_WIDEST_TABLE = 80


class Dialect(Struct, frozen=True, kw_only=True):
    """`link` is given its label already rendered; the other functions are given raw text."""

    text: Callable[[str], str]
    code: Callable[[str], str]
    block: Callable[[Code], str]
    link: Callable[[str, str], str]
    marks: Mapping[str, tuple[str, str]]
    has_headings: bool = False


def _html_text(text: str) -> str:
    return html.escape(text, quote=False)


def _html_block(code: Code) -> str:
    if not code.language:
        return f"<pre>{_html_text(code.text)}</pre>"
    return f'<pre><code class="language-{code.language}">{_html_text(code.text)}</code></pre>'


HTML = Dialect(
    text=_html_text,
    code=lambda code: f"<code>{_html_text(code)}</code>",
    block=_html_block,
    link=lambda label, url: f'<a href="{html.escape(url)}">{label}</a>',
    marks={"bold": ("<b>", "</b>"), "italic": ("<i>", "</i>"), "strike": ("<s>", "</s>")},
)
PLAIN = Dialect(
    text=str,
    code=str,
    block=lambda code: code.text,
    link=lambda label, url: label if label == url else f"{label} ({url})",
    marks={"strike": ("~~", "~~")},
)


def render(blocks: list[Block], dialect: Dialect, spare: int) -> str:
    """No chat has tables, so they are aligned in code blocks while `spare` units pay for it."""
    lines: list[str] = []
    for block in blocks:
        if isinstance(block, Line):
            lines.append(_line(block, dialect))
        elif isinstance(block, Code):
            lines.append(dialect.block(block))
        elif (aligned := _aligned(block)) and (cost := aligned[1]) <= spare:
            spare -= cost
            lines.append(dialect.block(aligned[0]))
        else:
            lines += (_line(line, dialect) for line in block.lines)
    return "\n".join(lines)


def backtick_block(text: str, language: str = "") -> str:
    """For chats that end a block at any three backticks, and know no longer fence."""
    while "```" in text:
        text = text.replace("```", f"``{ZERO_WIDTH_SPACE}`")
    return f"```{language}\n{text}\n```"


def _line(line: Line, dialect: Dialect) -> str:
    if not line.heading:
        return _spans(line.spans, dialect)
    if dialect.has_headings and len(line.heading) <= 3:
        return f"{line.heading} {_spans(line.spans, dialect)}"
    return _spans([Span("bold", "", line.spans)], dialect)


def _spans(spans: Iterable[Span], dialect: Dialect, inside: tuple[str, ...] = ()) -> str:
    written = []
    for span in spans:
        inner = _spans(span.inner, dialect, (*inside, span.kind))
        if span.kind == "text":
            written.append(dialect.text(span.value))
        elif span.kind == "code":
            written.append(dialect.code(span.value))
        elif span.kind == "link":
            written.append(dialect.link(inner, span.value) if inner else dialect.text(span.value))
        elif span.kind in inside or span.kind not in dialect.marks:
            written.append(inner)
        else:
            opening, closing = dialect.marks[span.kind]
            words = inner.rstrip()
            written.append(opening + words + closing + inner[len(words) :])
    return "".join(written)


def _aligned(table: Table) -> tuple[Code, int] | None:
    """The table in columns, and at most how much that lengthens it."""
    from wcwidth import wcswidth

    lines = [_spans(line.spans, PLAIN) for line in table.lines]
    rows = [
        [cell.strip() for cell in line.strip()[1:].removesuffix("|").split("|")] for line in lines
    ]
    if len({len(row) for row in rows}) > 1:
        return None
    rows[1] = [""] * len(rows[0])
    widths = [max(map(wcswidth, column)) for column in zip(*rows, strict=True)]
    if sum(widths) + 2 * len(widths) > _WIDEST_TABLE:
        return None
    rows[1] = ["-" * width for width in widths]
    text = "\n".join(
        "  ".join(c + " " * (w - wcswidth(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in rows
    )
    return Code(text, ""), max(len(text) + len("```\n\n```") - len("\n".join(lines)), 0)
