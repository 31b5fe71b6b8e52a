import os
import signal
import subprocess

import pytest

from cron.sources.web import browser
from tests.support.browser import need_chromium
from tests.support.http import LoopbackServer, Response
from tests.support.world import Refused, status, until

HTML = {"Content-Type": "text/html"}
APP = """<div id=app></div><script>
localStorage.visits = +(localStorage.visits ?? 0) + 1;
fetch('/stock').then(r => r.text()).then(t => app.innerHTML = `<b>${t} ${localStorage.visits}</b>`)
</script>"""


@pytest.fixture
def site():
    need_chromium()
    pages = {"/": Response(200, APP, HTML), "/stock": Response(200, "Rye")}
    with LoopbackServer(lambda request: pages.get(request.path, Response(404))) as server:
        server.pages = pages
        yield server


def children(pid):
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True)
    return [int(own) for own, parent in map(str.split, listing.splitlines()) if int(parent) == pid]


async def test_each_look_is_fresh_and_a_browser_that_dies_is_replaced(world, site):
    await world.create(
        monitor_url=site.url, monitor_render=True, monitor_css="b", retry_source="1s"
    )
    assert (await world.run())["message"] == "Rye 1"
    for depth in (2, 1, 0):  # Chromium, its driver, and the helper.
        pid = browser.shared_browser().helper.process.pid
        for _ in range(depth):
            (pid,) = children(pid)
        os.kill(pid, signal.SIGKILL)
        assert status(await world.run()) == "no_change"


async def test_it_closes_when_idle(world, site, monkeypatch):
    await world.create(monitor_url=site.url, monitor_wait="b")
    await world.run()
    process = browser.shared_browser().helper.process
    monkeypatch.setattr(browser, "IDLE", 0)
    await world.run()
    await until(lambda: process.returncode is not None, 60)


async def test_an_element_that_never_comes_is_named(world, site, monkeypatch):
    await world.create(monitor_url=site.url, monitor_wait="b", retry_source="none")
    await world.run()
    await world.edit(monitor_wait=".gone")
    for seconds in (3, 12, 45):  # On a busy machine the page itself may take longer.
        monkeypatch.setattr(browser, "DEADLINE", seconds)
        if "did not finish loading" not in (error := (await world.run())["error"]):
            break
    assert "--monitor-wait '.gone'" in error


async def test_a_page_cannot_read_a_local_file(world, site, tmp_path):
    (file := tmp_path / "private.txt").write_text("my diary")
    page = f"""<iframe src="{file.as_uri()}"></iframe><script>
    const show = text => document.body.innerHTML += `<b>${{text}}</b>`;
    fetch("{file.as_uri()}").then(r => r.text()).then(show, () => show("refused"))</script>"""
    site.pages["/"] = Response(200, page, HTML)
    await world.create(
        monitor_url=site.url, monitor_wait="b", monitor_text=True, retry_source="none"
    )
    assert (await world.run())["message"] == "refused"
    site.pages["/"] = Response(302, headers={"Location": file.as_uri()})
    run = await world.run()
    assert run["outcome"] == "failed" and "diary" not in str(run)


async def test_a_private_header_stays_with_its_site(world, site):
    with LoopbackServer(lambda request: Response(200, "<b>Oat</b>", HTML)) as other:
        site.pages["/"] = Response(302, headers={"Location": other.url})
        await world.create(monitor_url=site.url, monitor_wait="b", monitor_header=["X-Key: mine"])
        assert "Oat" in (await world.run())["message"]
    assert [server.requests[0].headers["X-Key"] for server in (site, other)] == ["mine", None]


async def test_without_the_extra_saving_says_what_to_install(world, monkeypatch):
    monkeypatch.setattr(browser, "find_spec", lambda name: None)
    with pytest.raises(Refused, match=r"wakegate\[browser\]"):
        await world.create(monitor_url="http://127.0.0.1/", monitor_render=True)
