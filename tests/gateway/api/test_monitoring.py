"""/healthz, /metrics and /openapi.json."""

import re

import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cron.definition.spec import JobSpec
from gateway.service.operation import OPERATIONS
from tests.support.http import Response


async def scrape(api):
    families = text_string_to_metric_families((await api.owner.get("/metrics")).text)
    return {
        " ".join([sample.name.removeprefix("wakegate_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


async def test_healthz_is_open_and_fails_when_the_ticker_stalls(api, world):
    response = await api.visitor.get("/healthz")
    assert (response.status_code, response.json()) == (200, {"healthy": True})
    world.clock.advance(16)
    response = await api.visitor.get("/healthz")
    assert (response.status_code, response.json()) == (503, {"healthy": False})
    figures = await scrape(api)
    assert (figures["healthy"], figures["heartbeat_age_seconds"]) == (0, 16)


async def test_metrics_count_runs_lateness_spending_and_mail(api, world, model, hook):
    assert (await scrape(api))["runs_total failed"] == 0
    hook.accept = lambda request: Response(503)
    await world.create(monitor_script=world.source("same"), deliver="hook")
    await world.tick(302)
    await world.tick(298)
    await world.run()
    expected = {
        "runs_total ok": 1,
        "runs_total no_change": 2,
        "gated_ticks_total": 2,
        "tokens_total input": 100,
        "tokens_total output": 10,
        "cost_usd_total": pytest.approx(0.00012),
        "outbox_depth pending": 1,
        "jobs scheduled": 1,
        "lateness_seconds_count schedule": 2,
        "lateness_seconds_sum schedule": 2,
        "lateness_seconds_bucket 1.0 schedule": 1,
        "lateness_seconds_bucket 2.5 schedule": 2,
    }
    figures = await scrape(api)
    assert {name: figures[name] for name in expected} == expected
    await world.post("delete", job_id="job")
    assert (await scrape(api))["runs_total ok"] == 1


async def test_openapi_describes_every_route_and_job_field(api):
    response = await api.owner.get("/openapi.json")
    paths, schemas = response.json()["paths"], response.json()["components"]["schemas"]
    entries = {(how.upper(), path): entry for path in paths for how, entry in paths[path].items()}
    assert entries.keys() > OPERATIONS.keys()
    assert all(entry["summary"] for entry in entries.values())
    assert len({entry["operationId"] for entry in entries.values()}) == len(entries)
    assert set(re.findall(r'"#/components/schemas/(\w+)"', response.text)) <= schemas.keys()
    create = entries["POST", "/api/crons/create"]["requestBody"]["content"]["application/json"]
    assert create["schema"]["properties"].keys() > set(JobSpec.__struct_fields__)
    assert "string" in create["schema"]["properties"]["timeout"]["type"]
    history = entries["GET", "/api/crons/history"]["parameters"]
    assert [each["name"] for each in history if each["required"]] == ["job_id"]
    for (method, path), entry in entries.items():
        if entry.get("security") == [] and "{" not in path:
            answer = await api.visitor.request(method, path, json={"token": api.token})
            assert answer.status_code == 200, path


async def test_openapi_describes_what_replies_hold(api, world):
    await world.create(prompt="", message="Hello", cooldown="1h")
    await world.run()
    described = (await api.owner.get("/openapi.json")).json()
    for path in ("/api/crons", "/api/crons/show", "/api/crons/detail", "/api/gateway/status"):
        content = described["paths"][path]["get"]["responses"]["200"]["content"]
        schema = content["application/json"]["schema"] | {"components": described["components"]}
        reply = (await api.owner.get(path, params={"job_id": "job"})).json()
        jsonschema.validate(reply, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(dict.fromkeys(reply, "text"), schema)


async def test_openapi_leads_clients_to_the_public_address(api, world):
    await world.configure(gateway={"public_url": "https://example.org/wakegate/"})
    described = (await api.owner.get("/wakegate/openapi.json")).json()
    assert described["servers"] == [{"url": "https://example.org/wakegate"}]
