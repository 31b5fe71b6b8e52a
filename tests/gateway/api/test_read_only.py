"""A read-only link, against every route that the gateway has."""

import json
import re

import pytest
from starlette.routing import Route

from cron.definition.spec import JobSpec
from cron.records.job import Job
from cron.schedule import Manual
from gateway.api import signin
from gateway.api.app import build_routes
from gateway.api.events import EventStream
from gateway.api.metrics import Metrics
from gateway.api.token import read_token
from gateway.panel.routes import read_only_paths
from tests.support.api import Events
from tests.support.http import LoopbackServer, Response
from tests.support.model import call

EVENTS = "/api/sessions/events"
# They answer anyone, or check a key of their own.
KEYED = ("/healthz", "/hooks/", "/ping/", "/feed.atom")
PRIVATE = re.compile("private|777|hook", re.I)


@pytest.fixture
async def token(api, world):
    token = read_token(world.home.read_only_token)
    await api.visitor.get("/signin", params={"token": token})
    return token


@pytest.fixture
def routes(world):
    service = world.service
    return build_routes(service, EventStream(service.stopping, bool), Metrics(service))


async def test_it_is_refused_on_every_route_that_is_not_declared(api, token, routes):
    declared = read_only_paths(routes)
    assert {path for path in declared if not path.startswith("/api/shared/")} == {"/", EVENTS}
    guarded = [r for r in routes if isinstance(r, Route) and not r.path.startswith(KEYED)]
    assert len(guarded) > 80
    for headers in ({}, {"Authorization": f"Bearer {token}", "Cookie": ""}):
        for route in guarded:
            for method in ("POST", "PUT") if route.path in declared else route.methods:
                response = await api.visitor.request(method, route.path, headers=headers)
                assert response.status_code == 403, (method, route.path)
    assert (await api.visitor.get(f"/feed.atom?token={token}")).status_code == 401


async def test_no_declared_route_shows_a_secret_a_command_or_a_setting(
    api, world, model, token, routes
):
    def stock(price):
        world.source(json.dumps([{"id": 1, "name": "Kettle", "price": price}]), "private")

    async with api.visitor.stream("GET", EVENTS) as stream:
        await world.create(
            monitor_script=world.source("", "private"),
            monitor_json="@",
            monitor_items=True,
            when="price < 777",
            prompt="A private prompt.",
            env=["KEY=private-value"],
            mute=["field:private"],
        )
        seen = {EVENTS: json.dumps(await Events(stream).next("job_created"))}
    for price in (900, 500):
        stock(price)
        await world.run()
    await world.create("broken", script=world.script("private.sh", "echo private >&2; exit 1"))
    await world.create("asks", tools="shell", approve="shell", workdir=str(world.home.scripts))
    model.queue(call("shell", command="echo private"))
    for job in ("asks", "broken"):
        await world.run(job)
    assert len(PRIVATE.findall((await api.owner.get("/api/panel/news")).text)) >= 2

    job = (await world.get("show", job_id="job"))["job"]
    about = {"job_id": job["id"], "item": 1, "field": "price"}
    for path in read_only_paths(routes) - {EVENTS}:
        asked = {"show": "alerts"} if path.endswith("news") else about
        response = await api.visitor.get(path, params=asked)
        assert response.status_code == 200, path
        seen[path] = response.text
    for path, text in seen.items():
        # Ids and times are long runs of digits, in which any three may turn up.
        assert not PRIVATE.search(re.sub(r"[\w.:+-]*\d[\da-f.:+-]{7,}", "", text)), path
    assert "Kettle" in seen["/api/shared/items"] and "Noted." in seen["/api/shared/news"]


@pytest.mark.parametrize("name", ["", "A private prompt, which is longer than …"])
@pytest.mark.parametrize("option", ["prompt", "message"])
async def test_no_name_shows_the_start_of_a_setting(api, world, model, token, name, option):
    """The second name is the one that an earlier release gave."""
    words = "A private prompt, which is longer than any name"
    job = await world.create(name, **{"prompt": ""} | {option: words})
    assert job["name"] == (name or "job")
    if option == "prompt":  # A message is its own report.
        await world.run(job["id"])
    for path in ("jobs", "job", "news"):
        text = (await api.visitor.get(f"/api/shared/{path}", params={"job_id": job["id"]})).text
        assert "private" not in text
        assert job["id"] in text or (path, option) == ("news", "message")
    for path in ("jobs", "news"):
        found = await api.visitor.get(f"/api/shared/{path}", params={"q": "private"})
        assert job["id"] not in found.text


async def shown_to_a_reader(api, job_id):
    asked = [(path, {"job_id": job_id}) for path in ("jobs", "job", "news", "items")]
    asked += [("news", {}), ("items/history", {"job_id": job_id})]
    asked += [("items/series", {"job_id": job_id, "item": 99, "field": "price"})]
    asked += [(path, {"job_id": "A privat promt, which is longer"}) for path in ("job", "items")]
    replies = [await api.visitor.get(f"/api/shared/{path}", params=given) for path, given in asked]
    return "\n".join(reply.text for reply in replies)


@pytest.mark.parametrize("edit", [{"tags": ["a"]}, {"prompt": "Other."}, {"name": "kettles"}])
async def test_such_a_name_is_in_no_report_or_error_whatever_is_edited(api, world, token, edit):
    words = "A private prompt, which is longer"
    job_id = (await world.create(words, prompt=f"{words}.", message="{name} has news"))["id"]
    await world.create("digest", collect_from=[job_id])
    await world.run(job_id)
    assert "private" in (await world.run("digest"))["message"]
    await world.edit(job_id, **edit)
    await world.post("duplicate", job_id=job_id)
    shown = await shown_to_a_reader(api, job_id)
    assert "private" not in shown and f"job {job_id} has news" in shown
    assert ("kettles" in shown) == ("name" in edit)
    found = await api.visitor.get("/api/shared/news", params={"q": "private"})
    assert found.json()["messages"] == []


@pytest.mark.parametrize(
    ("name", "fields", "is_shown"),
    [
        ("acme-layoffs-2", {"monitor_search": "the Acme layoffs"}, False),
        (
            "監視するページの価格が下がったら",
            {"prompt": "監視するページの価格が下がったら教えて"},
            False,
        ),
        ("An earlier prompt, which was cut to fit…", {"prompt": "Other."}, False),
        ("kettle", {"prompt": "Kettle prices, please."}, True),
        ("kettle prices", {"prompt": "Tell me of kettle prices."}, True),
    ],
)
def test_only_a_name_that_was_cut_from_the_jobs_words_is_private(name, fields, is_shown):
    job = Job("1", JobSpec(name=name, **fields), Manual(), 0)
    assert job.private_name == ("" if is_shown else name)


async def test_no_link_shows_a_token_of_the_watched_url(api, world, token):
    key, rows = "Zk3vQ9xLm2Rt7YbN4cWd", []
    with LoopbackServer(lambda request: Response(200, rows)) as site:
        job = await world.create(
            monitor_url=f"{site.url}/{key}/all", monitor_json="@", monitor_items=True
        )
        for number in (1, 2):
            rows.append({"id": number, "name": "Rye", "url": f"{site.url}/{key}/rye/{number}"})
            run = await world.run()
    assert f"{key}/rye/2" in run["message"]
    shown = await shown_to_a_reader(api, job["id"])
    assert key not in shown and "/rye/2" in shown
    for words, total in (("rye", 2), (key[:5], 0)):
        found = await api.visitor.get("/api/shared/items", params={"job_id": "job", "q": words})
        assert found.json()["total"] == total


async def test_revoking_it_ends_its_sessions_and_its_stream_but_not_the_owners(api, world, token):
    async with api.visitor.stream("GET", EVENTS) as stream:
        world.home.read_only_token.unlink()
        await world.create()
        assert await Events(stream).frame() == []
    for headers in ({}, {"Authorization": "Bearer"}, {"Authorization": f"Bearer {token}"}):
        assert (await api.visitor.get("/api/shared/jobs", headers=headers)).status_code == 401
    assert (await api.visitor.get("/signin?token=")).status_code == 401
    assert not world.home.read_only_token.exists() and await api.get()


async def test_readers_cannot_push_the_owners_session_out(api, world, token, monkeypatch):
    monkeypatch.setattr(signin, "MAX_SESSIONS", 2)
    await api.visitor.get("/signin", params={"token": api.token})
    for _ in range(3):
        await api.owner.get("/signin", params={"token": token}, headers={"Cookie": ""})
    assert (await api.visitor.get("/api/crons")).status_code == 200
    assert len(list(world.home.sessions.iterdir())) == 3
