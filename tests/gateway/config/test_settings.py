import re

import pytest

from cron.definition.spec import JobSpec
from cron.support.errors import Refusal
from cron.support.units import MIB
from gateway.config.bundle import bundled
from gateway.config.home import Home
from gateway.config.settings import Config
from gateway.loader import load
from tests.support.clock import FakeClock

EXAMPLE = (bundled("config") / "config.toml").read_text()
CLEAN = """timezone = "Europe/Berlin"
[cron]
provider = "ollama"
on_empty = "skip"
retry_after = ["1m", "5m"]
[providers.ollama]
model = "qwen3:8b"
"""


@pytest.fixture
def loaded(tmp_path):
    def read(config="", dotenv="", **environ):
        home = Home(tmp_path)
        for path, text in ((home.config, config), (home.dotenv, dotenv)):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(home, FakeClock(), environ)

    return read


def test_no_file_is_needed(tmp_path):
    assert load(Home(tmp_path), FakeClock(), {}).config == Config()


def test_the_example_is_the_defaults_and_parses_with_every_key_switched_on(loaded):
    assert loaded(EXAMPLE).config == Config()
    config = loaded(re.sub(r"^# (?=\w+ = |\[[\w.]+\])", "", EXAMPLE, flags=re.M)).config
    assert (config.cron, config.budget.daily_usd) == (Config().cron, Config().budget.daily_usd)
    assert config.providers["main"].price.output == 2 and config.channels["ops"].kind == "telegram"
    assert config.chat_agent.allow == ("arg",) and config.mcp["wiki"].token_env == "WIKI_TOKEN"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "  \r\n\r\n"),
        CLEAN.replace("[cron]", "[Cron]").replace("on_empty", "On-Empty"),
        CLEAN.replace('"skip"', '" Skip"').replace('"ollama"', '"Ollama "'),
        CLEAN.replace('["1m", "5m"]', '"60s, 5 minutes"'),
    ],
)
def test_a_file_as_people_save_it(loaded, text):
    assert loaded(text).config == loaded(CLEAN).config


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("[cron]\nmax_wake = 2", "'cron.max_wake'. Did you mean 'max_wakes'?"),
        ("[provider.main]", "Did you mean 'providers'?"),
        ('[cron]\non_empty = "skp"', "Did you mean 'skip'?"),
        ("[cron]\nmax_wakes = 0", "cron.max_wakes: expected a whole number >= 1"),
        ('[cron]\nretry_after = ["soon"]', "cron.retry_after: 'soon' is not a duration"),
        ('[cron]\nprovider = "olama"', "Did you mean 'ollama'?"),
        ('[cron]\ndeliver = "ops"', "cron.deliver: There is no channel 'ops'"),
        ('[cron]\ntimezone = "UTC"', "timezone goes at the top"),
        ('provider = "ollama"', "provider goes under [cron]"),
        ("[gateway]\ndaily_usd = 1", "daily_usd goes under [budget]"),
        ('[providers.openai]\napi_key = "sk-hunter22"', "Did you mean 'api_key_env'?"),
        ('[providers.openai]\napi_key_env = "sk-hunter22"', "Put its value in .env"),
        ('[providers.main]\nmodel = "m"', "providers.main.base_url is missing"),
        ('timezone = "Europe/Berlinn"', "Europe/Berlin'"),
        ('[gateway]\nlisten = "localhost:99999"', "gateway.listen"),
        ('[chat_agent]\nallow = ["tool"]', "Did you mean 'tools'?"),
        ("[cron]\n[cron]", "only once"),
        ("a = sk-hunter22", "needs quotes"),
        ("timezone = “UTC”", "straight quotes"),
        ('timezone =\xa0"UTC"', "non-breaking space"),
        ('timezone: "UTC"', "key = value"),
        ("[web]\nallow_private = True", "lower case"),
        ('a = "\\d+"', "single quotes"),
        ("[channels.my ops]", "needs quotes"),
        (f"```toml\n{CLEAN}```", "Remove the ```"),
        (CLEAN.replace("\n", "\r"), "CR alone"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (CLEAN.encode("utf-16-le"), "Save it as UTF-8"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * (MIB + 1), "limit of 1 MiB", id="large"),
    ],
)
def test_a_mistake_is_named(loaded, text, error):
    with pytest.raises(Refusal, match=r"config\.toml") as refusal:
        loaded(text)
    assert error in str(refusal.value) and "hunter22" not in str(refusal.value)


@pytest.mark.parametrize("preset", ["openai", "anthropic", "openrouter", "ollama"])
def test_a_preset_needs_only_a_model(loaded, preset):
    setup = loaded(CLEAN.replace("ollama", preset)).setup
    who = setup.agent.identify(JobSpec())
    assert (who.provider, who.model, setup.zone.key) == (preset, "qwen3:8b", "Europe/Berlin")


@pytest.mark.parametrize(
    "text",
    [
        "KEY=a$b${c}#d",
        "\ufeffKEY=a$b${c}#d\r\n\r\n",
        "# note\n  export KEY = a$b${c}#d  # why\n",
        "KEY='a$b${c}#d'",
        'KEY=old\nKEY=" a$b${c}#d"\n',
    ],
)
def test_dotenv_forms(loaded, text):
    assert loaded(dotenv=text).setup.secrets.get("KEY") == "a$b${c}#d"


@pytest.mark.parametrize("line", ["sk-hunter22", 'KEY="sk-hunter22', "KEY: sk-hunter22"])
def test_a_bad_dotenv_line_is_numbered_but_not_quoted(loaded, line):
    with pytest.raises(Refusal, match=r"\.env, line 3") as refusal:
        loaded(dotenv=f"A=1\n\n{line}\n")
    assert "hunter22" not in str(refusal.value)


def test_secrets_are_masked_and_withheld_from_scripts(loaded, tmp_path):
    Home(tmp_path).token.write_text("panel-token\n")
    dotenv = f"MY_TOKEN=hunter22\nLONG=0123456789abcdef\nCITY=Berlin\nDIR={tmp_path}\nBOTH=file\n"
    secrets = loaded("", dotenv, OPENAI_API_KEY="sk-hunter33", BOTH="shell", LANG="C").setup.secrets
    assert secrets.mask("hunter22 0123456789abcdef sk-hunter33 panel-token") == (
        "[redacted:MY_TOKEN] [redacted:LONG] [redacted:OPENAI_API_KEY] [redacted:gateway.token]"
    )
    assert secrets.mask(f"Berlin {tmp_path}") == f"Berlin {tmp_path}"
    assert (secrets.get("BOTH"), secrets.script_env) == ("shell", {"LANG": "C"})


@pytest.mark.parametrize(
    "url", ["example.org", "https://example.org/api", "https://a.org/x?y", "https://a.org//b"]
)
async def test_a_public_url_that_cannot_work_is_refused(world, url):
    with pytest.raises(Refusal, match=r"gateway\.public_url"):
        await world.configure(gateway={"public_url": url})
