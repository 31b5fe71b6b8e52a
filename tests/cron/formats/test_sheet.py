"""--monitor-sheet. LibreOffice 7.4 wrote the files in `workbooks/`."""

from pathlib import Path

import pytest

from cron.definition.define import with_fields
from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError, sheet
from cron.formats.kinds import detect
from cron.formats.reader import Reader, check_reading
from cron.support.errors import Refusal
from tests.support.formats import items_of, reading
from tests.support.watcher import Watcher
from tests.support.workbook import workbook

SAVED = Path(__file__).with_name("workbooks")
FINES = [["Case", "Company", "Fine"], ["C-1", "Rye", 10], ["C-2", "Oat", 20], ["C-3", "Spelt", 30]]


def rows(raw, name="*"):
    return [item.fields for item in items_of(Document(raw), reading(sheet=name))]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_what_libreoffice_saves(kind):
    raw = (SAVED / f"fines.{kind}").read_bytes()
    first, second = rows(raw)
    assert first == {
        "Case": "C-101",
        "Company": "Crème SA",
        "Fine": 1250000,
        "Decided": "2026-11-03",
        "Hearing": "2026-10-01 09:30",
        "Appealed": True,
        "Total": 1375000,
    }
    assert (second["Fine"], second["Appealed"]) == (1.299, False)
    assert detect(Document(raw, "application/octet-stream")) is sheet.Sheet


def test_saving_it_in_another_format_is_no_news_and_its_values_need_no_guessing():
    saved = [(SAVED / f"fines.{kind}").read_bytes() for kind in ("xlsx", "ods")]
    job = Watcher(saved[0], monitor_sheet="*", when="Fine > 1000 and Decided > '2026-11-01'")
    assert job.first == ["added Crème SA"] and job.doubts == []
    assert job.sees(saved[1]) == [] and not job.outcome.changes


def test_a_table_may_stand_anywhere_under_its_title():
    placed = [[], ["", "Fines of 2027"], [], *(["", *row] for row in FINES), [], [""]]
    assert rows(workbook(A=placed)) == rows(workbook(A=FINES)) != []


def test_every_sheet_that_shows_is_watched_or_the_one_named():
    book = workbook(Notes=[["Note"], ["None"]], Fines=FINES, Own=[["A"], ["b"]], hidden=["Own"])
    lists = [item.list for item in items_of(Document(book), reading(sheet="*"))]
    assert lists == ["Notes", "Fines", "Fines", "Fines"]
    assert len(rows(book, " fines")) == 3 and rows(book, "Own") == [{"A": "b"}]
    with pytest.raises(FilterError, match=r"no sheet 'Fine'.*Notes, Fines, Own"):
        rows(book, "Fine")


def test_a_renamed_or_added_sheet_makes_no_old_row_new():
    job = Watcher(workbook(Monday=FINES), monitor_sheet="*")
    more = [FINES[0], ["C-9", "Bran", 5]]
    assert job.sees(workbook(Tuesday=FINES)) == []
    assert job.sees(workbook(More=more, Tuesday=FINES)) == ["added Bran"]
    assert job.sees(workbook(More=more, Friday=FINES)) == []


def test_the_key_alone_chooses_every_sheet():
    assert with_fields(JobSpec(), {"monitor_sheet": True}).monitor_sheet == "*"


def test_its_cells_can_be_stored_in_its_place():
    reader, book = Reader(reading(sheet="*")), Document(workbook(A=FINES, B=FINES))
    opened = reader.opened(book)
    assert b"Spelt" in opened.raw and reader.table(opened) == reader.table(book)


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setattr("cron.formats.find_spec", lambda name: None)
    with pytest.raises(Refusal, match=r"wakegate\[sheet\]"):
        check_reading(reading(sheet="*"))


def corners(far):
    cell = '<row r="{1}"><c r="{0}{1}"><v>1</v></c></row>'
    return workbook(A=cell.format("A", 1) + cell.format(*far))


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"Case,Fine\nC-1,10\n", "needs --monitor-csv"),
        (workbook(A=FINES)[:-30], "cut short"),
        (b"\xd0\xcf\x11\xe0 a letter", "damaged, or no workbook"),
        (workbook(A=" " * 2_100_000), "unpacks to more than 2 MiB"),
        (corners(("XFD", 1_048_576)), "stray cell"),
        (corners(("XFD", 2)), "1,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(raw, cause, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_UNPACKED", 2 * 2**20)
    with pytest.raises(FilterError, match=cause):
        rows(raw)
