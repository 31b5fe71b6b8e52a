"""The shipped Litestream set-up, with the real program, when `litestream` is on PATH."""

import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import yaml

from tests.support.channels import WebhookServer
from tests.support.http import LoopbackServer, Response
from tests.support.installed import Installed, eventually

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.litestream.yaml").read_text())["services"]

pytestmark = pytest.mark.skipif(not shutil.which("litestream"), reason="needs Litestream")


def start(service, wakegate, *more):
    """One of the compose file's services, on this home."""
    verb, *words = SERVICES[service]["command"].replace("/data", str(wakegate.home.root)).split()
    replica = (wakegate.home.root.parent / "replica").as_uri()
    return subprocess.Popen(
        ["litestream", verb, "-config", DEPLOY / "litestream.yml", *more, *words],
        env=wakegate.env | {"LITESTREAM_URL": replica},
    )


@contextmanager
def replicated(wakegate):
    """Starts the three services in their order, and at the end kills them."""
    assert start("restore", wakegate).wait(60) == 0
    with start("litestream", wakegate) as litestream:
        try:
            wakegate.start()
            yield litestream
        finally:
            wakegate.kill()
            litestream.kill()


def is_copied(wakegate, run, scratch):
    reader, copy = Installed(scratch / "reader"), scratch / "reader" / "cron" / "state.db"
    copy.unlink(missing_ok=True)
    if start("restore", reader).wait(60) != 0 or not copy.exists():
        return False
    with closing(sqlite3.connect(copy)) as db:
        query = "SELECT 1 FROM runs WHERE id = ? AND outcome IS NOT NULL"
        return db.execute(query, (run["id"],)).fetchone()


@pytest.fixture
def page():
    with LoopbackServer(lambda request: Response(200, server.text)) as server:
        server.text = "Price: 10"
        yield server


@pytest.fixture
def hook():
    with WebhookServer() as server:
        yield server


def test_jobs_go_on_from_an_empty_home_after_both_are_killed(wakegate, page, hook, tmp_path):
    def quiet_runs(gateway):
        return [run for run in gateway.runs("price") if run["outcome"] == "no_change"]

    wakegate.env["WAKEGATE_CHANNEL_URL"] = hook.table["url"]
    with replicated(wakegate):
        wakegate.cli("cron", "create", "every 1s", "--name", "price", "--monitor-url", page.url)
        seen = eventually(lambda: quiet_runs(wakegate))[0]
        eventually(lambda: is_copied(wakegate, seen, tmp_path), 60)
    shutil.rmtree(wakegate.home.root)

    page.text = "Price: 8"  # while no gateway runs
    new = Installed(tmp_path / "new")
    shutil.rmtree(new.home.database.parent)
    new.env["WAKEGATE_CHANNEL_URL"] = hook.table["url"]
    with replicated(new) as litestream:
        assert seen["id"] in [run["id"] for run in new.runs("price")]
        [report] = eventually(lambda: [text for text in hook.messages if "Price: 8" in text])
        assert "-Price: 10" in report
        assert seen["id"] in new.cli("cron", "output", "price", "--run", seen["id"]).stdout

        # The copy follows the new home, and losing Litestream does the gateway no harm.
        later = new.runs("price")[-1]
        eventually(lambda: is_copied(new, later, tmp_path), 60)
        litestream.terminate()
        assert litestream.wait(60) == 0
        count = len(new.runs("price"))
        eventually(lambda: len(new.runs("price")) > count + 1)
        status = new.json("cron", "status")
        assert (status["healthy"], status["warnings"]) == (True, [])
        assert new.json("backup", tmp_path / "home.tar.gz")["jobs"] == 1
