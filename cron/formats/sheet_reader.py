"""The process behind sheet.py. A few kilobytes can describe billions of cells, for which the
library would ask for the memory and abort, so it runs apart and under limits.

It takes a workbook on standard input, and perhaps a sheet's name. It writes JSON: `sheets` with
each sheet's rows, or `names` if none has that name, or an `error`.
"""

import io
import json
import math
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import Any


def main(memory: int, seconds: int, wanted: str) -> dict[str, Any]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    limits = {resource.RLIMIT_AS: memory, resource.RLIMIT_CPU: seconds, resource.RLIMIT_CORE: 0}
    for limit, most in limits.items():
        with suppress(ValueError, OSError):  # macOS has no limit on memory.
            resource.setrlimit(limit, (most, most))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if wanted:
            names = [each.name for each in sheets if _plain(each.name) == _plain(wanted)][:1]
            if not names:
                return {"names": [each.name for each in sheets]}
        return {"sheets": {name: [*_rows(book.get_sheet_by_name(name))] for name in names}}
    except BaseException as error:  # A panic in the library is no Exception.
        if isinstance(error, MemoryError) or "limit exceeded" in str(error):
            raise
        return {"error": f"it is damaged, or no workbook, or needs a password ({error})"}


def _plain(name: str) -> list[str]:
    return name.casefold().split()


def _rows(sheet: Any) -> Iterator[str]:
    """Each that has anything, less the empty cells at its end. As JSON, it takes least memory."""
    for cells in sheet.iter_rows(preserve_errors=True) if sheet.start else ():
        row = [_value(cell) for cell in cells]
        while row and row[-1] == "":
            row.pop()
        if row:
            yield json.dumps(row)


def _value(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell.replace("\xa0", " ").replace("\r\n", "\n").strip()
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits. Those after them differ from one program to the next.
        number = float(f"{cell:.15g}")
        if not math.isfinite(number):
            return str(number)
        return int(number) if number.is_integer() and abs(number) < 1e15 else number
    if isinstance(cell, datetime | time):
        moment = cell if isinstance(cell, datetime) else datetime.combine(datetime.min, cell)  # noqa: DTZ901
        with suppress(OverflowError):
            moment += timedelta(milliseconds=500)
        text = moment.isoformat(" ", "seconds").removesuffix(":00")
        return text.removesuffix(" 00:00") if isinstance(cell, datetime) else text[11:]
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell if isinstance(cell, int) else str(getattr(cell, "value", cell))


if __name__ == "__main__":
    json.dump(main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]), sys.stdout)
