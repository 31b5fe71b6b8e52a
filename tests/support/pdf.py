"""Small real PDFs."""

import io

from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, StreamObject


def pdf(*pages, made="2026", marks=(), **lock):
    """A page of "" has no text. `marks` are the annotations of the first, such as form fields.

    `lock` is for `PdfWriter.encrypt`.
    """
    writer = PdfWriter()
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(name) for key, name in names.items()})
    for text in pages:
        page, content = writer.add_blank_page(300, 300), StreamObject()
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        literal = text.encode("cp1252").hex()
        content.set_data(f"BT /F 12 Tf 20 200 Td <{literal}> Tj ET".encode())
        page.replace_contents(content)
    font[NameObject("/Encoding")] = NameObject("/WinAnsiEncoding")
    added = [writer.add_annotation(0, {"/Rect": [15, 195, 200, 215], **mark}) for mark in marks]
    if fields := [each.indirect_reference for each in added if "/FT" in each]:
        form = DictionaryObject({NameObject("/Fields"): ArrayObject(fields)})
        writer.root_object[NameObject("/AcroForm")] = form
    writer.add_metadata({"/CreationDate": f"D:{made}"})
    if lock:
        writer.encrypt(**lock)
    writer.write(file := io.BytesIO())
    return file.getvalue()
