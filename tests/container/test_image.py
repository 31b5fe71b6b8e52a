import re
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.channels import WebhookServer
from tests.support.http import LoopbackServer, Response
from tests.support.installed import eventually
from tests.support.model import ModelServer

ROOT = Path(__file__).parents[2]

pytestmark = [pytest.mark.container, pytest.mark.timeout(600)]


def test_a_first_start_needs_only_variables_and_a_second_carries_on(container):
    with ModelServer() as model, WebhookServer() as hook:
        settings = {
            "WAKEGATE_PROVIDER_URL": model.base_url,
            "WAKEGATE_PROVIDER_MODEL": "mock",
            "WAKEGATE_CHANNEL_URL": hook.table["url"],
            "WAKEGATE_BACKUP_SCHEDULE": "daily at 3am",
            "TZ": "Europe/Berlin",
        }
        service = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]["wakegate"]
        assert settings.keys() <= service["environment"].keys()
        container.env |= settings
        container.start()
        [link] = re.findall(r"http://\S+/signin\S+", container.log.read_text())
        with httpx.Client(follow_redirects=True, trust_env=False) as browser:
            assert "assets/main.js" in browser.get(link).text

        model.queue("Hello from inside.")
        container.json("cron", "create", "every 1d", "Say hello.", "--name", "hello")
        container.json("cron", "run", "hello")
        assert eventually(lambda: hook.messages)[0] == "Hello from inside."
    eventually(lambda: list(container.volume.glob("backups/*.tar.gz")))
    assert container.stop() == 0
    assert not container.is_healthy()
    assert {path.stat().st_uid for path in container.volume.rglob("*")} == {10001}

    container.start()
    assert "/signin" not in container.log.read_text()
    status = container.json("cron", "status")
    assert (status["jobs"]["scheduled"], status["timezone"]) == (1, "Europe/Berlin")


def test_orphans_are_reaped_and_a_stop_lets_a_live_run_finish(container):
    assert "WAKEGATE_LISTEN=0.0.0.0:8790" in container.config["Env"]
    container.start()
    wait = "until [ -e /data/{} ]; do sleep 0.1; done"
    script = f"( ({wait.format('end')}) & ); {wait.format('go')}; id -u"
    (container.volume / "scripts" / "slow.sh").write_text(script)
    container.json("cron", "create", "manual", "--script", "slow.sh", "--no-agent")
    before = container.orphans()
    container.json("cron", "run", "slow", "--no-wait")
    adopted = eventually(lambda: container.orphans() - before)
    (container.volume / "end").touch()
    eventually(lambda: not adopted & container.orphans())

    container.terminate()
    eventually(lambda: "stopping" in container.log.read_text())
    (container.volume / "go").touch()
    assert container.process.wait(45) == 0
    [run] = container.json("cron", "runs", "slow")["runs"]
    assert (run["outcome"], run["message"]) == ("ok", "10001")


@pytest.mark.parametrize("container", ["chromium"], indirect=True)
def test_the_second_image_renders_a_page(container):
    html = "<p id=a></p><script>a.textContent = 'Price: ' + 6 * 7</script>"
    with LoopbackServer(lambda _: Response(200, html, {"Content-Type": "text/html"})) as page:
        container.start()
        flags = ("--monitor-url", page.url, "--monitor-render", "--monitor-css", "#a")
        container.json("cron", "create", "manual", "--name", "page", *flags)
        assert "Price: 42" in container.json("cron", "run", "page")["run"]["message"]
    assert container.stop() == 0
