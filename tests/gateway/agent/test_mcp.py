"""MCP tools, against a real server over stdio and HTTP."""

import json
import os
import socket
import sys
import threading
import time

import anyio
import pytest
import uvicorn
from starlette.responses import Response

from cron.records.conversation import AgentError, OverBudget
from cron.support.units import Duration
from gateway.agent.tools.mcp import api_name
from gateway.config.providers import McpSettings
from tests.support import mcp_server
from tests.support.model import HANG, Say, call

TOKEN = "mcp-token-0123456789"
DESCRIBE = api_name("calc", "process.describe")


def stdio(**settings):
    # -P keeps tests/support/http.py from shadowing the standard library's http.
    return McpSettings(command=sys.executable, args=("-P", mcp_server.__file__), **settings)


def assert_ended(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.fixture(scope="module")
def url():
    app = mcp_server.server.streamable_http_app()

    async def guarded(scope, receive, send):
        has_token = (b"authorization", f"Bearer {TOKEN}".encode()) in scope.get("headers", ())
        serve = app if has_token or scope["type"] == "lifespan" else Response(status_code=401)
        await serve(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.01)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        thread.join(10)


async def test_a_stdio_server_gets_only_named_secrets_and_ends_with_the_wake(
    rig, model, monkeypatch
):
    monkeypatch.setenv("OTHER_KEY", "not-for-the-server")
    rig.dotenv["MY_TOKEN"] = TOKEN
    rig.mcp["calc"] = stdio(env={"TOKEN": "${MY_TOKEN}"})
    model.queue(Say(calls=[("calc__add", {"a": 2, "b": 3}), (DESCRIBE, {}), ("calc__fail", {})]))
    await rig.answer(tools=("mcp:calc",))
    total, described, failed = model.tool_results
    process = json.loads(described)
    assert total == "5" and "on fire" in failed and rig.meter.calls[2].is_error
    assert process["env"]["TOKEN"].startswith("[redacted:")
    assert not {"OTHER_KEY", "MY_TOKEN"} & process["env"].keys()
    assert rig.meter.events[:4] == ["reserve", "settle", "side effect", "tool"]
    assert_ended(process["pid"])


async def test_a_cancel_ends_the_server(rig, model):
    rig.mcp["calc"] = stdio()
    model.queue(call(DESCRIBE), HANG)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(lambda: rig.answer(tools=("mcp:calc",)))
        while len(model.requests) < 2:
            await anyio.sleep(0.01)
        tasks.cancel_scope.cancel()
    assert_ended(json.loads(model.tool_results[0])["pid"])


async def test_a_crash_goes_back_to_the_model(rig, model):
    rig.mcp["calc"] = stdio()
    model.queue(call("calc__crash"), call("calc__add", a=1, b=1))
    assert (await rig.answer(tools=("mcp:calc",))).text == "Noted."
    assert ["The server failed" in result for result in model.tool_results] == [True, True]


async def test_an_http_server_with_a_token_and_chosen_tools(rig, model, api, use, url):
    rig.dotenv["MY_TOKEN"] = TOKEN
    rig.mcp["calc"] = McpSettings(url=url, token_env="MY_TOKEN", tools=("add",))
    assert (await use("mcp:calc", "calc__add", a=20, b=22)).result == "42"
    assert len(model.requests[0].json["tools"]) == 1


async def test_a_slow_tool_times_out(rig, use, url):
    rig.dotenv["MY_TOKEN"] = TOKEN
    rig.mcp["calc"] = McpSettings(url=url, token_env="MY_TOKEN", timeout=Duration(2))
    assert "No answer within 2s" in (await use("mcp:calc", "calc__hang")).result


async def test_the_budgets_error_passes_through_open_servers(rig, url):
    rig.dotenv["MY_TOKEN"], rig.meter.allowed_calls = TOKEN, 0
    rig.mcp["a"] = rig.mcp["b"] = McpSettings(url=url, token_env="MY_TOKEN")
    with pytest.raises(OverBudget):
        await rig.answer(tools=("mcp:a", "mcp:b"))


async def test_a_server_that_cannot_be_used_fails_before_any_model_call(rig, model, url):
    rig.dotenv["MY_TOKEN"] = TOKEN
    for settings, cause in [
        (McpSettings(command="/no/such/program"), "No such file"),
        (McpSettings(command=("sh", "-c", "echo bad flag >&2")), "bad flag"),
        (McpSettings(command=("sh", "-c", "cat >/dev/null"), timeout=Duration(0.2)), "not start"),
        (McpSettings(url=url), "HTTP 401"),
        (McpSettings(url=url, token_env="UNSET"), "UNSET"),
        (McpSettings(url=url, token_env="MY_TOKEN", tools=("ad",)), "Did you mean 'add'"),
    ]:
        rig.mcp["calc"] = settings
        with pytest.raises(AgentError, match=cause):
            await rig.answer(tools=("mcp:calc",))
    assert not model.requests


def test_names_fit_the_model_apis_and_stay_apart():
    names = {api_name("s", tool) for tool in ("a.b", "a/b", "a_b", "x" * 99, "x" * 100)}
    assert len(names) == 5 and max(map(len, names)) == 64
