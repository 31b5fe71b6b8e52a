import pytest

from tests.support.http import LoopbackServer, Response
from tests.support.world import status

HTML = {"Content-Type": "text/html"}
PAGE = "<title>Bakery</title><h1>Bakery</h1><p class=loaf>Rye is in stock</p>"
FORM = "<form><input name=user><input type=password></form>"
WALLS = {
    "login form": f"<title>Bakery</title><h1>Bakery</h1>{FORM}",
    "a login form": f"<title>Sign in</title>{FORM}<h1>Bakery</h1><p class=loaf>Rye is in stock</p>",
    "bot challenge": "<title>Just a moment...</title><p hidden>" + "decoy " * 999,
    "a bot challenge": "<html><p>Please verify you are human</p><div class=g-recaptcha></div>",
    "empty answer": "",
}
BLIND = ("failed", "monitor_error")


@pytest.fixture
def site():
    def respond(request):
        page = server.pages[request.path]
        return page if isinstance(page, Response) else Response(200, page, HTML)

    with LoopbackServer(respond) as server:
        server.pages = {"/": PAGE}
        yield server


async def after(world, site, page, **extras):
    site.pages["/"] = page
    return await world.run(**extras)


@pytest.mark.parametrize("fields", [{}, {"monitor_text": True, "monitor_items": True}])
@pytest.mark.parametrize("cause", WALLS)
async def test_a_wall_is_one_incident_and_no_change(world, site, model, hook, cause, fields):
    await world.create(monitor_url=site.url, first_run="record", **fields)
    await world.run()
    for _ in range(2):
        run = await after(world, site, WALLS[cause])
        assert status(run) == BLIND and cause in run["error"]
    assert status(await after(world, site, PAGE)) == "no_change"
    assert (model.requests, len(hook.events)) == ([], 2)


@pytest.mark.parametrize("to", ["/account/signin", "/welcome"])
async def test_a_redirect_is_named(world, site, to):
    await world.create(monitor_url=site.url, monitor_css=".loaf")
    await world.run()
    site.pages[to] = "<p>Who are you?"
    run = await after(world, site, Response(302, headers={"Location": to}))
    assert f"redirected to {site.url}{to}" in run["error"]


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (PAGE, f"{PAGE}{FORM}<p>Oat</p>"),
        (PAGE + FORM, f"<p>Oat</p>{FORM}"),
        (WALLS["a login form"], WALLS["a login form"] + "<p>Oat</p>"),
        (PAGE, "<p>Oat: verify you are human</p>" + "".join(f"<p>Loaf {n}" for n in range(400))),
    ],
    ids=["gains a form", "always had one", "a login page", "a long page"],
)
async def test_a_page_with_a_form_is_still_a_page(world, site, before, now):
    await world.create(monitor_url=site.url, monitor_text=True)
    assert status(await after(world, site, before)) == "ok"
    assert "Oat" in (await after(world, site, now))["message"]


async def test_required_text_replaces_the_guess_and_none_turns_it_off(world, site):
    await world.create(monitor_url=site.url, monitor_require="rye  & oat")
    assert status(await after(world, site, "<p>Rye &amp; <b>Oat</b>")) == "ok"
    assert "--monitor-require" in (await after(world, site, "<p>Closed"))["error"]
    assert (await world.edit(monitor_require=""))["monitor_require"] == ""
    assert status(await after(world, site, "")) == "ok"
    assert (await world.edit(monitor_require="auto"))["monitor_require"] is None


async def test_required_text_holds_for_any_source(world):
    await world.create(monitor_command="echo Closed", monitor_require="Rye")
    assert status(await world.run()) == BLIND


async def test_graphql_errors_are_not_data(world, site):
    await world.create(monitor_url=site.url, monitor_body="{ ovens }", monitor_json="data")
    await after(world, site, '{"data": {"ovens": 1}}')
    run = await after(world, site, '{"data": null, "errors": [{"message": "Token expired"}]}')
    assert "Token expired" in run["error"]


@pytest.mark.parametrize(
    ("full", "empty", "fields"),
    [
        (str(list(range(20))), "[]", {"monitor_json": "@", "monitor_items": True}),
        (str(list(range(20))), "[]", {"monitor_json": "@"}),
        ("<ul>" + "<li>Rye" * 20, "<ul></ul>", {"monitor_css": "ul"}),
        ("<p>sold out" * 20, "<div></div>", {"monitor_text": True, "when": "'sold' not in text"}),
    ],
)
async def test_sudden_emptiness_is_looked_at_again(world, site, full, empty, fields):
    await world.create(monitor_url=site.url, first_run="record", **fields)
    runs = [await after(world, site, page) for page in (full, empty, full, empty, empty)]
    assert [run["outcome"] for run in runs[1:]] == ["no_change"] * 3 + ["ok"]
    assert "look" in runs[1]["warnings"][0]


async def test_a_banner_that_is_taken_down_is_believed_at_once(world, site):
    await world.create(monitor_url=site.url, monitor_css="#banner")
    await after(world, site, "<p id=banner>Closed today</p>")
    assert status(await after(world, site, "<p id=banner></p>")) == "ok"
    assert "keeps nothing" not in str(await world.get("doctor"))


@pytest.mark.parametrize("more", [{}, {"monitor_items": True}, {"when": "'Rye' in text"}])
@pytest.mark.parametrize(
    "shell",
    ['<div id="app"></div><script src="/a.js"></script>', '<?xml version="1.0"?><a b="1"/>'],
)
async def test_a_filter_that_keeps_nothing_is_warned_of(world, site, shell, more):
    await world.create(monitor_url=site.url, monitor_text=True, **more)
    for _ in range(2):
        assert "--monitor-render" in str((await after(world, site, shell))["warnings"])
    assert "keeps nothing" in str((await world.get("doctor"))["problems"])
    run = await after(world, site, PAGE)
    assert "Rye" in run["message"] and "keeps nothing" not in str(run["warnings"])


@pytest.mark.parametrize("items", [False, True])
async def test_an_empty_json_list_is_a_value(world, site, items):
    await world.create(monitor_url=site.url, monitor_json="@", monitor_items=items)
    assert (await after(world, site, "[]"))["warnings"] == []


async def test_a_page_with_no_text_does_not_meet_a_condition_on_what_is_absent(world, site):
    await world.create(monitor_url=site.url, monitor_text=True, when="'sold out' not in text")
    assert status(await after(world, site, '<div id="app"></div>')) == "no_change"
    assert status(await after(world, site, PAGE)) == "ok"
