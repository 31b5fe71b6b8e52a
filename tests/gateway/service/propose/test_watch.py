import json

import pytest

from tests.support.http import LoopbackServer, Response
from tests.support.model import failure
from tests.support.pdf import pdf
from tests.support.world import Refused, status

WISH = "Tell me about big ones"


def outages(*sizes):
    rows = [{"ref": f"O-{n}", "area": f"Area {n}", "customers": s} for n, s in enumerate(sizes)]
    return {"meta": {"page": 1}, "data": {"outages": rows}}


def answer(**fields):
    blank = {"list": 1, "when": "", "clear_when": "", "on": [], "watch": [], "max_reports": 0}
    return json.dumps(blank | fields)


@pytest.fixture
def site():
    with LoopbackServer(lambda request: server.page) as server:
        server.page = Response(200, outages(10, 2000, 30))
        yield server


async def created(world, site, **given):
    found = await world.post("watch", url=site.url, name="job", create=True, **given)
    await world.tick()
    return found


async def test_with_no_model_it_picks_the_list_the_key_and_a_plain_limit(world, site):
    found = await created(world, site, wish="Tell me once when one reaches 1,000 customers")
    assert found["chosen_by"] == "rules" and found["flags"] == [
        *("--monitor-json", "data.outages", "--monitor-items"),
        *("--monitor-on", "added", "--when", "customers >= 1000", "--once"),
    ]
    assert [row["matches"] for row in found["preview"]["rows"]] == [True, False, False]
    assert "Area 1" in found["message"] and "Area 1" in (await world.last())["message"]
    site.page.body = outages(11, 2100, 31)
    assert status(await world.next(900)) == "no_change"
    site.page.body = outages(1500, 2100, 31)
    assert "Area 0" in (await world.next(900))["message"]


async def test_a_change_before_the_first_slot_is_news(world, site):
    await created(world, site)
    site.page.body = outages(10, 2000, 30, 5)
    assert "New: Area 3" in (await world.next(900))["message"]


async def test_it_saves_nothing_unasked_and_a_sample_is_fetched_once(world, site):
    first = await world.post("watch", url=site.url)
    again = {"url": site.url, "sample_id": first["sample_id"], "when": "customers < 20"}
    assert (await world.post("watch", **again))["preview"]["matching"] == 1
    assert len(site.requests) == 1 and not (await world.get("/api/crons"))["jobs"]
    await world.post("watch", url=f"{site.url}/other", sample_id=first["sample_id"])
    assert len(site.requests) == 2
    names = [(await world.post("watch", url=site.url, create=True))["job"]["name"] for _ in "ab"]
    assert names == ["127.0.0.1", "127.0.0.1-2"]


async def test_one_call_sets_the_flags_and_is_on_the_receipt(world, model, site):
    model.queue(answer(on=["added"]))
    found = await world.post("watch", url=site.url, wish=WISH)
    assert found["chosen_by"] == "model" and found["fields"]["monitor_on"] == ["added"]
    assert len(model.requests) == 1 and "customers (number, in 3 of 3" in model.prompts[0]
    assert found["cost"]["setup_usd"] == pytest.approx(120e-6)
    costs = await world.get("costs")
    assert [job["name"] for job in costs["jobs"]] == ["(new watches)"]
    [role] = costs["total"]["roles"]
    assert (role["role"], role["model_calls"], costs["total"]["wakes"]) == ("setup", 1, 0)
    assert costs["total"]["cost_usd"] == pytest.approx(120e-6)
    assert (await world.get("month"))["budget"]["daily_usd"]["used"] == pytest.approx(120e-6)


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (answer(when="size > 500"), "The fields are: ref, area, customers"),
        (answer(when="customers >"), "is not an expression"),
        (answer(list=9), "list must be"),
        ("Sure!", "not JSON"),
    ],
)
async def test_a_bad_answer_is_repaired_once_and_then_given_up(world, model, site, bad, told):
    model.queue(bad, answer(on=["added"]), bad, bad)
    assert (await world.post("watch", url=site.url, wish=WISH))["chosen_by"] == "model"
    assert told in model.prompts[1]
    found = await world.post("watch", url=site.url, wish=WISH)
    assert found["chosen_by"] == "rules" and "when" not in found["fields"]
    assert len(model.requests) == 4 and "chosen without it" in found["warnings"][0]


async def test_a_failed_call_or_a_spent_budget_leaves_the_rules(world, model, site):
    model.queue(failure(401))
    assert (await world.post("watch", url=site.url, wish=WISH))["chosen_by"] == "rules"
    await world.configure(budget={"daily_calls": 1})
    found = await world.post("watch", url=site.url, wish=WISH)
    assert "budget is used up" in found["warnings"][0] and len(model.requests) == 1
    assert (await world.get("costs"))["total"]["cost_usd"] == 0


async def test_a_steered_answer_can_set_only_filters(world, model, site):
    powers = {"tools": ["shell"], "monitor_url": f"{site.url}/else", "deliver": "x", "script": "x"}
    model.queue(answer(max_reports=1, **powers), *(answer(max_reports=n) for n in (0, 1, 1)))
    fields = (await world.post("watch", url=site.url, wish=WISH))["fields"]
    assert fields["monitor_url"] == site.url and "tools" not in model.requests[0].json
    assert not fields.keys() & {"tools", "deliver", "script", "max_reports"}
    assert "Area" not in model.prompts[1]
    stopping = await world.post("watch", url=site.url, wish="Tell me of one, then stop")
    assert stopping["fields"]["max_reports"] == 1


async def test_the_model_sees_what_matched_and_its_correction_stands(world, model, site):
    model.queue(answer(when="customers > 5", on=["added"]), answer(when="customers > 500"))
    fields = (await world.post("watch", url=site.url, wish="Each new outage"))["fields"]
    assert "3 pass the condition now" in model.prompts[1] and "Passes: Area 1" in model.prompts[1]
    assert fields["when"] == "customers > 500" and "monitor_on" not in fields
    model.queue(answer(when="customers > 5"), "Looks good!")
    assert (await world.post("watch", url=site.url, wish=WISH))["fields"]["when"] == "customers > 5"


async def test_the_model_can_name_the_key_and_is_told_how_numbers_are_read(world, model, site):
    site.page = Response(200, "plz;diesel\n10115;1,659\n80331;1,7\n", {"Content-Type": "text/csv"})
    model.queue(*[answer(when="diesel < old.diesel", key=["plz"])] * 2)
    found = await created(world, site, wish="Sag Bescheid, wenn Diesel billiger wird")
    assert found["chosen_by"] == "model" and "a decimal comma" in model.prompts[0]
    site.page.body = "plz;diesel\n10115;1,759\n80331;1,7\n"
    assert status(await world.next(900)) == "no_change"
    site.page.body = "plz;diesel\n10115;1,759\n80331;1,65\n"
    await world.next(900)
    assert "1,7 → 1,65" in model.prompts[-1]


async def test_it_says_what_is_free_what_is_judged_and_what_cannot_be_done(world, model, site):
    model.queue(answer(on=["added"], cannot="the weather", **{"if": "It is near a hospital"}))
    found = await world.post("watch", url=site.url, wish=WISH)
    assert [*found["coverage"].values()] == [
        "an item that is new",
        "It is near a hospital",
        "the weather",
    ]
    assert found["flags"][-2:] == ["--if", "It is near a hospital"]
    assert "This part of the wish cannot be done: the weather" in found["warnings"]
    found = await world.post("watch", url=site.url, wish="Nur die großen", ask_model=False)
    assert 'No condition was made of "Nur die großen"' in found["warnings"][0]


async def test_a_file_that_cannot_be_read_is_said_to_be_compared_by_its_bytes(world, site):
    site.page = Response(200, bytes(range(256)) * 8)
    found = await world.post("watch", url=site.url)
    assert found["flags"] == [] and "only its bytes" in found["source_warnings"][0]


async def test_given_flags_win_and_a_bad_one_costs_nothing(world, model, site):
    model.queue(answer(when="customers > 500", clear_when="customers < 9", on=["removed"]))
    fields = (await world.post("watch", url=site.url, wish=WISH, when="customers < 20"))["fields"]
    assert fields["when"] == "customers < 20" and not fields.keys() & {"clear_when", "monitor_on"}
    for bad, problem in (
        ({"when": "size > 1"}, "no item has"),
        ({"monitor_json": "nothing"}, "matches nothing"),
        ({"schedule": "sometimes"}, "sometimes"),
        ({"list": 9}, "only 2 lists"),
    ):
        with pytest.raises(Refused, match=problem):
            await world.post("watch", url=site.url, wish=WISH, **bad)
    assert len(model.requests) == 2


async def test_a_public_fetch_refuses_private_addresses_after_a_redirect_too(world, site):
    with pytest.raises(Refused, match="loopback, private"):
        await world.post("watch", url=site.url, public_only=True)
    assert not site.requests
    await world.configure(web={"allow": ["localhost"]})
    by_name = f"http://localhost:{site.port}"
    found = await world.post("watch", url=by_name, public_only=True, monitor_public=False)
    assert found["preview"]["count"] == 3 and found["fields"]["monitor_public"]
    site.page = Response(302, headers={"Location": f"{site.url}/inside"})
    with pytest.raises(Refused, match="loopback, private"):
        await world.post("watch", url=by_name, public_only=True)
    assert "/inside" not in [request.path for request in site.requests]
    with pytest.raises(Refused, match="--monitor-header"):
        await world.post("watch", url=by_name, public_only=True, monitor_header="A: b")


async def test_the_responses_own_clock_is_muted_though_the_wish_speaks_of_updates(world, site):
    rows = [{"id": 1, "state": "up", "updated": "2026-01-01"}]
    site.page.body = {"page": {"updated": "2026-01-01T10:00:00Z"}, "parts": rows, "alerts": []}
    found = await world.post("watch", url=site.url, wish="Any update")
    assert found["flags"][1:] == ["@", "--monitor-items", "--mute", "field:page.updated"]


async def test_what_is_excluded_stays_excluded(world, site):
    site.page = Response(200, "<html><p>Open today<aside>An advert</aside>")
    found = await world.post("watch", url=site.url, monitor_exclude="aside")
    assert found["preview"]["rows"][0]["fields"] == {"text": "Open today"}


EVERY_KIND = "--monitor-on added,changed,removed"
PRODUCT = {"@type": "Product", "name": "Kettle", "offers": {"price": "120", "priceCurrency": "USD"}}
RSS = "<rss version='2.0'><channel><item><title>One</title><guid>1</guid></item></channel></rss>"


@pytest.mark.parametrize(
    ("body", "flags"),
    [
        (RSS, f"--monitor-feed {EVERY_KIND}"),
        (
            '{"version": "https://jsonfeed.org/version/1", "items": [{"id": "1"}]}',
            f"--monitor-feed {EVERY_KIND}",
        ),
        (
            "name;price\nKettle;120\nPan;30\nPot;9\n",
            "--monitor-csv --when price < 100",
        ),
        (
            f'<html><script type="application/ld+json">{json.dumps(PRODUCT)}</script>{"Buy." * 40}',
            "--monitor-price --when price < 100",
        ),
        ('{"id": 1}\n{"id": 2}\n', "--monitor-items"),
        ('{"temperature": 20}', "--monitor-json @ --monitor-items"),
        pytest.param(pdf("Opening hours"), "--monitor-pdf", id="pdf"),
        ("<html><p>Tickets are not yet on sale.", "--monitor-text"),
    ],
)
async def test_the_content_decides_the_format(world, site, body, flags):
    site.page = Response(200, body)
    assert " ".join((await world.post("watch", url=site.url, wish="Under $100"))["flags"]) == flags


async def test_a_folder_is_its_files_and_a_log_its_new_lines(world, tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "app.log").write_text("10:00 INFO started\n")
    files = await world.post("watch", monitor_path=f"{folder}/")
    assert files["flags"] == [] and files["preview"]["count"] == 1
    log = await world.post("watch", monitor_path=f"{folder}/app.log", when="'ERROR' in text")
    assert log["flags"][0] == "--monitor-tail" and log["fields"]["name"] == "app.log"


async def test_a_page_offers_its_feed_and_a_login_form_is_named(world, site):
    link = '<link rel="alternate" type="application/rss+xml" href="/rss" title="News">'
    site.page = Response(200, f'<html>{link}<title>Sign in</title><input type="password">')
    found = await world.post("watch", url=site.url)
    assert found["feeds"] == [{"url": f"{site.url}/rss", "title": "News"}]
    assert "a login form" in found["warnings"][0]
    with pytest.raises(Refused, match=r"Its feed is .*/rss"):
        await world.post("watch", url=site.url, monitor_feed=True)


async def test_tune_backtests_and_its_call_is_the_jobs(world, model, site):
    await world.create(monitor_url=site.url)
    for size in range(5):
        site.page.body = outages(size, 20, 30)
        await world.tick(300)
    fetched, before = len(site.requests), await world.job()
    model.queue(*[answer(when="customers > 500")] * 4)
    found = await world.post("tune", job_id="job", wish=WISH)
    assert (found["backtest"]["wakes_before"], found["backtest"]["wakes_after"]) == (5, 0)
    assert "0 wakes instead of 5" in model.prompts[-1]
    assert await world.job() == before and len(site.requests) == fetched
    assert (await world.post("tune", job_id="job", wish=WISH, apply=True))["applied"]
    assert status(await world.next()) == "no_change"
    roles = (await world.get("costs", job_id="job"))["total"]["roles"]
    assert {role["role"]: role["model_calls"] for role in roles} == {"wake": 5, "setup": 4}
    assert not (await world.post("tune", job_id="job", ask_model=False))["fields"]


def test_the_command_creates_a_job_only_after_a_yes(wakegate, site):
    shown = wakegate.cli("watch", site.url, "Each new one", "--every", "5m").stdout
    assert "3 items, keyed by ref" in shown and "Area 2" in shown and "--yes saves it" in shown
    assert wakegate.json("cron", "list")["jobs"] == []
    job = wakegate.json("watch", site.url, "Each new one", "--every", "5m", "--yes")["job"]
    assert (job["schedule_display"], job["monitor_on"]) == ("every 5m", ["added"])
    assert len(wakegate.json("cron", "runs")["runs"]) == 1


@pytest.mark.parametrize("by_model", [False, True])
async def test_a_new_item_is_heard_of_though_it_has_a_known_ones_guessed_key(
    world, model, site, by_model
):
    def posts(*pairs, likes=1):
        return [{"author": author, "body": body, "likes": likes} for author, body in pairs]

    model.queue(answer(on=["added"]))
    site.page.body = posts(("wren", "Hello"), ("otter", "Welcome"))
    found = await created(world, site, wish="Tell me about each new post", ask_model=by_model)
    assert (found["preview"]["key"], len(model.requests)) == (["author"], by_model)
    site.page.body = posts(("wren", "Hello"), ("otter", "Welcome"), likes=2)
    assert status(await world.next(900)) == "no_change"
    site.page.body = posts(("otter", "Welcome"), ("wren", "Thank you"), likes=2)
    await world.next(900)
    assert "Thank you" in model.prompts[-1]


async def test_a_wish_for_updates_hears_of_an_edited_entry(world, site):
    def feed(state):
        entry = f"<item><guid>1</guid><title>Down</title><description>{state}</description></item>"
        return f'<rss version="2.0"><channel>{entry}</channel></rss>'

    site.page.body = feed("Investigating")
    await created(world, site, wish="Tell me when an incident gets an update")
    site.page.body = feed("Resolved")
    assert "Investigating → Resolved" in (await world.next(900))["message"]


async def test_a_wish_for_every_change_leaves_nothing_unread(world, site):
    found = await world.post("watch", url=site.url, wish="Say when it changes.", ask_model=False)
    assert not (found["source_warnings"] or found["coverage"]["uncovered"])
