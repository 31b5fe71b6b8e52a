"""A PDF's text, without the dates and ids that change whenever it is made again."""

from typing import Annotated

from cron.definition.declare import Declared, option
from cron.formats import SIGNED, Clues, Document, FilterError, Format, Table, View
from cron.formats.charset import decode_body
from cron.formats.lines import line_items
from cron.support.text import one_line
from cron.support.units import KIB

# Marks a body that is a PDF's text, already taken out.
TEXT_TYPE = "text/x-wakegate-pdf"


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
        raise FilterError.of(
            "{--monitor-pdf} needs a PDF, but the body starts {!r}. Point the monitor at the file "
            "itself.",
            start,
        )
    from cron.formats.pdf_text import pdf_text  # It loads PDFium.

    text = pdf_text(document.raw)
    if not text:
        raise FilterError.of(
            "The PDF has no text, as with a scan. Leave out {--monitor-pdf} to hear when its "
            "bytes change, or read it with an OCR program in {--monitor-command}."
        )
    return text
