"""Against ntfy's own server, when `ntfy` is on PATH."""

import json
import shutil
import subprocess
import time

import httpx
import pytest

from tests.support.channels import deliver, free_port

pytestmark = pytest.mark.skipif(not shutil.which("ntfy"), reason="ntfy is not installed")


@pytest.fixture
def topic(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    (config := tmp_path / "server.yml").write_text(f"listen-http: '{address}'\n")
    with subprocess.Popen(["ntfy", "serve", "--config", config]) as server:
        try:
            for _ in range(200):
                try:
                    httpx.get(f"http://{address}/v1/health")
                    break
                except httpx.ConnectError:
                    time.sleep(0.05)
            yield f"http://{address}/reports"
        finally:
            server.kill()


async def test_the_real_server_keeps_every_part_as_a_message(topic):
    table = {"kind": "ntfy", "url": topic + "/"}
    await deliver(table, {}, "**Done** 🎉\nC:\\new", job_name="Büro 🎉")
    await deliver(table, {}, "x" * 4095 + "é🎉" * 1000)
    first, *rest = map(json.loads, httpx.get(f"{topic}/json?poll=1").text.splitlines())
    assert (first["title"], first["message"]) == ("Büro 🎉", "**Done** 🎉\nC:\\new")
    assert first["content_type"] == "text/markdown"
    assert "".join(event["message"] for event in rest) == "x" * 4095 + "é🎉" * 1000
    assert len(rest) == 3 and not any("attachment" in event for event in rest)
