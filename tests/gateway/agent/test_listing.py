"""Models checked against their providers' lists. The rig's day is 2027-01-15."""

import pytest

from tests.support.http import LoopbackServer, Response


async def remarks(rig, **options):
    return [(r.level, r.text) for r in await rig.agent.check_models([rig.spec(**options)] * 2)]


@pytest.mark.parametrize(
    ("listed", "level", "words"),
    [
        ("smell", "problem", "Did you mean 'smell'?"),
        ({"id": "small", "shutdown_date": "2026-12-11"}, "problem", "was to shut down"),
        ({"id": "small", "shutdown_date": "2027-02-01"}, "problem", "on 2027-02-01"),
        ({"id": "small", "expiration_date": "2027-09-01"}, "note", "on 2027-09-01"),
        ({"id": "small", "retires_at": "2027-09-01T00:00:00Z"}, "note", "on 2027-09-01"),
        ({"id": "small", "lifecycle": "retired"}, "problem", "has retired"),
        ({"id": "small", "lifecycle": "deprecated"}, "note", "has deprecated"),
    ],
)
async def test_a_model_that_is_gone_or_going(rig, model, api, listed, level, words):
    model.models = [listed]
    [(found, text)] = await remarks(rig)
    assert found == level and words in text and not model.requests


@pytest.mark.parametrize(
    ("name", "models"),
    [
        ("small", [{"id": "small", "shutdown_date": None}]),
        ("small", [{"id": "small", "shutdown_date": "soon"}]),
        ("small", ["models/small"]),
        ("acme/small:nitro", ["acme/small"]),
        ("small", [{"id": "weights.gguf", "owned_by": "llamacpp"}]),
        ("small", None),
    ],
)
async def test_a_good_model_or_a_server_with_no_list_earns_no_remark(rig, model, name, models):
    model.models = models
    assert await remarks(rig, model=name) == [] and len(model.lookups) == 1


async def test_an_alias_is_looked_up_by_itself(rig):
    dated = {"id": "small-20251001", "lifecycle": "active"}
    pages = {"/v1/models": {"data": [dated]}, "/v1/models/small": dated}
    with LoopbackServer(lambda request: Response(200, pages[request.path])) as server:
        rig.main |= {"api": "anthropic", "base_url": server.url}
        assert await remarks(rig) == []


async def test_ollama_has_a_default_tag_and_its_own_cure(rig, model):
    rig.main["api"], model.models = "ollama", ["small:latest"]
    assert await remarks(rig) == []
    assert "ollama pull large" in (await remarks(rig, model="large"))[0][1]


async def test_fallbacks_and_keys_are_checked(rig, model, api):
    model.models, model.key, rig.dotenv = ["small"], "sk-right-0123", {"A": "sk-right-0123"}
    rig.providers["backup"] = rig.main | {"api_key_env": "B"}
    rig.main |= {"api_key_env": "A", "fallback": ("backup", "relay")}
    assert await remarks(rig) == []
    rig.dotenv["B"] = "sk-wrong-0123"
    [(level, text)] = await remarks(rig)
    assert level == "problem" and "'backup' refuses its key" in text


async def test_a_provider_that_is_down_is_a_note(rig, model):
    model.stop()
    [(level, text)] = await remarks(rig)
    assert level == "note" and "could not be checked" in text


async def test_the_doctor_checks_the_default_model_and_each_pin(world, model):
    model.models = ["other"]
    table = {"base_url": model.base_url, "model": "small"}
    await world.configure(cron={"provider": "main"}, providers={"main": table})
    await world.create(script=world.source("news"), model="pinned")
    said = [problem["message"] for problem in (await world.get("doctor"))["problems"]]
    assert [("'small'" in text, "'pinned'" in text) for text in said] == [(1, 0), (0, 1)]
