import pytest

from cron.support.errors import Refusal
from gateway.config.envfile import Assignment, BadLine, env_lines
from gateway.config.environment import kind_of
from tests.support.channels import NtfyServer
from tests.support.model import ModelServer


async def test_variables_alone_give_a_provider_and_a_channel(world):
    with ModelServer() as model, NtfyServer("tk_0123456789") as ntfy:
        world.environ.update(
            WAKEGATE_PROVIDER_URL=model.base_url,
            WAKEGATE_PROVIDER_MODEL=" a-model-with-a-long-name ",
            WAKEGATE_PROVIDER_KEY="sk-0123456789",
            WAKEGATE_CHANNEL_URL=ntfy.table["url"],
            WAKEGATE_CHANNEL_KIND="Ntfy",
            WAKEGATE_CHANNEL_TOKEN="tk_0123456789",
            WAKEGATE_DELIVER="",
        )
        await world.configure()
        model.queue("The disk is full.")
        await world.create(script=world.script("env.sh", "env"))
        await world.run()
    [request] = model.requests
    assert request.headers["authorization"] == "Bearer sk-0123456789"
    assert request.json["model"] == "a-model-with-a-long-name"
    assert b"WAKEGATE_PROVIDER_MODEL" in request.body and b"0123456789" not in request.body
    assert ntfy.messages[0] == "The disk is full."


async def test_they_win_over_the_file_and_keep_its_other_keys(world):
    world.home.dotenv.write_text(
        "WAKEGATE_PROVIDER=OpenAI\nWAKEGATE_PROVIDER_MODEL=a-model-with-a-long-name\n"
        "WAKEGATE_BACKUP_KEEP=3\nWAKEGATE_PUBLIC_URL=https://example.org/w/\n"
    )
    await world.configure(
        providers={"openai": {"model": "old", "max_output_tokens": 99}},
        backup={"schedule": "every 1d"},
    )
    config = world.service.loaded.config
    table = config.providers[config.cron.provider]
    assert (table.model, table.max_output_tokens) == ("a-model-with-a-long-name", 99)
    assert (config.backup.schedule, config.backup.keep) == ("every 1d", 3)
    assert config.gateway.path_prefix == "/w"
    assert world.service.setup.secrets.mask(table.model) == table.model


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"PROVIDER": "opnai"}, "WAKEGATE_PROVIDER must be one of .* 'openai'"),
        ({"PROVIDER": "openai"}, "Set WAKEGATE_PROVIDER_MODEL"),
        ({"PROVIDER_MODEL": "m"}, "WAKEGATE_PROVIDER must be one of"),
        ({"PROVIDER_MODEL": "m", "PROVIDER_URL": "ollama:11434"}, "WAKEGATE_PROVIDER_URL must"),
        ({"CHANNEL_URL": "https://ntfy.sh"}, "WAKEGATE_CHANNEL_URL must end in a topic"),
        ({"CHANNEL_URL": "http://["}, "WAKEGATE_CHANNEL_URL must"),
        ({"CHANNEL_URL": "https://a.org", "CHANNEL_KIND": "sms"}, "WAKEGATE_CHANNEL_KIND must"),
        ({"DELIVER": "telegram"}, "WAKEGATE_DELIVER: .*TELEGRAM_BOT_TOKEN"),
        ({"LISTEN": "everywhere"}, "WAKEGATE_LISTEN must"),
        ({"PUBLIC_URL": "example.org"}, "WAKEGATE_PUBLIC_URL must"),
        ({"BACKUP_SCHEDULE": "1d", "BACKUP_KEEP": "many"}, "WAKEGATE_BACKUP_KEEP: 'many'"),
        ({"BACKUP_SCHEDULE": "off"}, "WAKEGATE_BACKUP_SCHEDULE: 'off' is not a schedule"),
        ({"BACKUP_KEEP": "3"}, "need WAKEGATE_BACKUP_SCHEDULE"),
        ({"CHANNEL_URL": "ntfy.sh/topic"}, "WAKEGATE_CHANNEL_URL must be a whole http"),
        ({"CHANNEL_KIND": "telegram"}, "needs WAKEGATE_CHANNEL_URL.*TELEGRAM_BOT_TOKEN"),
    ],
)
async def test_a_bad_variable_is_named(world, variables, cause):
    world.environ.update({f"WAKEGATE_{name}": value for name, value in variables.items()})
    with pytest.raises(Refusal, match=cause):
        await world.configure()


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("https://ntfy.sh/topic", "ntfy"),
        ("http://ntfy/topic", "ntfy"),
        ("https://discord.com/api/webhooks/1/a", "discord"),
        ("https://hooks.slack.com/services/T/B/x", "slack"),
        ("https://example.org/discord.com", "webhook"),
        ("mailtos://me:pw@example.org", "apprise"),
    ],
)
def test_a_channel_is_known_by_its_url(url, kind):
    assert kind_of(url) == kind


def test_only_the_first_start_sets_up_and_prints_the_link(wakegate):
    wakegate.home.config.unlink()
    bad = wakegate.cli("gateway", "run", "--init", env={"WAKEGATE_LISTEN": "all"}, code=1)
    assert "WAKEGATE_LISTEN" in bad.stderr
    for _ in range(2):
        wakegate.start("--init", WAKEGATE_LISTEN="127.0.0.1:0")
        assert wakegate.stop() == 0
    assert wakegate.log.count(f"/signin?token={wakegate.home.token.read_text().strip()}") == 1
    assert (wakegate.home.scripts / "disk_check.py").exists()


def test_a_mistyped_tz_is_named(wakegate):
    wakegate.home.config.unlink()
    refused = wakegate.cli("gateway", "run", "--init", env={"TZ": "Europe/Berlinn"}, code=1)
    assert "TZ, which is 'Europe/Berlinn', is not a known zone" in refused.stderr


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_each_bad_line_of_a_dotenv_has_its_own_number(end):
    lines = ["junk here", "", 'A="two', 'lines" # mine', "# don't", "B", "export C='x'", 'D="open']
    assert list(env_lines(end.join(lines))) == [
        BadLine(1),
        Assignment("A", f"two{end}lines"),
        BadLine(6),
        Assignment("C", "x"),
        BadLine(8),
    ]
