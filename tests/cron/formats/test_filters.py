import pickle
import subprocess
import sys

import pytest

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.html import html_to_text
from cron.formats.reader import Reader, check_reading
from cron.support.errors import Refusal
from tests.support.formats import items_of, reading, view_of

PAGE = b"""<title>Shop</title><style>p {}</style><script>var t = 1</script>
<meta name="build" content="42"><div id="main"><p>Only <b>$5</b>
today<br>really</p><!-- 12:00 --><table><tr><th>API<td><div><img alt="up"></div></table>
<pre>a\nb</pre></div>"""


def view(raw, content_type=None, **filters):
    raw = raw.encode() if isinstance(raw, str) else raw
    return view_of(raw, content_type, reading(**filters))


def rss(*items):
    body = "".join(f"<item>{item}</item>" for item in items)
    return f'<rss version="2.0"><channel><title>Blog</title>{body}</channel></rss>'


def test_filters_come_from_the_job():
    assert not Reader(JobSpec()).key
    lines = Reader(JobSpec(monitor_ignore=("x",), monitor_sort=True))
    assert lines.key and not lines.parses
    assert pickle.loads(pickle.dumps(lines)).key == lines.key
    assert Reader(JobSpec(monitor_css="p")).parses


@pytest.mark.parametrize(
    ("filters", "named"),
    [
        (reading(css="a[["), "--monitor-css"),
        (reading(json=".items[]"), "no leading"),
        (reading(json="lenght(a)"), "lenght"),
        (reading(json="(" * 3000), "JMESPath"),
        (reading(ignore=("(",)), "regular expression"),
        (reading(ignore=("a{99999999999}",)), "regular expression"),
        (reading(ignore=(".*",)), "hides everything"),
        (reading(css="p", json="@"), "--monitor-css and --monitor-json"),
        (reading(text=True, feed=True), "--monitor-text and --monitor-feed"),
    ],
)
def test_a_bad_filter_is_refused(filters, named):
    with pytest.raises(Refusal, match=named):
        check_reading(filters)


def test_checking_loads_only_what_is_used():
    code = """import sys
from cron.formats.reader import check_reading
from tests.support.formats import reading
check_reading(reading(json="a[1:] | sort_by(@, &b)", ignore=("x",)))
print([name for name in ("selectolax", "feedparser", "jmespath") if name in sys.modules])"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['jmespath']\n"


def test_with_no_filter_the_text_is_the_body():
    assert view(b"\xef\xbb\xbf a \r\n\n").text == " a \r\n\n"


def test_html_becomes_a_block_per_line():
    assert html_to_text(PAGE, None) == "Shop\nOnly $5 today\nreally\nAPI | up\na\nb"


@pytest.mark.parametrize(
    ("css", "text"),
    [("b", "$5"), ("p, p b", "Only $5 today\nreally"), ("meta", "42"), ("script", "var t = 1")],
)
def test_a_selector_keeps_its_elements(css, text):
    assert view(PAGE, css=css).text == text


@pytest.mark.parametrize("text", [True, False])
@pytest.mark.parametrize(
    ("head", "content_type"),
    [
        ("", "text/html; Charset=Windows-1251"),
        ('<meta charset="utf-8">', 'text/html; charset="windows-1251"'),
        ('<meta charset="windows-1251">', "text/html"),
        ('<meta charset="windows-1251">', "text/html; charset=base64"),
        ('<?xml version="1.0" encoding="windows-1251"?>', "application/xhtml+xml"),
    ],
)
def test_the_declared_charset_is_honoured(head, content_type, text):
    assert "Цена" in view(f"{head}<p>Цена".encode("cp1251"), content_type, text=text).text


def test_json_is_written_one_way():
    expected = '{\n  "a": [\n    2,\n    1\n  ],\n  "b": "é"\n}'
    assert view('{"b":"\\u00e9","a":[2.0,1]}', json="@").text == expected
    assert view('\ufeff{ "a": [2, 1],\r\n"b": "é" }', json="@").text == expected


def test_half_a_surrogate_pair_stays_encodable():
    assert view('"\\ud83d"', json="@").text.encode() == b'"\\ud83d"'


def test_arrays_sort_as_they_read_once_blanked():
    filters = {"json": "@", "sort": True, "ignore": (r'(?<="at": )\d+',)}
    first = view('[{"at": 1, "n": "a"}, {"at": 2, "n": "b"}]', **filters)
    assert first == view('[{"at": 3, "n": "b"}, {"at": 4, "n": "a"}]', **filters)
    assert first != view('[{"at": 1, "n": "a"}, {"at": 2, "n": "c"}]', **filters)


@pytest.mark.parametrize(("path", "text"), [("a", "null"), ("b", "[]"), ("c", "false")])
def test_an_empty_value_that_is_there_is_no_error(path, text):
    assert view('{"a": null, "b": [], "c": false}', json=path).text == text


@pytest.mark.parametrize(
    ("body", "filters", "said"),
    [
        (PAGE, {"css": ".gone"}, "matches nothing"),
        ("<div>" * 20_000, {"text": True}, "deep"),
        ("<ul>" * 400_000 + "</ul>" * 400_000, {"text": True}, "deep"),
        ("<span>" * 20_000, {"text": True}, "deep"),
        ("<html>Log in", {"json": "@"}, "needs JSON"),
        (b"\xff{", {"json": "@"}, "needs JSON"),
        ('{"a": 1}', {"json": "b"}, "matches nothing"),
        ('{"a": 1}', {"json": "{b: b, c: c}"}, "matches nothing"),
        ('{"a": 1}', {"json": "length(a)"}, "does not fit"),
        ("[" * 200 + "]" * 200, {"json": "@"}, "deep"),
        ("[" * 200_000, {"json": "@"}, "deep"),
        (PAGE, {"feed": True}, "needs RSS or Atom"),
        ("", {"feed": True}, "needs RSS or Atom"),
        ('<rss version="2.0"><channel><ti', {"feed": True}, "broken"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_body_that_does_not_fit_is_an_error(body, filters, said):
    with pytest.raises(FilterError, match=said):
        view(body, **filters)


def test_ignore_keeps_the_rest_of_the_line_and_sort_comes_last():
    body = "1:00 b $5\r\nping\r\n2:00 a $6\r\n"
    assert view(body, ignore=(r"^\d:\d\d ", "^ping$"), sort=True).text == "a $6\nb $5"


def test_an_entry_has_its_title_link_and_summary():
    item = "<title>A &amp; B</title><link>http://x.test/1</link>"
    item += "<description>&lt;p&gt;Hello&lt;/p&gt;</description>"
    assert view(rss(item), feed=True).text == "A & B\nhttp://x.test/1\nHello"
    assert view(rss(), feed=True).text == ""


def test_an_entry_is_known_by_guid_else_link_else_title():
    def ids(*items):
        return {
            item.key
            for item in items_of(
                Document(rss(*items).encode()), reading(feed=True, ignore=(r"\?s=\d+",))
            )
        }

    assert len(ids("<guid>1</guid><title>a</title>", "<guid>1</guid><title>b</title>")) == 1
    assert len(ids("<link>http://x.test/?s=1</link>", "<link>http://x.test/?s=2</link>")) == 1
    assert len(ids("<title>a</title>", "<title>b</title>")) == 2


@pytest.mark.parametrize(
    ("head", "content_type"),
    [('<?xml version="1.0" encoding="koi8-r"?>', "text/xml"), ("", "text/plain; charset=koi8-r")],
)
def test_an_atom_feed_in_its_declared_charset(head, content_type):
    atom = '<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Цена</title></entry></feed>'
    assert view((head + atom).encode("koi8-r"), content_type, feed=True).text == "Цена"


def test_a_body_is_never_taken_for_a_file_name(tmp_path):
    path = tmp_path / "feed.xml"
    path.write_text(rss("<title>a</title>"))
    with pytest.raises(FilterError):
        view(str(path), feed=True)
