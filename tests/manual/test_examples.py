"""Every `wakegate` command in the manual's code blocks is one that the real parser takes."""

import re
import shlex

import pytest

from gateway.cli.parser import parse
from tests.manual.pages import PAGES

_SHELL_BLOCK = re.compile(r"```(?:sh|console)\n(.*?)```", re.S)
_COMMAND = re.compile(r"^ *(?:\$ |\w+=\S+ )?wakegate (.*)", re.M)


def commands_of(page):
    blocks = _SHELL_BLOCK.findall(page.read_text().replace("\\\n", ""))
    return [command for block in blocks for command in _COMMAND.findall(block)]


@pytest.mark.parametrize("page", [*filter(commands_of, PAGES)], ids=lambda page: page.name)
def test_the_examples_parse(page, tmp_path, monkeypatch):
    monkeypatch.setenv("WAKEGATE_HOME", str(tmp_path))
    for command in commands_of(page):
        words = shlex.split(command, comments=True)
        parse(words[: words.index(">")] if ">" in words else words)
