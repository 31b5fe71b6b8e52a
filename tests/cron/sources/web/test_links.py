"""--monitor-follow, from a list on a loopback site to the report."""

import gzip

import pytest

from tests.support.browser import need_chromium
from tests.support.http import LoopbackServer, Response
from tests.support.judge import judging
from tests.support.model import ModelServer
from tests.support.pdf import pdf
from tests.support.world import Refused, model_config, status, until

HTML = {"Content-Type": "text/html"}
TOKEN = "f3Kq9ZxW7bT2mVn8RcY4hLd6"
DOGS = "price < 1000 and 'dogs' in page"


class Site(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.pages, self.items = {}, []

    def respond(self, request):
        if request.path == "/list":
            return Response(200, self.items)
        page = self.pages.get(request.path, Response(404))
        return Response(200, f"<body><p>{page}", HTML) if isinstance(page, str) else page

    def add(self, name, page="dogs", price=500, link=None):
        self.items.insert(0, {"id": name, "price": price, "url": link or f"/{name}"})
        self.pages[f"/{name}"] = page

    @property
    def opened(self):
        return [each.path[1:] for each in self.requests if each.path != "/list"]


@pytest.fixture
def site():
    with Site() as site:
        site.add("old", "cats")
        yield site


@pytest.fixture
def other():
    with Site() as site:
        yield site


async def start(world, site, **fields):
    usual = {"monitor_url": f"{site.url}/list", "monitor_json": "@", "monitor_follow": True}
    await world.create(schedule="manual", retry_source="none", **usual | fields)
    return await world.run()


async def told(world, seconds=0):
    world.clock.advance(seconds)
    run = await world.run()
    assert run["outcome"] != "failed", run["error"]
    return run["message"] or ""


async def test_a_new_item_comes_with_its_page_which_is_read_once(world, site):
    await start(world, site)
    site.add("mews", "Dogs are welcome.")
    assert "- page: Dogs are welcome." in await told(world)
    site.items[0]["price"] = 400
    assert "500 → 400" in (message := await told(world)) and "Dogs" not in message
    assert site.opened == ["mews"]
    listed = await world.get("items", job_id="job")
    assert listed["items"][0]["fields"]["page"] == "Dogs are welcome."


@pytest.mark.parametrize("when", [DOGS, f"page != null and {DOGS}", f"page and {DOGS}"])
async def test_an_item_is_opened_only_once_its_own_fields_allow_it(world, site, when):
    await start(world, site, when=when)
    site.add("loft", price=2000)
    assert not await told(world) and site.opened == ["old"]
    site.items[0]["price"] = 900
    assert "Now matches: loft" in await told(world)
    site.items[0]["price"] = 2000
    assert "All clear: loft" in await told(world)
    assert site.opened == ["old", "loft"]


async def test_the_rest_wait_through_a_restart_and_after_they_have_left(world, site):
    await start(world, site, monitor_follow_max=2, monitor_forget="1m", monitor_on="added")
    for number in range(5):
        site.add(f"flat{number}")
    messages = [await told(world)]
    assert "3 pages still to read" in (await world.last())["gates"][0]["detail"]
    del site.items[:-1]
    await world.restart()
    messages += [await told(world, 3600) for _ in range(3)]
    assert [each.count("New:") for each in messages] == [2, 2, 1, 0]
    assert "(listed): no longer" in messages[2]
    assert sorted(site.opened) == [f"flat{number}" for number in range(5)]
    assert 1 in world.clock.skipped


async def test_a_page_that_fails_is_tried_again_and_then_passes(world, site):
    await start(world, site, when=DOGS)
    site.add("late", Response(503))
    site.add("never", Response(404))
    assert not await told(world)
    site.pages["/late"] = "dogs"
    assert "late" in (message := await told(world)) and "never" not in message
    assert not await told(world, 60) and site.opened.count("never") == 2
    assert "It was not read. The URL answered HTTP 404" in await told(world, 900)
    assert not await told(world, 900) and site.opened.count("never") == 3


@pytest.mark.parametrize(
    ("page", "words"),
    [
        (Response(200, "<title>Just a moment...</title>", HTML), "a bot challenge"),
        (Response(200, "<div id=app>Loading</div><script src=/a></script>", HTML), "JavaScript"),
        (Response(200, b"\x89PNG\r\n\0\0"), "no text"),
        (Response(200, "x" * 9000), "larger than"),
    ],
)
async def test_what_is_not_the_page_rules_nothing_out(world, site, page, words):
    await start(world, site, when=DOGS, monitor_max_bytes=8000)
    site.add("mews", page)
    assert words in "".join([await told(world, 900) for _ in range(3)])


async def test_many_failures_are_a_doubt_until_a_page_is_read(world, site):
    await start(world, site)
    site.items += [{"id": f"flat{number}", "url": ""} for number in range(5)]
    assert (await told(world)).count("The item has no link.") == 5
    assert "could not be read" in (await world.job())["doubts"][0]
    site.add("mews")
    await told(world)
    assert not (await world.job())["doubts"]


async def test_a_long_queue_is_a_doubt_and_new_items_go_first(world, site):
    for number in range(30):
        site.add(f"flat{number}", "cats")
    await start(world, site, when=DOGS, monitor_follow_max=1)
    assert "30 items wait" in (await world.job())["doubts"][0]
    site.add("mews")
    assert "mews" in await told(world)


async def test_a_list_with_no_links_fails_at_once(world, site):
    site.items = [{"id": "a"}]
    assert "needs links" in (await start(world, site))["error"]


async def test_a_wait_that_the_site_asks_for_is_no_try(world, site, other):
    await world.configure(web={"allow_private": True})
    await start(world, site)
    for name in "ab":
        site.add(name, link=f"{other.url}/{name}")
        other.pages[f"/{name}"] = Response(429, "", {"Retry-After": 7200})
    assert not "".join([await told(world, 1000) for _ in range(4)]) and other.opened == ["b"]
    other.pages = {"/a": "Rye", "/b": "Oat"}
    assert "Rye" in (message := await told(world, 7200)) and "Oat" in message


async def test_a_public_job_obeys_retry_after(world, site):
    await world.configure(web={"allow_private": True})
    site.pages["/busy"] = Response(429, "", {"Retry-After": 7200})
    await world.create(monitor_url=f"{site.url}/busy", monitor_public=True, retry_source="none")
    assert all(["Retry-After" in (await world.run())["error"] for _ in range(2)])
    assert site.opened == ["busy"]


@pytest.mark.parametrize("is_allowed", [True, False])
async def test_another_site_gets_no_secret_and_is_bound_by_the_web_rules(
    world, site, other, is_allowed
):
    world.home.dotenv.write_text(f"KEY={TOKEN}")
    cookies = world.home.root / "cookies.txt"
    cookies.write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tabc\n")
    await world.configure(web={"allow_private": is_allowed})
    await start(world, site, monitor_header=["X-Key: ${KEY}"], monitor_cookies=str(cookies))
    site.add("own", link="/own?k=${KEY}")
    site.pages["/own?k=$%7BKEY%7D"] = site.pages["/own?k=$%7BKEY}"] = f"Rye {TOKEN}"
    site.add("away", link=f"{other.url}/a?k=${{KEY}}")
    site.add("moved", Response(302, "", {"Location": f"{other.url}/b"}))
    other.respond = lambda request: Response(200, "Oat")
    heard = "".join([await told(world, 900) for _ in range(3)])
    assert "Rye [redacted:KEY]" in heard
    assert all(each.headers["X-Key"] == TOKEN and each.headers["Cookie"] for each in site.requests)
    assert not any(TOKEN in each.path for each in (*site.requests, *other.requests))
    assert len(other.requests) == 2 * is_allowed
    assert not any(each.headers["X-Key"] or each.headers["Cookie"] for each in other.requests)
    assert heard.count("page: Oat" if is_allowed else "allow under [web]") == 2


@pytest.mark.parametrize("written", [TOKEN, "${KEY}"])
@pytest.mark.parametrize("link", ["?card=2", "cards/2", f"/{TOKEN}/cards/2"])
async def test_a_link_under_the_urls_secret_is_followed(world, site, written, link):
    world.home.dotenv.write_text(f"KEY={TOKEN}" if "$" in written else "")
    await world.configure()
    site.pages[f"/{TOKEN}/"] = f"<li><a href='{link}'>Mews</a>"
    site.pages[f"/{TOKEN}/?card=2"] = site.pages[f"/{TOKEN}/cards/2"] = "dogs"
    fields = {"monitor_json": None, "monitor_css": "li", "when": "'dogs' in page"}
    run = await start(world, site, monitor_url=f"{site.url}/{written}/", **fields)
    assert "- page: dogs" in run["message"]
    if "$" in written or "?" in link:  # Else it may as well be the name of a folder.
        assert TOKEN not in run["message"]


async def test_a_test_and_a_cancel_keep_nothing(world, site):
    await start(world, site, when=DOGS)
    site.add("mews")
    assert "mews" in (await world.post("test", job_id="job"))["message"]
    site.pages["/mews"] = site.hang
    await world.post("run", job_id="job")
    await until(lambda: site.opened.count("mews") == 2)
    assert status((await world.post("cancel", job_id="job"))["run"]) == "cancelled"
    site.pages["/mews"] = "dogs"
    assert "mews" in await told(world) and not await told(world)


async def test_it_settles(world, site):
    await start(world, site, settle=1, monitor_follow_max=1)
    site.add("a", "Rye")
    site.add("b", "Oat")
    messages = [await told(world) for _ in range(4)]
    assert [bool(each) for each in messages] == [False, False, True, False]
    assert "page: Rye" in messages[2] and "page: Oat" in messages[2]


async def test_a_first_look_that_only_records_does_so_for_all_its_pages(world, site):
    site.add("a")
    site.add("b")
    await start(world, site, when=DOGS, first_run="record", monitor_follow_max=1)
    assert not "".join([await told(world) for _ in range(3)]) and len(site.opened) == 3
    site.add("c")
    assert "Now matches: c" in await told(world)


async def test_an_edit_that_names_the_page_repeats_and_clears_nothing(world, site):
    site.add("mews")
    first = await start(world, site, when="price < 1000", monitor_follow=False, monitor_items=True)
    assert first["message"].count("Now matches") == 2
    await world.edit(when=DOGS, monitor_follow=True, monitor_follow_max=1)
    assert not "".join([await told(world) for _ in range(3)])
    items = (await world.get("items", job_id="job"))["items"]
    assert {each["key"]: each["matches"] for each in items} == {"mews": True, "old": False}
    await world.edit(when="'cats' in page", monitor_watch="price")
    assert "Now matches: old" in await told(world) and len(site.opened) == 2


async def test_what_waits_is_told_when_following_is_turned_off(world, site):
    await start(world, site)
    site.add("mews", Response(503))
    assert not await told(world)
    await world.edit(monitor_follow=False)
    assert "New: mews" in await told(world) and not await told(world)


async def test_a_backtest_fetches_nothing_and_uses_the_stored_pages(world, site):
    await start(world, site, when=DOGS)
    for name, page in (("a", "dogs"), ("b", "cats"), ("c", "cats")):
        site.add(name, page)
        await told(world, 60)
    site.requests.clear()
    trial = await world.post("backtest", job_id="job", when="'cats' in page")
    assert (trial["wakes_before"], trial["wakes_after"]) == (1, 3) and not site.requests


async def test_the_judge_reads_the_part_of_a_long_page_that_matters(world, site):
    with ModelServer(judging("Dogs are welcome")) as model:
        await world.configure(model_config(model))
        await start(world, site, screen_if="it allows a dog", message="{finding}")
        filler = "The kitchen is new. " * 1500
        site.add("mews", f"{filler} Dogs are welcome. {filler}")
        site.add("attic", filler)
        site.items.append({"id": "loft", "url": ""})
        message = await told(world)
    assert "mews" in message and "loft" in message and "attic" not in message
    assert len(message) < 1000


async def test_a_rendered_list_has_its_pages_rendered(world, site):
    need_chromium()
    site.pages["/flats"] = "<li><a href=/mews>Mews</a>"
    site.pages["/mews"] = f"<script>document.write('{'Rooms. ' * 9}do' + 'gs')</script>"
    fields = {"monitor_json": None, "monitor_css": "li", "monitor_wait": "li"}
    run = await start(world, site, monitor_url=f"{site.url}/flats", when="'dogs' in page", **fields)
    assert "Rooms. dogs" in run["message"]


async def test_a_sitemap_of_plain_lines_is_not_replaced_by_an_error_page(world, site):
    site.pages |= {"/map": Response(200, f"{site.url}/old"), "/new": "Rye"}
    await start(world, site, monitor_url=f"{site.url}/map", monitor_json=None)
    site.pages["/map"] = "Down for maintenance"
    assert "no sitemap" in (await world.run())["error"]
    site.pages["/map"] = Response(200, f"{site.url}/old\n{site.url}/new")
    assert "page: Rye" in (message := await told(world)) and "/old" not in message


async def test_a_pdf_is_read(world, site):
    await start(world, site)
    site.add("terms", Response(200, pdf("Fee: 3")))
    assert "page: Fee: 3" in await told(world)


async def test_an_index_of_sitemaps_is_one_site(world, site):
    def publish(day, text):
        for name in "abcdef":
            url = f"<url><loc>{site.url}/{name}</loc><lastmod>2027-01-0{day}</lastmod></url>"
            packed = gzip.compress(f"<?xml version='1.0'?><urlset>{url}</urlset>".encode())
            site.pages |= {f"/{name}.gz": Response(200, packed), f"/{name}": text(name)}

    listed = "".join(f"<sitemap><loc>{site.url}/{name}.gz</loc></sitemap>" for name in "abcdef")
    site.pages["/index"] = Response(
        200, f"<?xml version='1.0'?><sitemapindex>{listed}</sitemapindex>"
    )
    publish(1, lambda name: f"Page {name}, at 10:00")
    fields = {"monitor_json": None, "monitor_ignore": [r"at \d\d:\d\d"]}
    await start(world, site, monitor_url=f"{site.url}/index", **fields)
    publish(2, lambda name: f"Page {name}, at 11:00")
    assert not await told(world)
    assert "the page reads the same" in (await world.last())["gates"][0]["detail"]
    publish(3, lambda name: f"Page {name}, now {name * 5}")
    message = await told(world)
    assert all(name * 5 in message for name in "abcdef")
    site.pages["/c.gz"] = Response(500)
    assert not await told(world) and "Sitemap 3" in (await world.job())["doubts"][0]


async def test_watch_chooses_a_list_with_links(world, site):
    cards = "".join(f"<li><a href=/{n}>The flat in {n} Street</a></li>" for n in "ABCD")
    site.pages |= {"/flats": f"<ul>{cards}</ul>", "/A": "dogs", "/B": "cats"}
    given = {"url": f"{site.url}/flats", "monitor_follow": True, "when": "'dogs' in page"}
    found = await world.post("watch", **given)
    assert found["preview"]["matching"] == 4 and site.opened == ["flats"]
    await world.post("create", **found["fields"] | {"name": "job"})
    assert (await told(world)).count("Now matches") == 1


async def test_options_that_cannot_work_are_refused(world, site):
    url = {"monitor_url": site.url}
    for fields, words in (
        (url | {"monitor_follow_max": 5}, "needs --monitor-follow"),
        ({"monitor_follow": True}, "needs --monitor-url"),
        (url | {"monitor_follow": True, "when": "page != first.page"}, "old.page"),
    ):
        with pytest.raises(Refused, match=words):
            await world.create(**fields)


async def test_an_edit_finds_a_stored_page_in_a_long_list(world, site):
    site.items += [{"id": f"loft{number}", "price": 2000, "url": "/"} for number in range(150)]
    await start(world, site, when=DOGS)
    await world.edit(when=DOGS.replace("dogs", "cats"))
    assert "Now matches: old" in await told(world) and site.opened == ["old"]


@pytest.mark.parametrize("when", [None, DOGS])
@pytest.mark.parametrize("tries", [1, 2])
async def test_a_story_that_two_lists_have_is_told_once(world, site, when, tries):
    site.pages["/more"] = Response(200, [*site.items])
    await start(world, site, monitor_url=[f"{site.url}/list", f"{site.url}/more"], when=when)
    site.add("mews", Response(503))
    heard = [await told(world) for _ in range(tries)]
    site.pages |= {"/more": Response(200, site.items), "/mews": "dogs"}
    heard += [await told(world, seconds) for seconds in (0, 900, 900)]
    assert "".join(heard).count("page: dogs") == 1
