"""`wakegate init` with a model, in a home whose config is already its owner's."""

import json

import pytest

from gateway.cli.main import run
from gateway.config.home import Home
from gateway.config.scaffold import Choice, scaffold
from gateway.config.settings import parse_config
from tests.support.model import ModelServer

CHOICE = Choice("openai", "gpt-6-luna")
EDITED = Choice().config().replace("# daily_usd = 10", "daily_usd = 3")


@pytest.fixture
def home(tmp_path):
    home = Home(str(tmp_path / "home"))
    home.create()
    return home


@pytest.mark.parametrize(
    "text",
    [
        EDITED,
        EDITED.replace("\n", "\r\n"),
        "",
        '\ufefftimezone = "UTC" # mine',
        "cron.max_wakes = 2\n",
        "cron = { max_wakes = 2 }\n",
        '[cron]\nprovider = "relay"\n[budget]\ndaily_usd = 3\n',
        '[providers.openai]\ntimeout = "1m"\n[providers.ollama]\nmodel = "m"\n',
        'providers = { ollama = { model = "m" } }\n',
        '[providers.ollama]\nmodel = "m"\n[budget]\n[providers.anthropic]\nmodel = "n"\n',
    ],
    ids=lambda text: ascii(text[-30:]),
)
def test_the_model_is_added_and_the_rest_is_kept(home, text):
    home.config.write_bytes(text.encode())
    home.config.chmod(0o640)
    done = scaffold(home, CHOICE)
    edited = home.config.read_bytes().decode()
    old, new = parse_config(text.lstrip("\ufeff")), parse_config(edited)
    assert (new.cron.provider, new.providers["openai"].model) == ("openai", "gpt-6-luna")
    assert (new.budget, new.timezone) == (old.budget, old.timezone)
    assert new.cron.max_wakes == old.cron.max_wakes and old.providers.keys() <= new.providers.keys()
    assert text.count("#") - edited.count("#") <= 1
    assert edited.count("\r") in (
        0,
        edited.count("\n"),
    )
    assert home.config in done.written and home.config.stat().st_mode & 0o777 == 0o640
    again = scaffold(home, CHOICE)
    assert home.config in again.kept and not any("left alone" in w for w in again.warnings)


@pytest.mark.parametrize(
    "text",
    ['[cron]\nprovider = "ollama"\n', '[providers.openai]\nmodel = "mine"\n', "not = [toml"],
)
def test_a_choice_of_the_owners_is_left_alone(home, text):
    home.config.write_text(text)
    assert "[providers.openai]" in scaffold(home, CHOICE).warnings[0]
    assert home.config.read_text() == text


def test_init_checks_the_model_against_the_list(home, monkeypatch, capsys):
    monkeypatch.setenv("WAKEGATE_HOME", str(home.root))
    with ModelServer() as server:
        server.models = ["small"]
        assert run(["init", "--base-url", server.base_url, "--model", "smal", "--json"]) == 0
    [warning] = json.loads(capsys.readouterr().out)["warnings"]
    assert "does not list 'smal'" in warning and "Did you mean 'small'?" in warning


async def test_a_relay_that_was_asked_for_earns_no_warning(world, model):
    job = {"schedule": "1h", "script": world.source("news"), "provider": "Relay"}
    assert "No model" not in str(await world.post("create", **job))
    assert "No model" not in str(await world.get("doctor"))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [(None, 16_384), ("", 16_384), ("[providers.ollama]\ncontext_tokens = 999", 999)],
)
def test_ollama_gets_a_context_that_holds_a_change(home, text, tokens):
    if text is not None:
        home.config.write_text(text)
    scaffold(home, Choice("ollama", "qwen3:8b"))
    config = parse_config(home.config.read_text())
    assert (config.cron.provider, config.providers["ollama"].context_tokens) == ("ollama", tokens)
