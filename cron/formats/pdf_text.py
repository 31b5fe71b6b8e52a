"""What a reader sees in a PDF: each page's text, then its form's values and its comments."""

import ctypes
import functools
from collections.abc import Callable, Iterator
from contextlib import closing

import pypdfium2.raw as pdfium
from pypdfium2 import PdfDocument, PdfiumError, PdfPage, PdfTextPage

from cron.formats import FilterError
from cron.support.text import one_line, split_lines
from cron.support.units import MIB

MAX_PAGES = 2000
MAX_CHARACTERS = 32 * MIB
_BY_BYTES = "Leave out --monitor-pdf to hear when its bytes change."
_TOO_LONG = (
    f"The PDF has more than {MAX_PAGES:,} pages or {MAX_CHARACTERS:,} characters. {_BY_BYTES}"
)
# PDFium's mark for a hyphen that ends a line.
_HYPHEN = "\ufffe"


# A look reads its body for secrets, and then to compare it. Only short-lived workers hold these.
@functools.lru_cache(2)
def pdf_text(raw: bytes) -> str:
    """Raises FilterError."""
    try:
        # Many are locked only against editing, and open with no password.
        with closing(PdfDocument(raw)) as pdf:
            lines = (" ".join(line.split()) for text in _texts(pdf) for line in split_lines(text))
            return "\n".join(filter(None, lines))
    except PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            problem = f"The PDF is locked with a password. Watch an unlocked copy. {_BY_BYTES}"
        else:
            problem = f"The PDF is damaged or cut short, and cannot be read: {one_line(str(error))}"
        raise FilterError(problem) from None


def _texts(pdf: PdfDocument) -> Iterator[str]:
    if len(pdf) > MAX_PAGES:
        raise FilterError(_TOO_LONG)
    if pdf.get_formtype() == pdfium.FORMTYPE_XFA_FULL:  # Its one page says to install Acrobat.
        raise FilterError(f"The PDF is a dynamic XFA form, which cannot be read. {_BY_BYTES}")
    pdf.init_forms()
    size = 0
    for page in pdf:
        with closing(page), closing(page.get_textpage()) as words:
            text = words.get_text_range(errors="replace").replace(_HYPHEN, "-\n")
            # Each button of a group gives the group's value.
            text = "\n".join((text, *dict.fromkeys(_annotations(pdf, page, words))))
        if (size := size + len(text)) > MAX_CHARACTERS:
            raise FilterError(_TOO_LONG)
        yield text


def _annotations(pdf: PdfDocument, page: PdfPage, words: PdfTextPage) -> Iterator[str]:
    for number in range(pdfium.FPDFPage_GetAnnotCount(page)):
        mark = pdfium.FPDFPage_GetAnnot(page, number)
        try:
            kind = pdfium.FPDFAnnot_GetSubtype(mark)
            if kind == pdfium.FPDF_ANNOT_WIDGET:
                yield _field(pdf, mark)
            elif kind not in (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP):
                yield _string(pdfium.FPDFAnnot_GetStringValue, mark, b"Contents")
            if kind == pdfium.FPDF_ANNOT_STRIKEOUT:
                pdfium.FPDFAnnot_GetRect(mark, box := pdfium.FS_RECTF())
                struck = words.get_text_bounded(box.left, box.bottom, box.right, box.top)
                yield f"~~{' '.join(struck.split())}~~"
        finally:
            pdfium.FPDFPage_CloseAnnot(mark)


def _field(pdf: PdfDocument, mark: object) -> str:
    form = pdf.formenv
    if form:
        name = _string(pdfium.FPDFAnnot_GetFormFieldName, form, mark)
        value = _string(pdfium.FPDFAnnot_GetFormFieldValue, form, mark)
        options = range(pdfium.FPDFAnnot_GetOptionCount(form, mark))
        chosen = (n for n in options if pdfium.FPDFAnnot_IsOptionSelected(form, mark, n))
        labels = (_string(pdfium.FPDFAnnot_GetOptionLabel, form, mark, n) for n in chosen)
        value = ", ".join(labels) or value
    else:  # Merging PDFs often leaves the fields, and drops the form that they belong to.
        name, value = (_string(pdfium.FPDFAnnot_GetStringValue, mark, key) for key in (b"T", b"V"))
    return f"{name}: {value}" if value else ""


def _string(getter: Callable[..., int], *of: object) -> str:
    """PDFium is asked for the size, and then for the text, which ends in a NUL."""
    buffer = ctypes.create_string_buffer(size := getter(*of, None, 0))
    getter(*of, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", errors="replace")
