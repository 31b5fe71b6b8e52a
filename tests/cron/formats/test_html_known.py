"""A list that is read with the help of its last look gives what a fresh reading does."""

import random

import pytest

from cron.definition.spec import JobSpec
from cron.formats import Document, html, html_items
from cron.formats.reader import Reader

ROW = (
    "<tr class=r><td>Part {0}</td><td><a href=p/{0} data-target=n{0}>Maker &amp; Co</a></td></tr>\n"
)
ODD = [
    *("</table><table>", "</tbody><tbody>", "<!--", "-->", "<script>", "</script>", "<b>", "<s>"),
    *("</table><div hidden><table>", "</table><a href=/all><table>", "</table><svg>", "<td>Bare"),
    *(
        "<tr class=r><td rowspan=4>Tall</td></tr>",
        "<tr><td><table>",
        "<tr hidden><td>Gone</td></tr>",
    ),
    *("<tr class=r><td>Open<td>End", "<TR><TD>Loud</TD></TR>", "<tr><th>Name</th><th>By</th></tr>"),
    *("<tr class=r><td><i id=n7 hidden>Note</i>More</td></tr>", "<track>", "<textarea>"),
    *(
        "<tr><td><base href=/other/></td></tr>",
        "<tr class=r-new><td>New</td><td><a>By</a></td></tr>",
    ),
]
TOPS = ["<table>", "<table><tr><th>Part</th><th>Maker</th></tr>", "<s><table>", "<table hidden>"]


def histories(seed):
    chance, rows, top = random.Random(seed), [ROW.format(n) for n in range(25)], TOPS[seed % 2]
    for turn in range(12):
        rows.insert(chance.randrange(len(rows)), ROW.format(chance.randrange(60)))
        del rows[chance.randrange(len(rows))]
        now = list(rows)
        for _ in range(turn % 3):
            now.insert(chance.randrange(len(now)), chance.choice(ODD))
        page = (chance.choice(TOPS) if turn % 5 == 4 else top) + "".join(now) + "</table>"
        yield Document(page.encode(), "text/html", f"http://127.0.0.1/{turn // 8}/")


@pytest.mark.parametrize("selector", ["tr", "tbody > tr.r", "tr:nth-child(2n)"])
def test_known_rows_read_as_they_would_afresh(selector, monkeypatch):
    reader = Reader(JobSpec(monitor_css=selector))

    def afresh(document):
        with monkeypatch.context() as patch:
            patch.setattr(html_items, "_known", {})
            return reader.table(document)

    for seed in range(30):
        for document in histories(seed):
            if b"<tr" in document.raw and html.parse_page(document.raw, None).css(selector):
                assert reader.table(document) == afresh(document), seed


def test_a_known_row_is_not_read_again():
    pages = (f"<table>{''.join(map(ROW.format, range(n, n + 3)))}</table>" for n in (0, 1))
    old, new = (Reader(JobSpec(monitor_css="tr")).table(Document(p.encode())).items for p in pages)
    assert new[0] is old[1] and new[2] not in old
