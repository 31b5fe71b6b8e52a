"""A PDF's text, without the dates and ids that change whenever it is made again."""

import io
import logging
from typing import Annotated

from cron.definition.declare import Declared, option
from cron.formats import SIGNED, Clues, Document, FilterError, Format, Table, View
from cron.formats.charset import decode_body
from cron.formats.lines import line_items
from cron.support.text import one_line, split_lines
from cron.support.units import KIB, MIB

# Marks a body that is a PDF's text, already taken out.
TEXT_TYPE = "text/x-wakegate-pdf"
MAX_PAGES = 2000
MAX_CHARACTERS = 32 * MIB


class Pdf(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_pdf: Annotated[bool, option("filter", "read a PDF's text")] = False

    KIND, WHOLE, HIDES_TEXT = "pdf", {"monitor_pdf": True}, True

    @classmethod
    def fit(cls, clues: Clues) -> float:
        return SIGNED * clues.text.startswith("%PDF-")

    def text(self, document: Document) -> View:
        return View(self.filters.tidy(text_of(document)))

    def table(self, document: Document) -> Table:
        return Table(line_items(self.text(document).text))

    def opened(self, document: Document) -> Document:
        return Document(text_of(document).encode(), TEXT_TYPE)


def text_of(document: Document) -> str:
    """Raises FilterError."""
    if document.content_type == TEXT_TYPE:
        return document.raw.decode(errors="replace")
    if b"%PDF-" not in document.raw[:KIB]:
        start = one_line(decode_body(document.raw[:200], document.content_type), 60)
        raise FilterError(
            f"--monitor-pdf needs a PDF, but the body starts {start!r}. "
            "Point the monitor at the file itself."
        )
    try:
        text = _text(document.raw)
    except FilterError:
        raise
    except Exception as error:  # on broken input it raises whatever its internals meet
        cause = one_line(str(error) or type(error).__name__)
        raise FilterError(f"The PDF is damaged or cut short, and cannot be read: {cause}") from None
    if not text:
        raise FilterError(
            "The PDF has no text, as with a scan. Leave out --monitor-pdf to hear when its bytes "
            "change, or read it with an OCR program in --monitor-command."
        )
    return text


def _text(raw: bytes) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It tells of each flaw that it mends.
    reader = PdfReader(io.BytesIO(raw))
    # Many are locked only against editing, and open with an empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise FilterError(
            "The PDF is locked with a password. Watch an unlocked copy, or leave out "
            "--monitor-pdf to hear when its bytes change."
        )
    too_long = FilterError(
        f"The PDF has more than {MAX_PAGES:,} pages or {MAX_CHARACTERS:,} characters. "
        "Leave out --monitor-pdf to hear when its bytes change."
    )
    if len(reader.pages) > MAX_PAGES:
        raise too_long
    lines, size = [], 0
    for page in reader.pages:
        text = page.extract_text()
        if (size := size + len(text)) > MAX_CHARACTERS:
            raise too_long
        lines += [" ".join(line.split()) for line in split_lines(text)]
    return "\n".join(filter(None, lines)).encode(errors="replace").decode()
