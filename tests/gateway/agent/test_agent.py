"""Choosing providers, falling back, checking a job, and its briefing."""

import subprocess
import sys

import pytest

from cron.records.conversation import AgentError, Identity, Reply, Section
from cron.support.errors import Refusal
from cron.support.units import Duration
from gateway.config.providers import McpSettings, Price
from tests.support.agent import PROMPT
from tests.support.model import call, failure


@pytest.fixture
def backup(rig):
    rig.providers["backup"] = rig.main | {"api": "anthropic", "model": "other"}
    rig.main["fallback"] = ("backup",)


def write_skill(rig, content):
    (rig.home / "skills/triage").mkdir(parents=True, exist_ok=True)
    (rig.home / "skills/triage/SKILL.md").write_bytes(content)


def test_identify(rig):
    def identify(**pins):
        return rig.agent.identify(rig.spec(**pins))

    assert identify() == Identity("main", "small")
    assert identify(provider="OpenAI", model="x") == Identity("openai", "x")
    assert identify(provider="relay", model="x") == Identity("relay")
    assert identify(provider="gone") == Identity("gone")


async def test_a_fallback_answers_with_its_own_model(rig, model, backup):
    model.queue(failure(401))
    assert await rig.answer(model="pinned") == Reply("Noted.")
    asked = [who for who, _ in rig.meter.reserved]
    assert asked == [Identity("main", "pinned"), Identity("backup", "other")]
    assert "'backup' answered" in rig.meter.warnings[0] and "401" in rig.meter.warnings[0]


@pytest.mark.parametrize(("second", "permanent"), [(500, False), (402, True)])
async def test_a_chain_is_permanent_only_if_every_failure_is(rig, model, backup, second, permanent):
    model.queue(failure(401))
    model.answer = failure(second)
    with pytest.raises(AgentError, match=f"(?s)'main'.*401.*'backup'.*{second}") as caught:
        await rig.answer()
    assert caught.value.permanent is permanent


async def test_after_a_side_effect_only_relay_may_follow(rig, model, backup):
    rig.main["fallback"] = ("backup", "relay")
    model.queue(call("shell", command="true"), failure(401))
    assert (await rig.answer(tools=("shell",))).relayed
    assert len(model.requests) == 2


async def test_a_job_with_no_gate_has_nothing_to_relay(rig, model):
    model.answer, rig.main["fallback"] = failure(401), ("relay",)
    with pytest.raises(AgentError, match="401"):
        await rig.answer(script=None)


async def test_a_command_reads_the_prompt_and_prints_the_reply(rig):
    rig.dotenv |= {"ITS_KEY": "named-secret", "OTHER": "other-secret"}
    script = 'cat; echo " $PWD $WAKEGATE_MODEL $ITS_KEY $OTHER."'
    rig.providers["main"] = {"command": ("sh", "-c", script), "api_key_env": "ITS_KEY"}
    reply = await rig.answer(model="m")
    assert reply.text == f"{PROMPT.text} {rig.workdir} m [redacted:ITS_KEY] ."
    assert rig.meter.events == ["reserve", "side effect"] and rig.meter.reserved[0][1] is None


@pytest.mark.parametrize(
    ("script", "cause"),
    [("echo Log in first >&2; exit 2", "code 2. Log in first"), ("sleep 60", "stopped after 1s")],
)
async def test_a_command_that_ran_is_not_followed_by_a_model(rig, model, backup, script, cause):
    rig.providers["main"] = {"command": ("sh", "-c", script), "fallback": ("backup",)}
    with pytest.raises(AgentError, match=cause):
        await rig.answer(script_timeout=Duration(1))
    assert not model.requests


async def test_a_command_that_cannot_start_falls_back(rig, backup):
    rig.providers["main"] = {"command": ("/no/such/agent",), "fallback": ("backup",)}
    assert (await rig.answer()).text == "Noted."
    assert "could not start /no/such/agent" in rig.meter.warnings[0]
    assert rig.meter.events == ["reserve", "settle"]
    assert "could not start" in (await rig.agent.check(rig.spec()))[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"provider": "opnai"}, "Did you mean 'openai'"),
        ({"tools": ("file",)}, "Did you mean 'files'"),
        ({"tools": ("mcp:github",)}, r"\[mcp.github\]"),
        ({"tools": ("files",), "workdir": None}, "--workdir"),
    ],
)
async def test_a_wrong_job_is_refused_and_blocks_a_wake(rig, options, cause):
    with pytest.raises(Refusal, match=cause):
        await rig.agent.check(rig.spec(**options))
    with pytest.raises(AgentError, match=cause) as caught:
        await rig.answer(**options)
    assert caught.value.reason == "blocked_config"


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"provider": "openai", "model": "gpt-4o-mini"}, "OPENAI_API_KEY is not set"),
        ({"provider": "ollama"}, "has no model"),
        ({"provider": "ollama", "model": "qwen3:8b"}, "only daily_calls binds"),
        ({"provider": "relay", "tools": ("web",)}, "ignores --tools"),
        ({"provider": "cli", "tools": ("web",)}, "--tools is ignored"),
        ({"tools": ("Shell",)}, "steer the model"),
        ({"tools": ("mcp:wiki",)}, "needs WIKI_TOKEN"),
    ],
)
async def test_warnings(rig, options, warning):
    rig.main["price"], rig.providers["cli"] = Price(input=0, output=0), {"command": ("cat",)}
    rig.mcp["wiki"] = McpSettings(command="cat", env={"TOKEN": "${WIKI_TOKEN}"})
    assert await rig.agent.check(rig.spec()) == []
    assert warning in " ".join(await rig.agent.check(rig.spec(**options)))


@pytest.mark.parametrize(
    "content",
    [
        b"---\nname: triage\n---\n\nRank.\n---\nBe brief.\n",
        b"\xef\xbb\xbf\r\n--- \r\nname: triage\r\n---\r\nRank.\r\n---\r\nBe brief.",
        b"Rank.\n---\nBe brief.",
    ],
)
async def test_a_skill_however_it_was_saved(rig, content):
    write_skill(rig, content)
    sections = await rig.agent.briefing(rig.spec(skills=("Triage", "triage")))
    assert sections == [Section("Skill: triage", "Rank.\n---\nBe brief.")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("triag", b"Rank.", "Did you mean 'triage'"),
        ("../skills/triage", b"Rank.", "no skill"),
        ("triage", b"---\nname: triage\n---\n", "no instructions"),
        ("triage", "Rank.".encode("utf-16"), "UTF-8"),
        pytest.param("triage", b"x" * 200_000, "128 KiB", id="large"),
    ],
)
async def test_a_bad_skill(rig, name, content, cause):
    write_skill(rig, content)
    with pytest.raises(Refusal, match=cause):
        await rig.agent.check(rig.spec(skills=(name,)))
    with pytest.raises(AgentError, match=cause):
        await rig.agent.briefing(rig.spec(skills=(name,)))


async def test_agents_md_comes_with_the_files_tool_and_keeps_to_its_fence(rig):
    spec, path = rig.spec(tools=("files",)), rig.workdir / "AGENTS.md"
    assert await rig.agent.briefing(spec) == []
    path.write_text("Use tabs.\n")
    assert await rig.agent.briefing(spec) == [Section("AGENTS.md", "Use tabs.")]
    assert await rig.agent.briefing(rig.spec()) == []
    path.symlink_to(path.rename(rig.home / "private"))
    with pytest.raises(AgentError, match="outside"):
        await rig.agent.briefing(spec)


async def test_files_needs_a_folder_outside_the_home(rig):
    for workdir, cause in [(rig.home, "wakegate home"), (rig.workdir / "gone", "not a folder")]:
        with pytest.raises(Refusal, match=cause):
            await rig.agent.check(rig.spec(tools=("files",), workdir=str(workdir)))


def test_checking_a_job_loads_no_heavy_library(tmp_path, pytestconfig):
    code = """
import asyncio, pathlib, sys
from tests.support.agent import Rig
rig = Rig(pathlib.Path(sys.argv[1]), "http://model.test")
asyncio.run(rig.agent.check(rig.spec(provider="ollama", model="m", tools=("web", "files"))))
print(sorted({"httpx", "mcp", "genai_prices", "selectolax", "yaml"} & set(sys.modules)))
"""
    argv = [sys.executable, "-c", code, tmp_path]
    assert subprocess.check_output(argv, cwd=pytestconfig.rootpath, text=True) == "[]\n"
