"""Writing small xlsx files."""

import io
import zipfile
from xml.sax.saxutils import escape

_RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def workbook(hidden=(), **sheets):
    """Each sheet is its rows, or the XML of them."""
    parts, listed, related = {}, "", ""
    for n, (name, rows) in enumerate(sheets.items(), 1):
        data = rows if isinstance(rows, str) else "".join(map(_row, rows))
        parts[f"xl/worksheets/{n}.xml"] = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
        state = "hidden" if name in hidden else "visible"
        listed += f'<sheet name="{name}" sheetId="{n}" state="{state}" r:id="r{n}"/>'
        related += _relation(n, "worksheet", f"worksheets/{n}.xml")
    book = _relation(0, "officeDocument", "xl/workbook.xml")
    parts |= {
        "_rels/.rels": f"<Relationships>{book}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{_RELATION}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{related}</Relationships>",
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


def _relation(number, kind, target):
    return f'<Relationship Id="r{number}" Type="{_RELATION}/{kind}" Target="{target}"/>'


def _row(values):
    cells = (
        f'<c t="inlineStr"><is><t>{escape(v)}</t></is></c>'
        if type(v) is str
        else f"<c><v>{v}</v></c>"
        for v in values
    )
    return f"<row>{''.join(cells)}</row>"
