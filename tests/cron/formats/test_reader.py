import pytest

from cron.formats import Document, FilterError
from cron.formats.csv import Csv
from cron.formats.kinds import detect
from cron.formats.reader import Reader, check_reading
from cron.support.errors import Refusal
from tests.support.formats import items_of, reading
from tests.support.pdf import pdf


@pytest.mark.parametrize(
    ("raw", "label", "kind"),
    [
        (pdf("Rye"), "text/html", "pdf"),
        (b'[{"a": "<p>"}]', "text/html", "json"),
        (b'{"version": "https://jsonfeed.org/version/1", "items": []}', None, "feed"),
        (b"<?xml version='1.0'?><rss><p>", "text/html", "feed"),
        (b"<?xml version='1.0'?><html xmlns='x'>", None, "html"),
        (b"<?xml version='1.0'?><urlset/>", None, "xml"),
        (b"id;name\n1;Rye\n2;Oat\n", None, "csv"),
        (b"name\n", "text/csv", "csv"),
        (b"{not JSON", "application/json", "text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_body_is_known_by_its_content_before_its_label(raw, label, kind):
    assert kind == detect(Document(raw, label)).KIND


@pytest.mark.parametrize(
    ("raw", "options"),
    [
        (pdf("Crème  fraîche"), {"pdf": True}),
        (pdf("Crème fraîche"), {}),
        ("<h1>Crème <b>fraîche</b></h1><p>3".encode(), {"css": "p"}),
        ("<h1>Crème <b>fraîche</b></h1>".encode(), {"price": True}),
        (rb'{"a": 1, "b": "Cr\u00e8me fra\u00eeche"}', {"json": "a", "ignore": ("Cr",)}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_required_text_is_looked_for_in_all_that_a_reader_sees(raw, options):
    reader = Reader(reading(**options))
    assert reader.has_text(Document(raw), "crème FRAÎCHE")
    assert not reader.has_text(Document(raw), "crème brûlée")


def test_a_missing_extra_is_named_when_a_job_is_saved_and_when_it_runs(monkeypatch):
    monkeypatch.setattr(Csv, "EXTRA", ("no_such_module", "tables"))
    with pytest.raises(Refusal, match=r"--monitor-csv needs .* 'wakegate\[tables\]'"):
        check_reading(reading(csv=True))
    with pytest.raises(FilterError, match=r"wakegate\[tables\]"):
        items_of(Document(b"a,b\n1,2"), reading(csv=True))


def test_a_body_that_is_read_as_lines_hints_at_its_format():
    page, data = Document(b"<p>a", "text/html"), Document(b'[\n"a"\n]', "application/json")
    assert "--monitor-text" in Reader(reading()).whole(page).hints[0]
    assert "--monitor-json" in Reader(reading(items=True)).table(data).hints[0]
    assert not Reader(reading(json="@", items=True)).table(data).hints


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("NaN", "NaN"),
        ("Infinity", "Infinity"),
        ("-Infinity", "-Infinity"),
        ("1e999", "Infinity"),
        (r'"\ud83d"', "?"),
        ('"a\tb"', "a\tb"),
    ],
)
def test_a_json_line_that_is_not_strict_keeps_its_fields(written, read):
    line = Document(f'{{"status":500,"ratio":{written}}}'.encode())
    assert [item.fields for item in items_of(line, reading())] == [{"status": 500, "ratio": read}]
