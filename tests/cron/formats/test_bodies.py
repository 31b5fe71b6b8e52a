"""Bodies as servers really send them: charsets, XML, binary files and JSON Feeds."""

import json
import random

import pytest

from cron.formats import FilterError
from cron.formats.reader import check_reading
from cron.support.errors import Refusal
from tests.support.formats import reading, view_of
from tests.support.http import LoopbackServer, Response
from tests.support.watcher import Watcher

FEED = "<rss><channel><item><title>{}</title></item></channel></rss>"


def text_of(raw, content_type=None, url=None, **filters):
    raw = raw.encode() if isinstance(raw, str) else raw
    return view_of(raw, content_type, reading(**filters), url).text


@pytest.mark.parametrize(
    ("body", "filters"),
    [
        ("<p>{}</p>", {"text": True}),
        ("<p>{}</p>", {"css": "p"}),
        ("{}", {"sort": True}),
        ('"{}"', {"json": "@"}),
        (FEED, {"feed": True}),
    ],
)
@pytest.mark.parametrize("kind", [None, "text/html; charset=utf-8", "x; charset=iso-2022-kr"])
def test_bytes_that_cannot_be_decoded_hide_no_change(body, filters, kind):
    bread, salt = (body.format(word).encode("koi8-r") for word in ("хлеб", "соль"))
    assert text_of(bread, kind, **filters) != text_of(salt, kind, **filters)


@pytest.mark.parametrize(
    ("label", "raw", "text"),
    [
        ("gb2312", "麵包".encode("gbk"), "麵包"),
        ("GBK", "🍞".encode("gb18030"), "🍞"),
        ("ISO-8859-1", b"3 \x80", "3 €"),
        ("us-ascii", b"caf\xe9", "café"),
        ("Windows-31J", "食パン①".encode("cp932"), "食パン①"),
        ("ks_c_5601-1987", "똠".encode("cp949"), "똠"),
    ],
)
def test_a_label_means_what_it_does_to_a_browser(label, raw, text):
    late = f"<!-- <meta charset=koi8-r> --><style>{' ' * 3000}</style><meta charset='{label}'>"
    assert text_of(raw, f"text/html; charset={label}", text=True) == text
    assert text_of(late.encode() + raw, "text/html", text=True) == text


@pytest.mark.parametrize("line", ["«\u00a0fermé\u00a0»", "„Spaß“"])
def test_windows_1252_that_is_partly_utf8_by_chance_is_read_whole(line):
    assert text_of(line.encode("cp1252"), None, sort=True) == line


def test_what_is_not_utf8_is_windows_1252_even_beside_what_is():
    raw = "Échec: 5 €\n".encode("cp1252") + "Échec".encode()
    assert text_of(raw, None, sort=True) == "Échec\nÉchec: 5 €"


@pytest.mark.parametrize("source", [{}, {"monitor_path": "/a.log", "monitor_tail": True}])
@pytest.mark.parametrize(
    ("word", "charset"),
    [("échec", "cp1252"), ("ошибка", "cp1251"), ("čtení", "cp1250"), ("エラー発生", "shift_jis")],
)
def test_a_word_in_a_legacy_encoding_matches_or_is_a_doubt_with_a_cure(source, word, charset):
    source = source and source | {"monitor_command": None, "monitor_items": False}
    watcher = Watcher("ok\n", when=f"'{word}' in text", **source)
    watcher.sees(f"ok\n1 {word}\n".encode(charset))
    if charset != "cp1252":
        assert watcher.doubts == ["unknown_charset"]
        watcher.edit(monitor_charset=charset)
        watcher.sees(f"ok\n1 {word}\n2 {word}\n".encode(charset))
    assert (f"1 {word}" in watcher.text, watcher.doubts) == (True, [])


def test_another_script_is_a_doubt_with_no_condition_too():
    assert Watcher("хлеб".encode("koi8-r")).doubts == ["unknown_charset"]
    assert Watcher("хлеб".encode()[:-1]).doubts == []
    with pytest.raises(Refusal, match="not a known charset"):
        check_reading(reading(charset="klingon"))


def test_space_before_an_xml_declaration_does_not_void_it():
    feed = '\r\n <?xml version="1.0" encoding="koi8-r"?>' + FEED.format("хлеб")
    assert text_of(feed.encode("koi8-r"), "text/xml", feed=True) == "хлеб"


@pytest.mark.parametrize("head", ['<?xml version="1.0"?>', "", "<!DOCTYPE a [<!ENTITY b 'c'>]>"])
def test_cdata_is_text(head):
    body = head + "<product><price><![CDATA[3.20 <net>]]></price></product>"
    assert text_of(body, css="product price") == "3.20 <net>"


@pytest.mark.parametrize("name", ["title", "link", "script", "table", "template", "img", "sKu"])
def test_in_xml_no_name_has_the_meaning_that_html_gives_it(name):
    body = f"<shop><a><gone/><{name} id='x'><![CDATA[Rye]]></{name}></a><b>Oat</b></shop>"
    assert text_of(body, "application/xml", css=f"a > {name}#x") == "Rye"
    assert text_of(body, "application/xml", text=True) == "Rye\nOat"


def test_a_sitemap_with_a_prefix():
    body = "<urlset xmlns='s' xmlns:i='i'><url><loc>/a</loc><i:loc>/a.png</i:loc></url></urlset>"
    assert (text_of(body, css="loc"), text_of(body, css=r"i\:loc")) == ("/a", "/a.png")


def test_xml_that_nests_too_deep_is_an_error():
    with pytest.raises(FilterError, match="5,000"):
        text_of("<a>" * 100_000, "text/xml", text=True)


@pytest.mark.parametrize("start", [b"\x89PNG\r\n\x1a\n", b""])
async def test_a_binary_file_changes_in_a_few_lines(world, start):
    with LoopbackServer(lambda request: Response(200, body, {"Content-Type": "image/png"})) as site:
        await world.create(monitor_url=site.url)
        for seed in (1, 2):
            body = start + random.Random(seed).randbytes(30_000)
            message = (await world.run())["message"]
            assert ("image/png" in message or seed == 2) and f"{len(body):,} bytes" in message
            assert len(message) < 600
    assert "+SHA-256" in message


@pytest.mark.parametrize(
    "raw", [b"./a.txt\0./b.txt\0", "./b.txt".encode("utf-16"), b"\x1b[1mb.txt"]
)
def test_text_with_control_characters_is_still_text(raw):
    assert "b.txt" in text_of(raw)


def test_a_json_feed_is_a_feed():
    items = [
        {"id": 1, "url": "/rye", "content_text": "Rye <b>"},
        {"id": "2", "title": "Oat", "content_html": "<p>Fresh</p>"},
    ]
    body = json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items})
    text = text_of(body, url="https://example.com/feed", feed=True)
    assert all(words in text for words in ("https://example.com/rye", "Rye <b>", "Oat", "Fresh"))
    assert "<p>" not in text
    with pytest.raises(FilterError, match="JSON Feed"):
        text_of('{"items": []}', feed=True)


def test_a_feeds_links_can_be_opened():
    body = "<rss><channel><item><link>/bread/7</link></item><item><guid>41</guid></item>"
    text = text_of(f"{body}</channel></rss>", url="https://example.com/a/feed", feed=True)
    assert "https://example.com/bread/7" in text and "/a/41" not in text


@pytest.mark.parametrize(
    ("path", "cure"),
    [
        ("oven.door-state", 'oven."door-state"'),
        ("ovens[-1].@id", 'ovens[-1]."@id"'),
        ("a[?b-c == 'x-y'].2026", 'a[?"b-c" == \'x-y\']."2026"'),
    ],
)
def test_a_key_that_needs_quotes_is_shown_with_them(path, cure):
    with pytest.raises(Refusal) as refusal:
        check_reading(reading(json=path))
    assert cure in str(refusal.value)


def loaves(*records):
    return "".join(f"<div class=loaf><p>{'<p>'.join(r.split())}</div>" for r in records)


@pytest.mark.parametrize(
    ("now", "added"),
    [
        (("Rye 5 new", "Oat 0"), ["+5", "+0"]),
        (("Oat 5", "Rye 0 new"), []),
        (("Oat 5", "Rye 0"), []),
        (("0 new", "Oat 5"), []),
        (("Spelt 5", "Rye 0 new", "Oat 5"), ["+Spelt", "+5"]),
    ],
    ids=["swapped", "reordered", "a line less", "its first line less", "one more"],
)
async def test_a_value_that_passes_to_another_element_has_not_merely_moved(world, now, added):
    source = world.source(loaves("Rye 0 new", "Oat 5"))
    await world.create(monitor_script=source, monitor_css=".loaf", monitor_only="added")
    await world.run()
    world.source(loaves(*now))
    lines = ((await world.run())["message"] or "").splitlines()
    assert [line for line in lines if line[0] == "+" != line[1]] == added


@pytest.mark.parametrize(
    ("filters", "text"),
    [
        ({"exclude": ("nav", ".ad, .ad b", "b", ".absent")}, "Rye\nOat"),
        ({"exclude": ("li:first-child",) * 2, "css": "li"}, "Oat"),
        ({"exclude": ("*",)}, ""),
    ],
)
def test_excluded_elements_are_left_out(filters, text):
    page = "<nav>Menu</nav><ul><li>Rye <i class=ad>Buy <b>now</b></i><li>Oat</ul>"
    assert text_of(page, **filters) == text


async def test_an_excluded_element_is_no_part_of_an_item(world):
    source = world.source("<li>Rye <i>3 views</i>")
    fields = {"monitor_css": "li", "monitor_exclude": "i", "monitor_items": True}
    await world.create(monitor_script=source, **fields)
    await world.run()
    world.source("<li>Rye <i>4 views</i><li>Oat <i>1 view</i>")
    message = (await world.run())["message"]
    assert "Oat" in message and "view" not in message and "Rye" not in message
