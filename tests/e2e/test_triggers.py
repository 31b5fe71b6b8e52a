"""The manual's commands for triggers and screening, as they are printed, against a gateway."""

import re

import httpx
import pytest

from tests.support.channels import WebhookServer
from tests.support.http import LoopbackServer, Response
from tests.support.installed import eventually
from tests.support.judge import judging, pieces_in
from tests.support.manual import documented
from tests.support.model import ModelServer
from tests.support.world import model_config


@pytest.fixture
def outside(wakegate):
    with ModelServer() as model, WebhookServer() as hook:
        settings = {"cron": {"deliver": "hook"}, "gateway": {"listen": "127.0.0.1:0"}}
        wakegate.configure(model_config(model), settings, channels={"hook": hook.table})
        wakegate.start()
        yield model, hook


def test_a_backup_that_did_not_check_in(wakegate, outside):
    model, hook = outside
    words = [
        {"1d": "1s", "2h": "1s"}.get(word, word) for word in documented("heartbeats.md", "backup")
    ]
    url = wakegate.cli(*words).stdout.split()[-1]
    assert "backup did not check in" in eventually(lambda: hook.messages)[0]

    wakegate.cli("cron", "edit", "backup", "--heartbeat", "1d")
    assert httpx.get(f"{url}/0", trust_env=False).text == "OK"
    assert "all clear" in eventually(lambda: hook.messages[1:])[0]
    assert wakegate.json("cron", "heartbeat", "backup")["url"] == url

    files = [wakegate.log_file, *wakegate.home.root.glob("cron/output/*/*.md")]
    assert len(files) == 2 and not any("wgping_" in file.read_text() for file in files)
    assert model.requests == []


def test_a_job_that_acts_on_anothers_report(wakegate, outside):
    model, hook = outside
    model.answer = "Dear customers, the API is down."
    with LoopbackServer(lambda _: Response(200, "API: major outage")) as page:
        flags = ["--name", "status", "--monitor-url", page.url, "--message", "{finding}"]
        wakegate.cli("cron", "create", "1h", *flags, "--deliver", "local")
        wakegate.cli(*documented("triggers.md", "note"))
        assert re.search(r"--after +status\n", wakegate.cli("cron", "show", "note").stdout)
        wakegate.cli("cron", "run", "status")
        assert eventually(lambda: hook.messages) == [model.answer]
    assert "status reported:\nAPI: major outage" in model.prompts[0]


def test_three_feeds_as_one_job_screened_by_topic(wakegate, outside):
    model, hook = outside
    model.answer = judging("Security")
    titles = {"/releases.xml": ["Security of old"], "/blog.atom": ["Hello"], "/news.rss": ["Hi"]}

    def feed(request):
        items = "".join(f"<item><title>{title}</title></item>" for title in titles[request.path])
        return Response(200, f"<rss version='2.0'><channel>{items}</channel></rss>")

    with LoopbackServer(feed) as site:
        words = documented("screening.md", "security")
        wakegate.cli(*(re.sub(r"^https://[^/]+", site.url, word) for word in words))
        wakegate.cli("cron", "run", "security")
        titles["/releases.xml"].append("Security release 1.2.3")
        titles["/blog.atom"].append("Our new mascot")
        titles["/news.rss"].append("Security advisory for the parser")
        for _ in range(2):
            wakegate.cli("cron", "run", "security")
        [message] = eventually(lambda: hook.messages)

    [request] = model.requests
    assert len(pieces_in(request)) == 3
    assert "1.2.3" in message and "advisory" in message and "mascot" not in message
    assert re.search(
        r"mascot.*\n.*hidden: lacks it", wakegate.cli("cron", "screened", "security").stdout
    )
    assert re.search(r"└ screen +1 ", wakegate.cli("cron", "costs").stdout)
