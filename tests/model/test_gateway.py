"""A push to a real repository wakes the real model, through the whole gateway."""

import pytest

from tests.support.installed import eventually
from tests.support.repository import Repository

pytestmark = [pytest.mark.model, pytest.mark.timeout(1800)]


def test_a_push_wakes_the_real_model_once(wakegate, llama_url, tmp_path):
    repo = Repository(tmp_path)
    provider = {"base_url": llama_url, "model": "smollm2", "max_output_tokens": 60}
    wakegate.configure(cron={"provider": "local"}, providers={"local": provider})
    wakegate.cli("init")
    wakegate.start()
    flags = (
        "--name",
        "repo",
        "--script",
        "repo_watch.py",
        "--workdir",
        repo.watched,
        "--silence",
        "never",
    )
    wakegate.cli("cron", "create", "1s", "Summarise the new commits in one sentence.", *flags)
    eventually(lambda: len(wakegate.runs("repo")) >= 10)
    repo.push("Fix the crash when the disk is full")
    (wake,) = eventually(lambda: [run for run in wakegate.runs("repo") if run["model_calls"]], 180)
    print(f"\nThe model said: {wake['message']}")
    assert (wake["outcome"], wake["model_calls"]) == ("ok", 1)
    assert wake["input_tokens"] > 50
    assert wake["output_tokens"] > 0
