"""The news, and its Atom feed."""

import feedparser
import pytest

from cron.store.tables import news
from gateway.config.home import Home
from gateway.service.core import open_service
from tests.compat import fixture
from tests.support.api import Api
from tests.support.browser import MARKUP
from tests.support.clock import FakeClock
from tests.support.world import Refused


async def listed(world, **query):
    page = await world.get("/api/panel/news", **query)
    return [message["reply"] for message in page["messages"]]


async def report(world, *texts):
    for text in texts:
        world.source(text)
        await world.run()


@pytest.fixture
async def api(world):
    await world.create(schedule="manual", script=world.source(""), no_agent=True)
    yield (api := await Api(world).start())
    await api.stop()


async def test_reports_and_alerts_are_listed_once_and_can_be_searched(world, hook):
    await world.create("Straße", "manual", script=world.source("ÉCLAIR 5%"), no_agent=True)
    await world.create("idle", "manual", message="Hello.", expect_every="1h", deliver="local")
    await world.run("Straße")
    await world.tick(7200)
    stale, text = await listed(world)
    assert text == "ÉCLAIR 5%" and "idle" in stale
    assert (
        await listed(world, q=" strasse éclair ") == await listed(world, show="reports") == [text]
    )
    assert await listed(world, show="alerts") == [stale]
    assert await listed(world, q="%x") == []
    await world.post("delete", job_id="idle")
    assert await listed(world) == [text]


async def test_marking_all_as_read_spares_what_came_since(world, api):
    await report(world, "one", "two")
    seen = (await world.get("/api/panel/news"))["newest"]
    await report(world, "three")
    assert await world.post("/api/panel/news/mark", ids=[seen], and_older=True) == {"unread": 1}
    await world.post("/api/panel/news/mark", ids=[seen], is_read=False)
    assert await listed(world, show="unread") == ["three", "two"]
    assert await listed(world, before=seen) == ["one"]


async def test_only_the_newest_are_kept(world, api, monkeypatch):
    monkeypatch.setattr(news, "KEPT", 2)
    await report(world, "one", "two", "three")
    assert await listed(world) == ["three", "two"]


async def test_an_upgraded_home_has_its_past_as_read_news(tmp_path):
    fixture.unpack(fixture.FIXTURES / "v1", tmp_path / "home")
    async with open_service(Home(tmp_path / "home"), FakeClock(), {}) as service:
        messages = await service.read(lambda tx: list(tx.news.newest()))
    kinds = {(message.kind, message.by_model, message.is_read) for message in messages}
    assert kinds >= {("report", 1, 1), ("report", 0, 1), ("alert", 0, 1)}
    assert [message.by_model for message in messages if message.text == "Done."] == [0]


async def test_the_feed_is_valid_atom_and_watched_text_stays_text(world, api):
    await report(world, "first", f"{MARKUP} \x0c\x1b ]]> &amp;\n-old")
    path = (await world.post("/api/panel/feed", on=True))["path"]
    response = await api.visitor.get(path)
    where = {"content-location": f"https://example.org/prefix/{path}", **response.headers}
    feed = feedparser.parse(response.content, response_headers=where, sanitize_html=False)
    assert (feed.bozo, feed.version) == (False, "atom10")
    newest, oldest = feed.entries
    assert oldest.title == "job: first" and oldest.id != newest.id
    assert newest.title_detail.type == "text/plain" and "<img" not in newest.content[0].value
    assert "&lt;script&gt;" in newest.content[0].value
    run = await world.last()
    assert newest.link == f"https://example.org/prefix/#/jobs/{run['job_id']}/runs/{run['id']}"
    assert path.partition("=")[2] not in response.text

    unchanged = {"If-None-Match": response.headers["etag"]}
    assert (await api.visitor.get(path, headers=unchanged)).status_code == 304
    await report(world, "third")
    assert (await api.visitor.get(path, headers=unchanged)).status_code == 200
    assert (await api.visitor.get(f"{path}&q=third")).text.count("<entry>") == 1
    assert (await api.visitor.get(f"{path}&show=some")).status_code == 400


async def test_the_feeds_token_opens_the_feed_alone_until_it_is_replaced(world, api):
    async def status(path, **options):
        return (await api.visitor.get(path, **options)).status_code

    assert await status("/feed.atom") == await status(f"/feed.atom?token={api.token}") == 401
    first = await world.post("/api/panel/feed", on=True)
    second = await world.post("/api/panel/feed", on=True, ends=first["id"])
    with pytest.raises(Refused, match="new address meanwhile"):
        await world.post("/api/panel/feed", on=False, ends=first["id"])
    old, new = first["path"], second["path"]
    assert (await status(old), await status(new)) == (401, 200)
    token = new.partition("=")[2]
    assert await status("/api/panel/news", headers={"Authorization": f"Bearer {token}"}) == 401
    assert await status(f"/signin?token={token}") == 401
    await world.post("/api/panel/feed", on=False, ends=second["id"])
    assert await status(new) == 401


async def test_a_long_feed_has_the_newest_messages_in_order(world, api):
    def fill(tx):
        job = tx.jobs.find("job")
        for n in range(230):
            tx.news.add(job.id, None, "report", 1.8e9 + n, f"report {n}", by_model=False)

    await world.service.write(fill)
    path = (await world.post("/api/panel/feed", on=True))["path"]
    feed = feedparser.parse((await api.visitor.get(path)).content)
    assert not feed.bozo and len({entry.id for entry in feed.entries}) == 200
    assert [e.title for e in feed.entries] == [f"job: report {n}" for n in range(229, 29, -1)]
    with pytest.raises(Refused, match="new address meanwhile"):
        await world.post("/api/panel/feed", on=True)

    pages = [await world.get("/api/panel/news")]
    for _ in range(2):
        pages.append(await world.get("/api/panel/news", before=pages[-1]["messages"][-1]["id"]))
    back = await world.get("/api/panel/news", before=pages[2]["newer"])
    assert (back["messages"], back["newer"]) == (pages[1]["messages"], None)
