import os
import signal
import struct
import subprocess
from base64 import b64encode

import pytest
from selectolax.lexbor import LexborHTMLParser

from cron.sources.url import Url
from cron.sources.web import browser
from cron.sources.web.read import screenshot
from tests.support.browser import chromium, need_chromium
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


async def read(world, site, html, **fields):
    """The page as the gate gets it."""
    site.pages["/"] = Response(200, html, HTML)
    given = {"monitor_url": site.url, "monitor_render": True, "retry_source": "none"} | fields
    tried = await world.post("test", schedule="1h", prompt="?", **given)
    assert not tried["error"]
    return tried["monitor_output"]


async def test_a_plain_page_is_its_own_html(world, site):
    html = (
        '<!DOCTYPE html><html lang="en"><head><title>A &amp; B</title><style>p > b {}</style>'
        '</head><body><!-- c --><p class="a" title="&quot;">1 &lt; 2&nbsp;<br><b></b></p>'
        '<svg viewBox="0 0 1 1"><linearGradient></linearGradient></svg><input name="q">'
        "<script>1 < 2</script></body></html>"
    )
    assert (await read(world, site, html)).strip() == html


async def test_frames_and_shadow_dom_are_read_where_they_stand(world, site):
    site.pages["/own/a"] = Response(200, "<p>own <a href=next>link</a>", HTML)
    site.pages["/other"] = Response(200, "<p>other site<iframe srcdoc=inner></iframe>", HTML)
    html = f"""<main><iframe id=own src=/own/a></iframe>
    <iframe hidden srcdoc=tracker></iframe><div style="height: 20000px"></div>
    <iframe loading=lazy src="http://localhost:{site.port}/other"></iframe>
    <x-card id=card><i>slotted</i></x-card>
    <div><template shadowrootmode=closed><p>declared</p></template></div></main>
    <script>card.attachShadow({{mode: 'closed'}}).innerHTML='<b>closed <slot></slot></b>'</script>
    """
    text = await read(world, site, html, monitor_css="main")
    assert text.split() == [
        "own",
        "link",
        "other",
        "site",
        "inner",
        "closed",
        "slotted",
        "declared",
    ]
    link = await read(world, site, html, monitor_wait="x-card b")
    assert f'<div data-frame="own"><p>own <a href="{site.url}/own/next">' in link


async def test_what_styles_hide_or_strike_and_what_forms_hold_is_written_out(world, site):
    html = """<style>.no {display: none} .veil {visibility: hidden} .old {text-decoration:
    line-through} .through {display: contents} .yes {display: block}
    .late {content-visibility: auto} .far {margin-top: 9000px}</style>
    <p id=a class=no>x</p><p id=b class=veil>x</p><p id=c class=old>9</p>
    <p id=d class=through>x</p><p id=e class=yes hidden>x</p>
    <details><summary>More</summary><p id=f>x</p></details>
    <button aria-expanded=false aria-controls=g>More</button><p id=g class=no>x</p>
    <h2><button aria-expanded=false>More</button></h2><p id=h style="display: none">x</p>
    <input id=i value=1><input id=j type=checkbox><textarea id=k>old</textarea>
    <select id=l><option selected>S<option>M</select><input id=m type=password>
    <div class="far late"><p id=n>x</p></div><p id=o class=veil>comes when scrolled to</p>
    <script>i.value = 2; j.checked = true; k.value = 'new'; l.value = 'M'; m.value = 'hush'</script>
    """
    page = LexborHTMLParser(await read(world, site, html))
    styles = {node.id: node.attrs["style"] for node in page.css("[style]") if node.attrs["style"]}
    assert styles == {"a": "display:none", "b": "display:none", "c": "text-decoration:line-through"}
    assert not page.css("[hidden], #m[value]") and page.css("#i[value='2'] + #j[checked]")
    assert [node.text() for node in page.css("textarea, option[selected]")] == ["new", "M"]


@pytest.mark.parametrize("path", ["/greedy", "/framed"])
async def test_a_page_that_fills_the_memory_fails_alone(world, site, path):
    await world.configure(browser={"max_memory_mb": 150})
    greedy = (
        "const a = []; setInterval(() => a.length < 100 && a.push(new Uint8Array(5e6).fill(1)))"
    )
    site.pages["/greedy"] = Response(200, f"<script>{greedy}</script>", HTML)
    frame = f"<iframe src=http://localhost:{site.port}/greedy></iframe>"
    site.pages["/framed"] = Response(200, frame, HTML)
    await world.create(monitor_url=site.url + path, monitor_wait="b")
    assert "more than 150 MiB of memory" in (await world.run())["error"]
    assert "Rye 1" in await read(world, site, APP, monitor_wait="b")


@pytest.mark.parametrize(("selector", "size"), [("", (1280, 900)), ("img", (30, 20))])
async def test_a_picture_of_the_page_or_an_element(world, site, monkeypatch, selector, size):
    pictures = []

    async def as_picture(self, request):
        pictures.append(page := await screenshot(request, selector))
        return page

    svg = "<svg xmlns='http://www.w3.org/2000/svg' width='30' height='20'/>"
    site.pages["/a.svg"] = Response(200, svg, {"Content-Type": "image/svg+xml"})
    monkeypatch.setattr(Url, "read", as_picture)
    await read(world, site, "<!doctype html><body style='margin:0;height:900px'><img src=a.svg>")
    assert pictures[0].content_type == "image/png" and pictures[0].body.startswith(b"\x89PNG")
    assert struct.unpack(">II", pictures[0].body[16:24]) == size


async def test_a_chromium_that_runs_elsewhere(world, site):
    with LoopbackServer() as free:
        pass
    await world.configure(browser={"endpoint": free.url})
    await world.create(monitor_url=site.url, monitor_wait="b", monitor_css="b", retry_source="none")
    assert f"127.0.0.1:{free.port} cannot be reached (ECONNREFUSED)" in (await world.run())["error"]
    async with chromium(f"--remote-debugging-port={free.port}", "--user-agent=elsewhere"):
        assert "Rye 1" in (await world.run())["message"]
    assert site.requests[-1].headers["User-Agent"] == "elsewhere"


@pytest.mark.parametrize("is_rendered", [False, True])
async def test_a_jobs_own_proxy_wins_over_the_variables(world, site, is_rendered):
    def answering(name):
        def respond(request):
            if name == "own" and request.headers["Proxy-Authorization"] != f"Basic {login}":
                return Response(407, headers={"Proxy-Authenticate": "Basic"})
            return Response(200, f"<b>{name}</b>", HTML)

        return LoopbackServer(respond)

    login = b64encode(b"ann:hush-hush").decode()
    site.pages["/"] = Response(200, "<b>direct</b>", HTML)
    with answering("own") as own, answering("shared") as shared:
        world.environ["http_proxy"] = shared.url
        await world.configure()
        proxy = f"ann:hush-hush@127.0.0.1:{own.port}"
        fields = {"monitor_url": site.url, "monitor_css": "b", "monitor_render": is_rendered}
        job = await world.create(**fields, monitor_proxy=proxy)
        assert job["monitor_proxy"] == f"http://ann:***@127.0.0.1:{own.port}"
        await world.post("apply", toml=(await world.get("export"))["toml"].replace("Report", "Say"))
        assert (await world.run())["message"] == "own"
        await world.edit(monitor_proxy="direct")
        assert "+direct" in (await world.run())["message"]
    with pytest.raises(Refused, match="--monitor-proxy is not a proxy's URL"):
        await world.edit(monitor_proxy="ftp://127.0.0.1")
