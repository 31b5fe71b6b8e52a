"""--monitor-search, against each service's stand-in."""

import pytest

from tests.support.http import LoopbackServer, Response
from tests.support.judge import judging
from tests.support.model import ModelServer
from tests.support.search import BRAVE_KEY, Brave, Searxng
from tests.support.world import Refused, model_config, status

WISH = "Tell me when the Mill Lane bridge reopens."
only_searxng = pytest.mark.parametrize("engine", [Searxng], indirect=True)
only_brave = pytest.mark.parametrize("engine", [Brave], indirect=True)


def result(name, snippet="It's shut."):
    return f"http://localhost:1/{name}", f"About {name}", snippet


@pytest.fixture(params=[Searxng, Brave])
async def engine(request, world):
    with request.param() as engine:
        world.home.dotenv.write_text(f"BRAVE_API_KEY={BRAVE_KEY}")
        await world.configure(search=engine.config)
        engine.results = [result("old")]
        yield engine


async def start(world, **fields):
    await world.create(schedule="manual", retry_source="none", monitor_search="a & ${B}", **fields)
    return await world.run()


async def told(world):
    run = await world.run()
    assert run["outcome"] != "failed", run["error"]
    return run["message"] or ""


@pytest.mark.parametrize("when", [None, "'shut' in snippet"])
async def test_a_link_is_news_once_however_the_results_churn(world, engine, when):
    await start(world, when=when)
    assert engine.asked["q"] == "a & ${B}"
    engine.results = [result("new")]
    assert "About new" in (message := await told(world)) and "It's shut." in message
    assert "About old" not in message
    other_spelling = ("https://localhost:1/new/?utm_source=x#top", "Retitled", "Still shut")
    for engine.results in (
        [result("old", "Quite other words, on being shut"), other_spelling, result("new")],
        [result("new", "Open")],
        [],
        [result("new"), result("old")],
    ):
        assert not await told(world)


async def test_after_no_results_the_first_is_news(world, engine):
    engine.results = []
    await start(world)
    assert not (await world.job())["doubts"]
    engine.results = [result("new")]
    assert "About new" in await told(world)


async def test_the_age_and_the_configs_parameters_are_sent(world, engine):
    await world.configure(search={"params": {"safesearch": "0"}})
    assert status(await start(world, monitor_search_age="week")) != ("failed", "monitor_error")
    assert engine.asked["safesearch"] == "0" and {"week", "pw"} & {*engine.asked.values()}


async def test_a_test_and_an_edit_lose_nothing(world, engine):
    await start(world)
    engine.results.append(result("new"))
    assert "About new" in (await world.post("test", job_id="job"))["message"]
    await world.edit(monitor_search="bridge")
    assert "About new" in (message := await told(world)) and "About old" not in message


@pytest.mark.parametrize("body", ["<html>", "{}", '{"results": 3}', "[" * 100_000])
async def test_a_reply_that_is_not_results_is_a_failure(world, engine, body):
    engine.respond = lambda request: Response(200, body)
    assert "not its results" in (await start(world))["error"]


async def test_a_redirect_to_another_site_is_not_followed(world, engine):
    with LoopbackServer() as other:
        engine.respond = lambda request: Response(302, "", {"Location": other.url})
        assert "another site" in (await start(world))["error"] and not other.requests


@only_searxng
async def test_failed_engines_are_never_a_quiet_tick(world, engine):
    engine.failed = [["duckduckgo", "CAPTCHA"]]
    await start(world)
    engine.results.append(result("new"))
    assert "About new" in await told(world)
    assert "duckduckgo (CAPTCHA)" in (await world.job())["doubts"][0]
    assert not await told(world)
    (incident,) = (await world.get("incidents"))["incidents"]
    assert "duckduckgo (CAPTCHA)" in incident["summary"] and incident["count"] == 3
    found, engine.results = engine.results, []
    assert status(await world.run()) == ("failed", "monitor_error")
    engine.results, engine.failed = found, []
    assert "About" not in await told(world) and not (await world.job())["doubts"]


@only_searxng
async def test_json_that_is_off_names_the_cure(world, engine):
    engine.has_json = False
    assert "Add json to search.formats" in (await start(world))["error"]


@only_brave
async def test_a_rate_limit_is_waited_out_and_a_spent_quota_is_a_failure(world, engine):
    engine.refusals = ["RATE_LIMITED"] * 2
    assert not (await start(world))["error"] and len(engine.requests) == 3
    engine.refusals = ["QUOTA_LIMITED"] * 2
    assert "quota is spent" in (await world.run())["error"] and len(engine.requests) == 4


@only_brave
@pytest.mark.parametrize(("key", "words"), [("", "not set"), ("wrong-key", "Check BRAVE_API_KEY")])
async def test_a_bad_key_is_named(world, engine, key, words):
    world.home.dotenv.write_text(f"BRAVE_API_KEY={key}")
    await world.configure()
    assert words in (await start(world))["error"]


async def test_what_cannot_work_is_refused(world, engine):
    for fields, words in (
        ({"monitor_search": "word " * 51}, "at most 400 characters"),
        ({"monitor_search": "a", "monitor_css": "li"}, "cannot use --monitor-css"),
        ({"monitor_search": "a", "when": "'x' in snipet"}, "Did you mean 'snippet'"),
        ({"monitor_search_age": "day"}, "needs --monitor-search"),
    ):
        with pytest.raises(Refused, match=words):
            await world.create(**fields)


async def test_with_no_service_the_refusal_says_how_to_set_one_up(world):
    with pytest.raises(Refused, match=r"Under \[search\]"):
        await world.create(monitor_search="bridge")
    with pytest.raises(Refused, match=r"Under \[search\]"):
        await world.post("watch", wish=WISH)


@only_searxng
async def test_a_variable_sets_the_service(world, engine):
    world.environ["WAKEGATE_SEARCH"], world.config["search"] = f"{engine.url}/search", {}
    await world.restart()
    assert not (await start(world))["error"] and engine.requests


@only_searxng
async def test_a_wish_with_no_address_is_searched_for_read_and_judged(world, engine):
    pages = {"/talks": "Talks go on.", "/open": "The bridge is open again."}
    with (
        ModelServer(judging("open again")) as model,
        LoopbackServer(lambda request: Response(200, pages[request.path])) as site,
    ):
        await world.configure(model_config(model), web={"allow_private": True})
        found = await world.post("watch", wish=WISH)
        assert engine.asked["q"] == "the Mill Lane bridge reopens" and not model.requests
        assert WISH in found["coverage"]["judged"] and "--monitor-follow" in found["flags"]
        assert found["fields"]["name"] == "mill-lane-bridge-reopens"
        await world.post("create", **found["fields"] | {"name": "job"})
        await world.run()
        engine.results.append((f"{site.url}/talks", "Bridge", ""))
        assert status(await world.run()) == ("silent", "screened_out")
        engine.results.append((f"{site.url}/open", "Bridge", ""))
        assert await told(world) == "Noted."


@only_searxng
async def test_with_no_model_a_wish_gets_every_new_result(world, engine):
    found = await world.post("watch", wish=WISH)
    assert not found["fields"].keys() & {"screen_if", "monitor_follow"}
    assert found["coverage"]["uncovered"] == WISH
