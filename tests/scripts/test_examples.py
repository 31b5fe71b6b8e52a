from pathlib import Path

import pytest

from gateway.config.bundle import bundled

EXAMPLES = sorted(file.name for file in bundled("scripts").iterdir() if file.is_file())
HAVE_DEFAULTS = {"file-watch.sh", "repo_watch.py", "disk_check.py"}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_has_a_usage_header_and_a_recipe(name):
    assert f"Usage: {name}" in (bundled("scripts") / name).read_text()
    assert f"script {name}" in (Path(__file__).parents[2] / "docs/how-to/recipes.md").read_text()


@pytest.mark.parametrize("name", sorted(set(EXAMPLES) - HAVE_DEFAULTS))
def test_missing_arguments_get_the_usage(job, name):
    assert f"usage: {name}" in job(name).tick().failure
