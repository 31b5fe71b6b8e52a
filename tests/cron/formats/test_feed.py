import json

import msgspec
import pytest

from cron.formats import Document, FilterError, View, xml_feed
from cron.formats.memo import remembering
from cron.formats.reader import Reader
from cron.support.memory.compression import compress
from tests.support.formats import reading
from tests.support.world import status

LONG = "Rye is back. " * 4000
SPACES = (
    'xmlns:content="http://purl.org/rss/1.0/modules/content/" '
    'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:media="http://search.yahoo.com/mrss/"'
)


def rss(*items, head=""):
    body = "".join(f"<item>{item}</item>" for item in items)
    return f'<rss version="2.0" {SPACES}><channel>{head}{body}</channel></rss>'


def atom(entry, marks=""):
    return (
        f'<feed xmlns="http://www.w3.org/2005/Atom" {SPACES} {marks}><entry>{entry}</entry></feed>'
    )


def json_feed(*items, **more):
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items, **more})


def table(body):
    return Reader(reading(feed=True)).table(Document(body.encode()))


WITH_WORDS = {
    "description": lambda w: rss(f"<guid>1</guid><description>&lt;p>{w}</description>"),
    "encoded": lambda w: rss(
        f"<guid>1</guid><description>Rye</description><content:encoded>{w}</content:encoded>"
    ),
    "title": lambda w: rss(f"<guid>1</guid><title>{w}</title>"),
    "xhtml": lambda w: atom(f'<id>1</id><content type="xhtml"><div><p>{w}</p></div></content>'),
    "media": lambda w: atom(
        f"<id>1</id><media:group><media:description>{w}</media:description></media:group>"
    ),
    "broken": lambda w: rss(f"<guid>1</guid><content:encoded>{w}</content:encoded>")[:-6],
    "json": lambda w: json_feed({"id": 1, "summary": "Rye", "content_html": f"<p>{w}"}),
}


@pytest.mark.parametrize("kind", WITH_WORDS)
def test_an_item_holds_all_of_its_entry(kind):
    [item] = table(WITH_WORDS[kind](f"{LONG}Cancelled.")).items
    assert f"{LONG}Cancelled." in item.fields.values()


async def test_a_condition_sees_the_end_of_an_entry(world):
    def show(words):
        return world.source(WITH_WORDS["encoded"](LONG + words))

    await world.create(monitor_script=show(""), monitor_feed=True, when="'recall' in text")
    await world.run()
    show("A recall.")
    assert status(await world.run()) == "ok"


ENTRY = (
    "<title>Rye &amp; oat</title><link>http://127.0.0.1/?a=1&amp;b=2</link><guid>7</guid>"
    "<description><![CDATA[<p>Cr&egrave;me</p><p>& more</p>]]></description>"
    "<content:encoded>Café\xa0open</content:encoded><pubDate>Sat, 02 Jan 2027</pubDate>"
    "<dc:creator>The bakery</dc:creator><category>Bread</category><category>News</category>"
)


@pytest.mark.parametrize(
    "body",
    [
        rss(ENTRY),
        rss(ENTRY.replace("&amp;", "&")),
        rss(ENTRY.replace("é\xa0", "&eacute;&nbsp;")),
        rss(ENTRY.replace("Rye", "Rye\x08")),
        rss(ENTRY) + "<!-- cached --><script>",
        rss(ENTRY, head="<title>Unclosed<br></title>"),
        "<!DOCTYPE rss [<!ENTITY a 'b'>]>" + rss(ENTRY),
    ],
)
def test_a_flaw_in_the_xml_changes_no_entry(body):
    [item] = table(body).items
    assert (item.key, item.fields) == (
        "7",
        {
            "title": "Rye & oat",
            "link": "http://127.0.0.1/?a=1&b=2",
            "summary": "Crème & more",
            "published": "Sat, 02 Jan 2027",
            "content": "Café open",
            "author": "The bakery",
            "categories": "Bread, News",
        },
    )


def test_an_atom_link_is_the_page_and_follows_the_base():
    links = '<link href="rye"/><link rel="enclosure" href="a.mp3"/><link rel="self" href="x"/>'
    [item] = table(atom(f"<title>a &lt;b></title>{links}", 'xml:base="http://127.0.0.1/n/"')).items
    assert (item.title, item.link) == ("a <b>", "http://127.0.0.1/n/rye")


@pytest.mark.parametrize(
    "body",
    [
        rss("<title>a</title>", head="<language> de-AT </language>"),
        rss("<title>a</title>", head="<dc:language>de-AT</dc:language>"),
        rss(head="<language>de-AT</language>"),
        atom("<title>a</title>", 'xml:lang="de-AT"'),
        json_feed(language="de-AT"),
    ],
)
def test_its_language(body):
    assert table(body).language == "de-AT"


@pytest.mark.parametrize(
    "body",
    [rss("<br>").replace("<item>", "<item>" * 100_001), json_feed(*[{}] * 100_001)],
    ids=["xml", "json"],
)
def test_too_many_entries_are_refused(body):
    with pytest.raises(FilterError, match="more than 100,000 entries"):
        table(body)


RYE, SPELT = "<guid>1</guid><title>Rye</title>", "<guid>2</guid><title>Spelt</title>"
RELATIVE = "<id>1</id><link href='a'/>"


def after(old, new):
    with remembering(None) as memo:
        table(old)
    with remembering(memo.packed()):
        return table(new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (rss(RYE), rss(SPELT, RYE, RYE, head="<language>de</language>")),
        (rss(RYE, SPELT), rss(RYE.replace("Rye", "Oats"), SPELT)),
        (rss(RYE, SPELT), rss(SPELT, head=f"<!-- <item>{RYE}</item> -->")),
        (rss(RYE), rss(f"<description><![CDATA[<item>{RYE}</item>]]></description>", SPELT)),
        (rss(RYE), rss(RYE, "<title>Salt & rye</title>")),
        (rss(RYE), rss(RYE, "<title>Salt <b rye</title>")),
        (atom(RELATIVE, 'xml:base="http://a.test/"'), atom(RELATIVE, 'xml:base="http://b.test/"')),
    ],
)
def test_what_is_remembered_of_the_last_look_changes_nothing(old, new):
    assert after(old, new) == table(new)


def test_only_new_entries_are_parsed(monkeypatch):
    parsed, parse = [], xml_feed._entry
    monkeypatch.setattr(xml_feed, "_entry", lambda *given: parsed.append(1) or parse(*given))
    assert len(after(rss(RYE), rss(SPELT, RYE)).items) == len(parsed) == 2


def test_what_was_kept_under_another_format_is_passed_over():
    with remembering(compress(msgspec.msgpack.encode(View("Rye")))):
        assert len(table(rss(RYE)).items) == 1
