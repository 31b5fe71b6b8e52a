import importlib
import pkgutil
import re
import shlex

import pytest

from cron.definition.options import option_table
from gateway.cli import commands
from gateway.cli.command import DECLARED, UsageError
from gateway.cli.commands import all_commands
from gateway.cli.flags import fields_given
from gateway.cli.parser import parse


@pytest.fixture(autouse=True)
def no_gateway(tmp_path, monkeypatch):
    monkeypatch.setenv("WAKEGATE_HOME", str(tmp_path))


@pytest.fixture
def help_of(capsys):
    def help_of(line):
        with pytest.raises(SystemExit, match="0"):
            parse(line.split())
        return capsys.readouterr().out

    return help_of


def flags_in(text):
    return set(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE))


@pytest.mark.parametrize(
    "line",
    [
        "cron create 1h --script a.sh --script b.sh",
        "cron edit job --cooldown=1h --cooldown 2h",
        "cron when 1h --tz UTC --tz Asia/Tokyo",
    ],
)
def test_a_flag_that_takes_one_value_is_refused_by_name_when_given_two(line):
    with pytest.raises(UsageError, match=f"{line.split()[-2]} takes one value"):
        parse(line.split())


def test_repeatable_flags_and_a_repeated_value_are_accepted():
    _, args = parse(shlex.split("cron create 1h --arg a --arg b --name x --name x"))
    assert fields_given(args) == {"arg": ["a", "b"], "name": "x"}


@pytest.mark.parametrize("command", ["create", "edit", "test"])
def test_help_is_one_screen_with_the_examples_first_and_every_flag_on_request(help_of, command):
    short = help_of(f"cron {command} --help")
    assert len(short.splitlines()) <= 30
    assert short.index("example:") < short.index("  --monitor-url")
    everything = flags_in(help_of(f"cron {command} --help all"))
    assert {option["flag"] for option in option_table()} - everything <= {"--schedule"}
    topics = re.search(r"Topics: (.*?)\.", short, re.DOTALL)[1].replace(",", " ").split()
    by_topic = (flags_in(help_of(f"cron {command} -h {topic}")) for topic in topics)
    assert set().union(*by_topic) == everything


def test_help_finds_flags_by_a_word(help_of):
    assert "--ping-url" in flags_in(help_of("cron create --help healthchecks"))
    assert flags_in(help_of("cron create --help --jitter")) == {"--jitter"}
    nothing = help_of("cron create --help zzz")
    assert "No flag mentions 'zzz'" in nothing and not flags_in(nothing)


@pytest.mark.parametrize("group", ["", "cron "])
def test_the_overview_is_one_screen_that_leads_with_daily_use_and_names_all(help_of, group):
    short, whole = help_of(f"{group}--help"), help_of(f"{group}--help all")
    assert len(short.splitlines()) <= 30
    assert short.index("Every day:") < short.index("why") < short.index("Manage jobs:")
    for command in all_commands():
        if command.words.startswith(group):
            assert command.words.split()[-1] in re.findall(r"\w+", short)
            assert f"\n  {command.words.removeprefix(group)}  " in whole
    assert "incidents" in help_of(f"{group}--help INCIDENT")
    assert help_of(f"{group}--help zzz").startswith("No command mentions 'zzz'.")


def test_every_declared_command_is_listed_and_found_by_each_of_its_names():
    for module in pkgutil.walk_packages(commands.__path__, f"{commands.__name__}."):
        importlib.import_module(module.name)
    assert {command.words for command in all_commands()} == DECLARED.keys()
    for command in all_commands():
        assert command.run.__module__.endswith(commands._MODULES[command.words])
        for name in (command.words, *command.aliases):
            assert commands.find_command(name.split()) is command


def test_a_flag_is_known_with_its_value_attached_and_by_its_opposite():
    _, args = parse(shlex.split("cron edit job --cooldown=1h --agent --no-continuity --arg -x"))
    given = {"cooldown": "1h", "no_agent": False, "continuity": False, "arg": ["-x"]}
    assert fields_given(args) == given
