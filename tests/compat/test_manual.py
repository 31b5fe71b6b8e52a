"""The manual names everything that the product has, and its links lead somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from cron.definition.options import option_table
from gateway.cli.command import COMMANDS
from gateway.cli.parser import whole_parser
from gateway.service.operation import OPERATIONS
from tests.compat import snapshot
from tests.compat.declared import is_promised, parser_of

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS_PAGE = (ROOT / "docs/reference/commands.md").read_text()


def rows_naming(words):
    """The reference's table rows that have this in code in their first cell."""
    start = re.compile(rf"\| (?:[^|]|\\\|)*?`{re.escape(words)}[ `]")
    return "\n".join(filter(start.match, COMMANDS_PAGE.splitlines()))


def test_every_command_is_listed_with_its_aliases_and_flags():
    root, missing = whole_parser(), []
    for command in COMMANDS:
        missing += [name for name in (command.words, *command.aliases) if not rows_naming(name)]
        # `edit` and `test` are described as taking the flags of `create`.
        shared = rows_naming("cron create") if command.words in ("cron edit", "cron test") else ""
        listed = re.findall(r"--[\w-]+", rows_naming(command.words) + shared)
        for action in parser_of(command.words, root)._actions:
            if action.dest not in ("help", "json") and not action.dest.startswith("field_"):
                missing += [(command.words, f) for f in action.option_strings if f not in listed]
    assert missing == []


def test_every_job_flag_is_listed_with_its_default_and_choices():
    for option in option_table():
        row = rows_naming(option["flag"])
        assert row, option["flag"]
        assert all(choice in row for choice in option["choices"] or ()), row
        if option["default"] and option["shape"] != "switch":
            assert f"`{option['default']}`" in row, row


def test_every_field_of_a_job_is_described():
    names = snapshot.read(Path(__file__).with_name("interface.txt"))
    fields = {name for place, name in names if place == "reply of cron show .job"}
    added = fields - {option["name"] for option in option_table()}
    assert added
    assert [name for name in added if not rows_naming(name)] == []


def test_every_route_is_listed():
    page = (ROOT / "docs/reference/api.md").read_text().replace("`GET` (root)", "`GET /api/crons`")
    listed = set(re.findall(r"`(GET|POST) (/[\w/-]+)`", page))
    listed |= {(method, f"/api/crons{path}") for method, path in listed}
    assert [route for route in OPERATIONS if is_promised(route[1]) and route not in listed] == []


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors_of(page):
    """As GitHub makes them. A repeated heading's numbered anchor is too brittle to link to."""
    tokens = tokens_of(page)
    titles = (tokens[n + 1] for n, token in enumerate(tokens) if token.type == "heading_open")
    texts = ("".join(part.content for part in title.children) for title in titles)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    parts = [part for token in tokens_of(page) for part in token.children or ()]
    broken = []
    for link in filter(None, (part.attrGet("href") or part.attrGet("src") for part in parts)):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if ":" not in path and not (
            target.exists() and (not anchor or anchor in anchors_of(target))
        ):
            broken.append(link)
    assert broken == []
