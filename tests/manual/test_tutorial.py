"""The tutorial's own commands, typed into bash, with a real ntfy server in place of the phone.

The feed and the model are stand-ins. Installing is left to tests/e2e/test_package.py.
"""

import os
import re
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from tests.manual.pages import DOCS
from tests.support.http import LoopbackServer, Response
from tests.support.installed import PROGRAM, Installed, eventually
from tests.support.mail_servers import ntfy_topic, published
from tests.support.model import ModelServer

PAGE = (DOCS / "tutorial.md").read_text()
FEED = b"""<feed xmlns="http://www.w3.org/2005/Atom"><title>Releases</title>
<entry><id>1</id><title>1.0.0</title><link href="https://example.com/1"/></entry></feed>"""


class Reader:
    """Goes through the page's code blocks in order."""

    def __init__(self, folder, replacements):
        self.blocks = iter(re.findall(r"```(\w+)\n(.*?)\n```", PAGE, re.S))
        self.replacements = replacements
        self.wakegate = Installed(folder / ".wakegate")
        self.wakegate.home.config.unlink()
        del self.wakegate.env["WAKEGATE_HOME"]
        self.wakegate.env.pop("OPENAI_API_KEY", None)
        self.wakegate.env |= {
            "HOME": str(folder),
            "PATH": f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}",
            "WAKEGATE_LISTEN": "127.0.0.1:0",
        }

    def reads(self, language="text"):
        found, text = next(self.blocks)
        assert found == language, text
        return text

    def types(self):
        commands = self.reads("sh")
        for pattern, local in self.replacements.items():
            commands = re.sub(pattern, local, commands)
        assert "https://" not in commands, "This address needs a stand-in."
        done = subprocess.run(
            ["bash", "-ec", commands],
            env=self.wakegate.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def ntfy(tmp_path):
    with ntfy_topic(tmp_path) as topic:
        yield topic.rpartition("/")[0]


@pytest.fixture
def model():
    with ModelServer("North Quay has lost power.", key="your-key") as server:
        yield server


@pytest.fixture
def reader(tmp_path, ntfy, model):
    feed = Response(200, FEED, {"Content-Type": "application/atom+xml"})
    with LoopbackServer(lambda request: feed) as site:
        replacements = {
            r"https://ntfy\.sh": ntfy,
            r"https://github\.com": site.url,
            "--provider openai": f"--provider openai --base-url {model.base_url}",
        }
        reader = Reader(tmp_path, replacements)
        yield reader
        reader.wakegate.kill()


def wait_for_items(wakegate, count):
    """Unlike a reader, this test can change the file before the gateway listens for its events."""

    def is_noticed():
        if wakegate.get("/api/crons/items", job_id="outages")["count"] == count:
            return True
        if time.time() - file.stat().st_mtime > 10:
            file.touch()
        return False

    file = Path(wakegate.env["HOME"], "outages.csv")
    eventually(is_noticed, seconds=60)


def test_the_tutorial_ends_with_messages_on_a_phone(reader, ntfy, model):
    def notification(number):
        return eventually(lambda: published(topic)[number - 1 :], seconds=60)[0]

    wakegate = reader.wakegate
    assert reader.reads("sh").startswith("pipx install .")

    topic = f"{ntfy}/{reader.types().split()[-1]}"
    reader.types()
    assert notification(1)["message"] == reader.reads()

    assert reader.reads("sh") == "wakegate gateway run"
    wakegate.start()
    printed = reader.types()
    assert reader.reads() in printed
    eventually(lambda: wakegate.runs("outages"))

    reader.types()
    wait_for_items(wakegate, 4)
    printed = reader.types()
    assert all(piece in printed for piece in re.split(r"\s*…\s*", reader.reads())), printed

    reader.types()
    report = notification(2)
    assert report["message"] == reader.reads()
    buttons = {button["label"]: button for button in report["actions"]}
    assert list(buttons) == ["Snooze", "Less like this", "Why"]
    httpx.post(buttons["Why"]["url"], content=buttons["Why"]["body"], verify=False)
    assert "the monitor saw a change" in notification(3)["message"]

    assert "/signin?token=" in reader.types()
    assert wakegate.get("/api/crons/show", job_id="releases")["job"]["monitor_feed"]

    reader.types()
    assert notification(4)["message"] == "North Quay has lost power."
    [prompt] = model.prompts
    assert "North Quay" in prompt and "1,000 customers" in prompt
    assert re.search(r"^Total +\d+ +1 +1 ", reader.types(), re.M)
    assert next(reader.blocks, None) is None
