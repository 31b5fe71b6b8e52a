"""One story, once, and never two stories as one."""

import json
from datetime import UTC

import pytest
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.monitor.headlines import say_the_same
from cron.monitor.offline import OfflineMonitor
from cron.render.message import free_message
from tests.support.http import LoopbackServer, Response
from tests.support.manual import create_documented
from tests.support.watcher import START

DAM = "Minister opens new dam in Wales"


def entry(title, link, guid=None, summary=""):
    link = link.replace("&", "&amp;")
    return (
        f"<item><guid isPermaLink='false'>{guid or link}</guid><title>{title}</title>"
        f"<link>{link}</link><description>{summary}</description></item>"
    )


def feed(entries):
    return f"<rss version='2.0'><channel>{''.join(entries)}</channel></rss>"


class Sources:
    """Three URLs, which have nothing at first."""

    def __init__(self, **options):
        self.write = json.dumps if "monitor_json" in options else feed
        kind = {"monitor_items": True} if "monitor_json" in options else {"monitor_feed": True}
        self.lists, self.now = {f"https://{n}.test/feed": [] for n in "abc"}, START
        self.monitor = OfflineMonitor(JobSpec(monitor_url=tuple(self.lists), **kind | options))
        self.get()

    def get(self, *arrivals, after=60):
        for rows, more in zip(self.lists.values(), arrivals, strict=False):
            rows += [more] if more else []
        self.now += after
        look = [Document(self.write(r).encode(), url=u, origin=u) for u, r in self.lists.items()]
        found = self.monitor.look(look, self.now).verdict.found
        self.text = "".join(finding.text for finding in found)
        return free_message(self.monitor.spec, found, self.now, UTC)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Blast kills five in Kabul", "Kabul Blast Kills 5"),
        ("U.S. fines the bank $1,000", "US fines bank $1000"),
        ("Leak kills at least 15 in Shanghai", "Leak kills 15 in Shanghai"),
        ("Regierung senkt die Steuern", "Regierung senkt die Steuern!"),
    ],
)
def test_headlines_that_say_the_same(one, other):
    assert say_the_same(one, other) and say_the_same(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Bank raises its rate 4%", "Bank raises its rate 9%"),
        ("Growth was 4% last year", "Growth was -4% last year"),
        ("Bank fined $5 million today", "Bank fined €5 million today"),
        ("Court will hear the case", "Court will not hear the case"),
        ("Court can hear the case", "Court can't hear the case"),
        ("Regierung senkt die Steuern", "Regierung senkt die Steuern nicht"),
        ("Oil price rises again today", "Oil price falls again today"),
        ("Apple sues Google over maps", "Google sues Apple over maps"),
        ("Smith aide charged with fraud", "Smith, aide charged with fraud"),
        ("William wins the final race", "Williams wins the final race"),
        ("Hepatitis A spreads across Ohio", "Hepatitis spreads across Ohio"),
        ("Killed 5 injured 10", "10 killed 5 injured"),
        ("New C++ compiler is released", "New C# compiler is released"),
        ("Scheduled maintenance", "Scheduled maintenance"),
    ],
)
def test_headlines_that_do_not(one, other):
    assert not (say_the_same(one, other) or say_the_same(other, one))


SAME = [
    (entry(DAM, "https://n.test/d?utm_source=a"), entry("A dam", "http://www.n.test/d/?fbclid=1")),
    (entry(DAM, "https://n.test/d", "urn:x:7"), entry("A dam", "https://m.test/7", "urn:x:7")),
    (entry(DAM, "https://n.test/d"), entry(f"{DAM.title()} - M News", "https://m.test/7")),
]
OTHER = [
    (entry("Backup failed", "", "1", "of mail"), entry("Backup failed", "", "1", "of the shop")),
    (entry(DAM, "https://n.test/d", "1"), entry("A fire", "https://m.test/f", "1")),
    (entry("Update", "https://n.test/d", "1"), entry("Update", "https://m.test/f", "1")),
    (entry(DAM, "https://n.test/p?id=1"), entry("A fire", "https://n.test/p?id=2")),
    (entry(DAM, "https://n.test/log#a"), entry("A fire", "https://n.test/log#b")),
    (entry(DAM, "https://n.test/", "x"), entry("A fire", "https://n.test/", "y")),
    (entry("Tool 1.0", "https://n.test/latest"), entry("Tool 2.0", "https://n.test/latest")),
    (entry(DAM, "https://n.test/one/pull/1"), entry(DAM, "https://n.test/two/pull/1")),
    (entry(f"{DAM} - Jones", "https://n.test/d"), entry(f"{DAM} - Evans", "https://m.test/d")),
    (
        entry("Elevated API error rates", "https://n.test/i", summary="Calls to Acme fail"),
        entry("Elevated API error rates", "https://m.test/i", summary="Calls to Globex fail"),
    ),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_copies_are_one_item_together_and_silent_later(one, other):
    message = Sources().get(one, other)
    assert message.count("New:") == 1 and "Seen at a.test/feed, b.test/feed" in message
    assert ("m.test" in message) == ("m.test" in other)
    sources = Sources()
    assert DAM in sources.get(one) and not sources.get(None, other, after=3600)
    assert all(len(row.also_in) == 1 for row in sources.monitor.rows.values())
    assert Sources(monitor_id=("origin", "key")).get(one, other).count("New:") == 2


@pytest.mark.parametrize(("one", "other"), OTHER)
def test_other_things_are_told_apart(one, other):
    assert Sources().get(one, other).count("New:") == 2
    sources = Sources()
    assert "New:" in sources.get(one) and "New:" in sources.get(None, other)


def test_what_a_first_look_only_recorded_is_told_when_it_comes_elsewhere():
    sources = Sources()
    sources.lists["https://d.test/feed"] = [SAME[0][0]]
    sources.monitor.spec = replace(sources.monitor.spec, monitor_url=tuple(sources.lists))
    assert not sources.get() and DAM in sources.get(SAME[0][0])


def test_the_same_words_days_later_are_news():
    sources = Sources()
    assert sources.get(SAME[2][0]) and sources.get(None, SAME[2][1], after=3 * 86400)


def test_a_copy_that_matches_is_told_if_the_first_did_not():
    sources = Sources(when="'wales' in title")
    assert not sources.get(SAME[0][1]) and DAM in sources.get(None, SAME[0][0])
    assert not sources.get(None, None, entry(DAM, "https://n.test/d"))


def oven(shop, price):
    return {"sku": "X1", "name": "Big blue bread oven", "price": price} | (
        {"url": f"https://{shop}.test/oven"} if shop else {}
    )


@pytest.mark.parametrize("shops", ["ab", ("", "")])
@pytest.mark.parametrize("message", [None, "{item.name}: {price}"])
def test_a_price_at_two_shops_loses_nothing(shops, message):
    options = {"monitor_json": "@", "when": "price < 100", "message": message}
    sources = Sources(**options)
    said = sources.get(oven(shops[0], 90), oven(shops[1], 80))
    assert all(price in text for price in ("90", "80") for text in (said, sources.text))
    sources = Sources(**options)
    assert sources.get(oven(shops[0], 90)) and sources.get(None, oven(shops[1], 90))


def test_the_same_price_at_two_shops_names_both_pages():
    said = Sources(monitor_json="@", when="price < 100").get(oven("a", 90), oven("b", 90))
    assert "https://a.test/oven" in said and "https://b.test/oven" in said


@pytest.fixture
def site():
    feeds = {f"/{name}.xml": [] for name in ("world", "business", "front")}
    with LoopbackServer(lambda request: Response(200, feed(feeds[request.path]))) as server:
        server.feeds = feeds
        yield server


@pytest.mark.parametrize("older", [1, 60])
async def test_the_manuals_story_from_three_feeds(world, site, older):
    for path, entries in site.feeds.items():
        entries += [entry(f"Old {n}", f"https://n.test{path}/{n}") for n in range(older)]
    await create_documented(world, "items.md", "news", site.url)
    await world.run()
    site.feeds["/world.xml"].append(entry(DAM, "https://n.test/d?utm_source=world"))
    site.feeds["/business.xml"].append(entry(DAM.upper(), "https://n.test/d?utm_source=biz"))
    message, host = (await world.run())["message"], site.url.removeprefix("http://")
    assert message.count("New:") == 1
    assert message.endswith(f"Seen at {host}/world.xml, {host}/business.xml")

    await world.restart(3600)
    site.feeds["/front.xml"].append(
        entry("The minister opens a new dam in Wales", "https://m.test/7")
    )
    assert (await world.run())["outcome"] == "no_change"
    [item] = (await world.get("items", job_id="job", q="utm_source=world"))["items"]
    assert item["also_in"] == [f"{site.url}/business.xml", f"{site.url}/front.xml"]


async def test_a_copy_that_comes_while_the_first_settles_joins_it(world, site):
    await create_documented(world, "items.md", "news", site.url)
    await world.edit(settle=2)
    await world.run()
    for entries in site.feeds.values():
        entries.append(entry(DAM, "https://n.test/d"))
        await world.run()
    [message] = filter(None, [(await world.run())["message"] for _ in range(3)])
    assert message.count("New:") == 1 and message.count(".xml") == 3
