"""Against ntfy's own server, when `ntfy` is on PATH."""

import pytest

from tests.support.channels import deliver
from tests.support.mail_servers import ntfy_topic, published


@pytest.fixture
def topic(tmp_path):
    with ntfy_topic(tmp_path) as topic:
        yield topic


async def test_the_real_server_keeps_every_part_as_a_message(topic):
    table = {"kind": "ntfy", "url": topic + "/"}
    await deliver(table, {}, "**Done** 🎉\nC:\\new", job_name="Büro 🎉")
    await deliver(table, {}, "x" * 4095 + "é🎉" * 1000)
    first, *rest = published(topic)
    assert (first["title"], first["message"]) == ("Büro 🎉", "Done 🎉\nC:\\new")
    assert "content_type" not in first
    assert "".join(event["message"] for event in rest) == "x" * 4095 + "é🎉" * 1000
    assert len(rest) == 3 and not any("attachment" in event for event in rest)
