"""Hermes's config and .env, and a home that has its own."""

import stat
import tomllib

import pytest
from dotenv import dotenv_values

from tests.support.channels import TelegramServer
from tests.support.world import Refused


async def test_a_home_with_its_own_things_loses_none(world, model, hermes, endpoint, bring):
    home = world.home
    config = f"# Mine.\n{home.config.read_text()}\n[providers.hermes]\nbase_url = 'http://x.test'"
    home.config.write_text(config)
    home.dotenv.write_text("# Mine too.\nHERMES_API_KEY=another-key")
    world.script("disk_watch.sh", "echo mine")
    (home.skills / "triage").mkdir()
    (home.skills / "triage/SKILL.md").write_text("Mine.")
    hermes.configure(timezone="Asia/Tokyo")
    nine = {"kind": "cron", "expr": "0 9 * * *"}
    hermes.only(
        {"schedule": nine, "skill": "triage"}, {"script": "disk_watch.sh", "no_agent": True}
    )

    answer = await bring(activate=True)

    assert home.config.read_text().startswith(config)
    assert home.dotenv.read_text().startswith("# Mine too.\nHERMES_API_KEY=another-key\n")
    assert stat.S_IMODE(home.dotenv.stat().st_mode) == 0o600
    assert (home.scripts / "disk_watch.sh").read_text() == "echo mine"
    assert (home.skills / "triage/SKILL.md").read_text() == "Mine."
    assert any("scripts/hermes/" in warning for warning in answer["warnings"])
    assert answer["job1"]["next_run_at"].endswith("T09:00:00+09:00")
    assert (await world.run("a1"))["outcome"] == "ok"
    assert "P1 (today)" in str(endpoint.requests[0].json)
    assert not model.requests
    assert (await world.run("a2"))["reason"] == "empty_output"


async def test_a_later_import_reuses_the_tables(world, hermes, bring):
    hermes.only({})
    await bring()
    with world.home.config.open("a") as file:
        file.write("max_output_tokens = 100\n")
    hermes.only({}, {})
    answer = await bring()
    assert (answer["job2"]["provider"], answer["added"]["config.toml"]) == ("hermes", [])


OPENROUTER = "https://openrouter.ai/api/v1"
BOX = "http://box.test/v1"


@pytest.mark.parametrize(
    ("config", "job", "table", "key"),
    [
        ({"model": "m"}, {}, {"base_url": OPENROUTER, "model": "m"}, "router-key"),
        (
            {"model": {"provider": "anthropic", "default": "m", "base_url": OPENROUTER}},
            {},
            {"api": "anthropic", "base_url": "https://api.anthropic.com/v1"},
            "claude-key",
        ),
        (
            {"model": {"default": "m", "base_url": BOX, "api_key": "${BOX_KEY}"}},
            {},
            {"base_url": BOX},
            "box-key",
        ),
        (
            {"custom_providers": [{"name": "My Box", "base_url": BOX, "key_env": "BOX_KEY"}]},
            {"provider": "custom:my-box"},
            {"base_url": BOX, "model": "mock-large"},
            "box-key",
        ),
        (
            {
                "providers": {"box": {"api": BOX, "api_key": "inline-key"}},
                "cron": {"model": "cheap", "model_provider": "box"},
            },
            {},
            {"base_url": BOX, "model": "cheap"},
            "inline-key",
        ),
        (
            {"model": {"provider": "anthropic", "default": "anthropic/claude-sonnet-4.6"}},
            {},
            {"model": "claude-sonnet-4-6"},
            "claude-key",
        ),
        ({}, {"base_url": BOX}, {"base_url": BOX}, None),
    ],
)
async def test_providers(world, hermes, bring, config, job, table, key):
    hermes.write(
        ".env", "OPENROUTER_API_KEY=router-key\nANTHROPIC_API_KEY=claude-key\nBOX_KEY=box-key"
    )
    hermes.configure(**config)
    hermes.only(job)
    answer = await bring()
    written = tomllib.loads(world.home.config.read_text())["providers"][answer["job1"]["provider"]]
    assert table.items() <= written.items()
    assert dotenv_values(world.home.dotenv).get(written.get("api_key_env")) == key
    assert answer["job1"]["obstacles"] == []


ORIGIN = {"origin": {"platform": "telegram", "chat_id": 42, "thread_id": "7", "chat_name": "x"}}


@pytest.mark.parametrize(
    ("job", "deliver"),
    [
        ({"deliver": "origin"} | ORIGIN, "telegram:42:7"),
        ({"deliver": "telegram"} | ORIGIN, "telegram:42:7"),
        ({"deliver": "origin"}, "telegram"),
        ({"deliver": "origin,all"} | ORIGIN, "telegram:42:7,telegram"),
        ({"deliver": ["Telegram:-5", "local"]}, "telegram:-5"),
        ({}, "local"),
    ],
)
async def test_targets(world, hook, hermes, bring, job, deliver):
    hermes.write(".env", "TELEGRAM_BOT_TOKEN=1:their-bot\nTELEGRAM_HOME_CHANNEL=-100")
    hermes.only(job)
    arrived = (await bring())["job1"]
    assert (arrived["deliver"], arrived["obstacles"]) == (deliver, [])


async def test_reports_go_through_hermess_bot_though_the_home_has_another(world, hermes, bring):
    with TelegramServer() as telegram:
        world.home.dotenv.write_text("TELEGRAM_BOT_TOKEN=9:our-own-bot\n")
        hermes.write(".env", f"TELEGRAM_BOT_TOKEN={telegram.token}")
        hermes.configure(platforms={"telegram": {"extra": {"base_url": f"{telegram.url}/bot"}}})
        hermes.write("scripts/hi.sh", "echo Hello")
        target = f"telegram:{telegram.chat_id}:42"
        hermes.only({"script": "hi.sh", "no_agent": True, "deliver": target})
        await bring()
        await world.run("a1")
        assert "Hello" in str(telegram.messages)


async def test_skills_are_found_in_categories_and_by_declared_name(world, hermes, bring):
    hermes.write("skills/ops/disk/SKILL.md", "---\nname: disk-care\n---\nMind the disk.")
    hermes.only({"skills": ["ops/disk"]}, {"skills": ["disk-care"]})
    assert [job["skills"] for job in (await bring())["jobs"]] == [["disk"], ["disk"]]
    assert [path.name for path in world.home.skills.iterdir()] == ["disk"]


async def test_files_saved_on_windows(world, hermes, bring):
    hermes.write(".env", "export TELEGRAM_BOT_TOKEN = '1:their-bot'\nTELEGRAM_HOME_CHANNEL=-100\n")
    clean = await bring(dry_run=True)
    for name in ("cron/jobs.json", "config.yaml", ".env"):
        hermes.write(name, "\ufeff" + (hermes.root / name).read_text().replace("\n", "\r\n"))
    assert await bring(dry_run=True) == clean


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("cron/jobs.json", '{"jobs": [\n{', "line 2: not valid JSON"),
        ("cron/jobs.json", '{"job": []}', "no list of jobs"),
        ("cron/jobs.json", "[" * 100_000, "nested too deeply"),
        ("config.yaml", "model:\n\tapi_key: sk-secret", "line 2: not valid YAML"),
        ("config.yaml", "model: x".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_file_changes_nothing(world, hermes, bring, fingerprint, name, text, error):
    hermes.write(name, text)
    before = fingerprint(world.home.root, "state.db")
    with pytest.raises(Refused, match=error) as refused:
        await bring()
    assert "sk-secret" not in str(refused.value)
    assert fingerprint(world.home.root, "state.db") == before


async def test_an_import_that_is_cut_short_is_finished_by_the_next(world, bring):
    (blocker := world.home.output / "1594da50e020").touch()
    with pytest.raises(Refused, match="No job was imported"):
        await bring()
    assert (await world.get("/api/crons"))["total"] == 0
    blocker.unlink()
    assert (await bring())["disk-watch"]["script"] == "disk_watch.sh"
    assert len(list(world.home.output.glob("*/*"))) == len((await world.get("runs"))["runs"]) == 11


async def test_an_inline_table_is_added_to(world, bring):
    world.home.config.write_text('providers = { ollama = { model = "m" } }\n')
    await bring()
    providers = tomllib.loads(world.home.config.read_text())["providers"]
    assert providers.pop("ollama") == {"model": "m"} and providers
