"""A read-only link, against every route that the gateway has."""

import json
import re

import pytest
from starlette.routing import Route

from gateway.api import signin
from gateway.api.app import build_routes
from gateway.api.events import EventStream
from gateway.api.metrics import Metrics
from gateway.api.token import read_token
from gateway.panel.routes import read_only_paths
from tests.support.api import Events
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
