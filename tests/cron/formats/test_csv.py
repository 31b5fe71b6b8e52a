import pytest

from cron.formats import Document, FilterError
from tests.support.formats import items_of, reading
from tests.support.watcher import Watcher

CLEAN = 'id,name,price\n1,"Rye, dark",3.20\n2,Crème,4\n3,Oat,\n'
ROWS = [
    {"id": "1", "name": "Rye, dark", "price": "3.20"},
    {"id": "2", "name": "Crème", "price": "4"},
    {"id": "3", "name": "Oat", "price": ""},
]
SEMICOLONS = "id;name;price\n1;Rye, dark;3.20\n2;Crème;4\n3;Oat;\n"


def rows(body):
    raw = body.encode() if isinstance(body, str) else body
    return [item.fields for item in items_of(Document(raw), reading(csv=True))]


@pytest.mark.parametrize(
    "body",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace(" ", "\xa0").replace("Oat", "Oat\0"),
        SEMICOLONS,
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        SEMICOLONS.replace(";", " | "),
        "sep=;\n" + SEMICOLONS,
        "\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(',"', ', "').replace("Oat,", "Oat"),
        "Bread prices\n\n" + CLEAN,
        "Bread prices,,\nExported,2026-12-26,\n,,\n" + CLEAN,
        "Bread, by the loaf\n\n" + CLEAN,
        "Prices, north, south\n" + SEMICOLONS,
        "# Source: the bakery, its tills, its books\n# Licence: none\n" + CLEAN,
    ],
)
def test_a_table_as_people_save_it(body):
    assert rows(body) == ROWS


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("name\nRye\nOat, rolled\nSpelt\n", [{"name": n} for n in ("Rye", "Oat, rolled", "Spelt")]),
        ("a;b\n1,5;2,5\n", [{"a": "1,5", "b": "2,5"}]),
        ("Title\nid,name\n", []),
        (",a,a\n1,2,3,4\n", [{"column 1": "1", "a": "2", "a 3": "3", "column 4": "4"}]),
        ("2026-01-01,3\n", [{"column 1": "2026-01-01", "column 2": "3"}]),
        ("land,2025,2026\nNorth,1,2\n", [{"land": "North", "2025": "1", "2026": "2"}]),
        ('#,note\n1,"two\nlines"\n', [{"#": "1", "note": "two\nlines"}]),
        (
            "Area,Status,\nNorth,out,storm\nSouth,on,none\n",
            [
                {"Area": "North", "Status": "out", "column 3": "storm"},
                {"Area": "South", "Status": "on", "column 3": "none"},
            ],
        ),
        ("Stock,North,\nid,name,kind\n1,Rye,loaf\n", [{"id": "1", "name": "Rye", "kind": "loaf"}]),
        (
            'n\tdisc\n1\t"Heroes\n2\tLow\n3\t12"\n',
            [{"n": n, "disc": disc} for n, disc in (("1", '"Heroes'), ("2", "Low"), ("3", '12"'))],
        ),
        ('n\tdisc\n1\t"Heroes" live\n', [{"n": "1", "disc": '"Heroes" live'}]),
        ('n\tdisc\n1\t"Low, 12"""\n', [{"n": "1", "disc": 'Low, 12"'}]),
        ('n\tdisc\n1\t"two\nlines"\n', [{"n": "1", "disc": "two\nlines"}]),
        ("id,note\n1,\n2,\n", [{"id": "1", "note": ""}, {"id": "2", "note": ""}]),
    ],
)
def test_unusual_shapes(body, expected):
    assert rows(body) == expected


@pytest.mark.parametrize(
    "body",
    [
        "1,Rye\n2,Oat\n3,Spelt\n",
        "Rye,3.20\nOat,4\nSpelt,12.50\n",
        "Rye;€3,20;7\nOat;€4,00;12\n",
        "2027-01-04,Closed\n2027-01-05,Open\n",
        "Fair,2027-01-04,2027-01-06\nMarket,2027-02-01,\nShow,2027-03-01,2027-03-02\n",
    ],
)
def test_with_no_header_the_first_row_is_an_item(body):
    found = rows(body)
    assert len(found) == body.count("\n")
    assert body.startswith(found[0]["column 1"])


@pytest.mark.parametrize(
    "header",
    ["land,2025,2026,2027", "land,3,2,1", "land,0.25,0.5,0.75", "land,1/4/27,1/5/27,1/6/27"],
)
def test_figures_may_name_columns(header):
    assert list(rows(f"{header}\nNorth,1,2.5,3\nSouth,4.5,5,6.5\n")[0]) == header.split(",")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("", "empty"),
        ("<!DOCTYPE html><p>Sign in", "needs a table"),
        (b"PK\x03\x04\x14\0", "workbook"),
        ('a,b\n1,"Rye\n2,Oat\n', "never closed"),
        ("a\n" * 200_000, "100,000 rows"),
        ("a," * 2000, "1,000 columns"),
        ("a," * 2000 + '\n1,"refused before this row is read', "1,000 columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_table_is_an_error(body, said):
    with pytest.raises(FilterError, match=said):
        rows(body)


async def test_a_secret_is_masked_in_a_utf16_file(world):
    world.home.dotenv.write_text("API_TOKEN=hunter2-hunter2")
    await world.configure()
    source = world.source("note\nhunter2-hunter2\n".encode("utf-16"))
    await world.create(monitor_script=source, monitor_csv=True)
    await world.run()
    shown = str(await world.get("items", job_id="job"))
    assert "[redacted:API_TOKEN]" in shown and "hunter2" not in shown


@pytest.mark.parametrize("edit", [{"monitor_id": ("name",)}, {"monitor_ignore": ("North",)}])
def test_an_edit_of_a_list_long_enough_to_be_packed_hides_no_change(edit, monkeypatch):
    monkeypatch.setattr("cron.records.item.BATCH", 2)
    body = "id,name,area,stock\n" + "".join(f"{n},Loaf {n},North {n % 2},5\n" for n in range(31))
    watcher = Watcher(body, monitor_csv=True)
    watcher.edit(**edit)
    assert watcher.sees(body.replace("Loaf 7,North 1,5", "Loaf 7,North 1,6")) == ["changed Loaf 7"]
    assert len(watcher.monitor.rows) == 31
