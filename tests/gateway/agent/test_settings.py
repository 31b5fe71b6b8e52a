import pytest

from cron.support.errors import Refusal
from cron.support.units import Duration
from gateway.config.providers import (
    PRESETS,
    McpSettings,
    ProviderSettings,
    WebSettings,
    check_mcp,
    resolve_providers,
    secret_names,
)

URL = "http://model.test/v1"


def test_a_table_is_filled_in_from_its_preset():
    providers = resolve_providers(
        {
            "anthropic": ProviderSettings(model="x", fallback=("ollama", "relay")),
            "openai": ProviderSettings(base_url=URL, api_key_env=""),
        }
    )
    assert providers["ollama"] == PRESETS["ollama"]
    filled = providers["anthropic"]
    assert (filled.api, filled.api_key_env, filled.model) == ("anthropic", "ANTHROPIC_API_KEY", "x")
    assert providers["openai"] == ProviderSettings(api="openai", base_url=URL)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"base_url": None}, "base_url is missing"),
        ({"base_url": "localhost:8080"}, "base_url is not"),
        ({"base_url": "http://model.test:99999"}, "base_url is not"),
        ({"api": "command"}, "command is missing"),
        ({"api": "openai", "command": ("x",)}, 'needs api = "command"'),
        ({"fallback": ("olama",)}, "Did you mean 'ollama'"),
        ({"fallback": ("main",)}, "twice"),
        ({"fallback": ("relay", "openai")}, "must come last"),
        ({"api_key_env": "sk-pasted-key"}, "variable's name"),
        ({"timeout": Duration(0)}, "timeout"),
    ],
)
def test_a_wrong_provider_names_its_key(table, cause):
    with pytest.raises(Refusal, match=f"providers.main.*{cause}") as caught:
        resolve_providers({"main": ProviderSettings(**{"base_url": URL} | table)})
    assert "sk-pasted-key" not in str(caught.value)


@pytest.mark.parametrize(
    "table",
    [
        {},
        {"command": "x", "url": URL},
        {"url": "x"},
        {"url": URL, "args": ("-v",)},
        {"command": "x", "token_env": "TOKEN"},
    ],
)
def test_a_wrong_mcp_server_names_its_key(table):
    with pytest.raises(Refusal, match=r"mcp\.wiki"):
        check_mcp({"wiki": McpSettings(**table)})


@pytest.mark.parametrize("entry", ["10.0.0.0/33", "http://wiki.lan", "192.168.1", ""])
def test_a_wrong_web_entry(entry):
    with pytest.raises(ValueError, match="allow"):
        WebSettings(allow=(entry,))


def test_secret_names():
    mcp = {
        "a": McpSettings(url=URL, token_env="WIKI"),
        "b": McpSettings(command="x", env={"GITHUB_TOKEN": "${GH}", "DATA": "${HOME}/data"}),
    }
    assert secret_names({"openai": PRESETS["openai"]}, mcp) == {"OPENAI_API_KEY", "WIKI", "GH"}
