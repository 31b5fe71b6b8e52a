"""A column or a key that is read under another name."""

import json

import pytest

from cron.definition.consistency import check_consistent
from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.json import check_path, select
from cron.formats.reader import Reader, check_reading
from cron.formats.sheet import CELLS_TYPE
from cron.support.errors import Refusal

RULES = ("Price=column:Cost @ 1 kg",)


def csv(*rows):
    return Document("\n".join(map(",".join, rows)).encode())


def sheet(*rows):
    return Document(json.dumps({"Fruit": rows}).encode(), CELLS_TYPE)


def html(head, *rows):
    body = "".join("<tr><td>" + "<td>".join(row) for row in rows)
    return Document(f"<table><tr><th>{'<th>'.join(head)}{body}</table>".encode())


@pytest.mark.parametrize(
    ("write", "options"),
    [(csv, {"monitor_csv": True}), (sheet, {"monitor_sheet": "*"}), (html, {"monitor_css": "tr"})],
)
def test_a_column_takes_a_name_unless_another_has_it(write, options):
    spec = JobSpec(monitor_command="true", monitor_items=True, monitor_field=RULES, **options)
    check_consistent(spec)
    check_reading(spec)
    assert Reader(spec).key != Reader(JobSpec(**options)).key

    def read(*rows):
        return Reader(spec).table(write(*rows)).items[0].fields

    assert read(("Name", "Cost @ 1 kg"), ("Fig", "4")) == {"Name": "Fig", "Price": "4"}
    assert read(("Name", "Price"), ("Fig", "4")) == {"Name": "Fig", "Price": "4"}
    assert read(("Price", "Cost @ 1 kg"), ("5", "4")) == {"Price": "5", "Cost @ 1 kg": "4"}


def test_a_csv_has_no_selectors():
    with pytest.raises(Refusal, match="NAME=column:HEADING"):
        check_consistent(JobSpec(monitor_command="true", monitor_csv=True, monitor_field=("a=.b",)))


@pytest.mark.parametrize(
    ("row", "read"),
    [
        ({"ref": 1, "info": {"title": "a"}, "new": 2}, {"id": 1, "name": "a", "new": 2}),
        (
            {"ref": None, "info": {"title": "a", "b": 2}},
            {"id": None, "name": "a", "info": {"b": 2}},
        ),
        ({"id": 1, "name": "a"}, {"id": 1, "name": "a"}),
        ("text", "text"),
    ],
)
def test_rename_keeps_the_other_keys(row, read):
    check_path(path := "[].rename(@, &{id: ref, name: info.title})")
    assert select(json.dumps([row]).encode(), None, path) == [read]


def test_rename_needs_names():
    with pytest.raises(FilterError, match="needs new names"):
        select(b'{"a": 1}', None, "rename(@, &a)")
