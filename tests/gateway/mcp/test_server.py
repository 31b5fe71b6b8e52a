import json
from contextlib import asynccontextmanager

import anyio
import pytest
from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters

from gateway.mcp.tool import EXTRAS


class ToolFailed(Exception):
    pass


@asynccontextmanager
async def chat_agent(wakegate, **env):
    server = StdioServerParameters(
        command=wakegate.program[0], args=["mcp"], env=wakegate.env | env
    )
    async with Client(server, read_timeout_seconds=60) as client:

        async def cronjob(action, **arguments):
            result = await client.call_tool("cronjob", {"action": action, **arguments})
            if result.is_error:
                raise ToolFailed(result.content[0].text)
            return json.loads(result.content[0].text)

        yield client, cronjob


@pytest.mark.parametrize("is_up", [True, False], ids=["gateway up", "gateway down"])
async def test_the_official_client_manages_a_job(wakegate, is_up):
    fields = {"script": wakegate.script("disk.sh", "echo full"), "no_agent": True}
    if is_up:
        wakegate.start()
    async with chat_agent(wakegate) as (client, cronjob):
        (tool,) = (await client.list_tools()).tools
        assert tool.name == "cronjob" and "disk.sh" in tool.description
        assert {"monitor_url", "tools"} & tool.input_schema["properties"].keys() == {"monitor_url"}

        assert (await cronjob("test", **fields))["message"] == "full"
        created = await cronjob("create", name="disk", schedule="1h", **fields)
        assert ("not running" in str(created)) != is_up
        job_id = created["job"]["id"]
        assert (await cronjob("test", job_id=job_id))["outcome"] == "ok"
        assert (await cronjob("pause", job_id="DISK", reason="why"))["job"]["state"] == "paused"
        with pytest.raises(ToolFailed) as refusal:
            await cronjob("run", job_id=job_id)
        assert str(refusal.value) == "Job is paused/disabled; resume it before running."
        await cronjob("resume", job_id=job_id)
        assert (await cronjob("run", job_id=job_id))["run"]["message"] == "full"
        assert [run["outcome"] for run in (await cronjob("runs"))["runs"]] == ["ok"]
        await cronjob("update", job_id=job_id, schedule="2h")
        assert (await cronjob("list"))["jobs"][0]["schedule"] == "every 2h"
        await cronjob("remove", job_id=job_id)
        assert (await cronjob("list"))["total"] == 0


async def test_a_slow_call_holds_up_no_other(wakegate):
    script = wakegate.script("wait.sh", "touch began; until [ -e go ]; do sleep 0.02; done")
    wakegate.start()
    async with chat_agent(wakegate) as (_, cronjob), anyio.create_task_group() as tasks:
        tasks.start_soon(lambda: cronjob("test", script=script, no_agent=True))
        while not (wakegate.home.scripts / "began").exists():
            await anyio.sleep(0.02)
        assert (await cronjob("list"))["jobs"] == []
        (wakegate.home.scripts / "go").touch()


async def test_it_refuses_inside_a_run(wakegate):
    async with chat_agent(wakegate, WAKEGATE_RUN_ID="abc") as (_, cronjob):
        with pytest.raises(ToolFailed, match="A run cannot manage jobs"):
            await cronjob("create", schedule="1h", message="Again")
    assert not wakegate.home.database.exists()


async def test_the_schema_allows_the_blank_that_clears_any_option(wakegate):
    async with chat_agent(wakegate) as (client, _):
        (tool,) = (await client.list_tools()).tools
    schema = Draft202012Validator(tool.input_schema)
    options = tool.input_schema["properties"].keys() - {"action", *EXTRAS}
    assert {"settle", "monitor_ignore", "no_agent", "first_run"} <= options
    schema.validate({"action": "update", "job_id": "x"} | dict.fromkeys(options, ""))
    assert not schema.is_valid({"action": "update", "settle": "soon"})
