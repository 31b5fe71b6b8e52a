"""The reference says what the code declares, and leaves nothing out."""

import pytest

from cron.definition.options import option_table
from gateway.api.openapi import describe_api
from tests.manual.pages import BLOCK, DOCS, PAGES, filled
from tests.manual.settings import config_tables

GENERATED = [page for page in PAGES if BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", GENERATED, ids=lambda page: page.name)
def test_generated_text_is_current(page):
    assert page.read_text() == filled(page), "Run `make docs`."


def test_everything_that_is_declared_has_one_block():
    blocks = [match.group(2, 3) for page in PAGES for match in BLOCK.finditer(page.read_text())]
    wanted = {("commands", ""), ("routes", "")}
    wanted |= {("options", option["group"]) for option in option_table()}
    wanted |= {("config", name) for name, _ in config_tables()}
    assert sorted(blocks) == sorted(wanted)


def test_an_edit_inside_a_block_is_undone_and_one_outside_is_kept(tmp_path):
    current = (DOCS / "reference/config.md").read_text() + "\nA note.\n"
    assert "- `max_scripts` (`32`)" in current
    (page := tmp_path / "config.md").write_text(current.replace("(`32`)", "(`33`)"))
    assert filled(page) == current


def test_every_field_of_a_job_is_described():
    fields = describe_api()["components"]["schemas"]["Job"]["properties"]
    added = fields.keys() - {option["name"] for option in option_table()}
    page = (DOCS / "reference/json.md").read_text()
    assert added
    assert [name for name in added if f"`{name}`" not in page] == []
