"""The operations behind the panel's views."""

import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from gateway.panel.reply_html import LONGEST_REPLY, reply_html

QUIET = '{"wakeAgent": false}'


def shape(timeline):
    return [
        entry["outcome"] if entry["kind"] == "run" else sum(entry["outcomes"].values())
        for entry in timeline["entries"]
    ]


async def play(world, ticks):
    """A dot is a quiet tick, and anything else has news."""
    for tick in ticks:
        world.source(QUIET if tick == "." else tick)
        await world.tick(300)


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script><img src=x onerror=alert(1)>",
        "<div>\n<iframe src=x></iframe>\n</div>",
        "![chart](https://example.com/a.png)",
        "[a](javascript:alert(1)) [b](JaVaScRiPt&#58;alert(1)) <javascript:alert(1)>",
        "[a](data:image/png;base64,AAAA) [b](/signout) [c](//example.com) [d](#/new)",
        '[a](https://example.com/"onclick="x "b\\" onclick=\\"x")',
        '```js" onclick="x\ncode\n```',
        "| a | b |\n|--:|:-:|\n| <b>1</b> | 2 |",
        "# One\n## Two",
    ],
)
def test_a_reply_has_only_harmless_markup(text):
    tags = {"p", "br", "a", "pre", "code", "h4", "table", "thead", "tbody", "tr", "th", "td"}
    nodes = LexborHTMLParser(reply_html(text)).css("body *")
    assert nodes
    for node in nodes:
        assert node.tag in tags
        assert set(node.attributes) <= {"href", "title", "rel", "target", "class", "data-align"}
        if node.tag == "a":
            assert node.attributes["href"].startswith("https://example.com/")
            assert node.attributes["rel"] == "noopener noreferrer"


@pytest.mark.parametrize("text", ["x" * (LONGEST_REPLY + 1), ">" * 40 + " deep"], ids=len)
def test_a_reply_that_cannot_be_rendered_whole_is_left_as_text(text):
    assert reply_html(text) is None


async def test_only_what_a_model_wrote_is_markdown(world, model):
    model.answer = "**bold**"
    await world.create("asked")
    await world.create("script", script=world.source("**bold**"), no_agent=True)
    await world.create("relayed", script="source.sh", provider="relay")
    pages = {}
    for name in ("asked", "script", "relayed"):
        await world.run(name)
        pages[name] = await world.get("/api/panel/run", job_id=name)
    assert [page["reply"] for page in pages.values()] == ["**bold**"] * 3
    assert [page["reply_html"] for page in pages.values()] == [
        "<p><strong>bold</strong></p>\n",
        None,
        None,
    ]


async def test_a_secret_reaches_no_view(world, model):
    secret = "sk-9f8e7d6c5b4a3210"
    (world.home.root / ".env").write_text(f"TOKEN={secret}\n")
    await world.service.reload()
    model.answer = f"It is **{secret}**."
    await world.create(script=world.source(""), env=["TOKEN"])
    for script in ('echo "$TOKEN"', 'echo "$TOKEN" >&2; exit 1'):
        world.script("source.sh", script)
        await world.run()
        for view in ("overview", "job", "timeline", "run"):
            page = json.dumps(await world.get(f"/api/panel/{view}", job_id="job"))
            assert secret not in page
        assert "It is" in page


async def test_quiet_stretches_count_the_ticks_that_retention_folded(world):
    await world.configure(cron={"keep_quiet_runs": 4})
    await world.create(script=world.source(QUIET), no_agent=True)
    await play(world, "...a.....b..")
    timeline = await world.get("/api/panel/timeline", job_id="job")
    assert shape(timeline) == [2, "ok", 5, "ok", 3]
    assert [entry["rows"] for entry in timeline["entries"][::2]] == [2, 2, 0]
    assert timeline["last_output"] == timeline["entries"][1]["id"]
    assert not timeline["has_more"]


async def test_a_run_being_read_is_neither_folded_nor_paged_away(world):
    await world.create(script=world.source(QUIET), no_agent=True)
    await play(world, "a...bc")
    quiet = (await world.runs())[2]["id"]
    page = await world.get("/api/panel/timeline", job_id="job", limit=1)
    assert (shape(page), page["has_more"]) == (["ok"], True)
    page = await world.get("/api/panel/timeline", job_id="job", limit=1, keep=quiet)
    assert shape(page) == ["ok", "ok", 1, "silent"]


async def test_a_quiet_stretch_owns_up_to_its_model_calls(world, model):
    model.answer = "[SILENT]"
    await world.create(script=world.source(QUIET))
    await play(world, ".a.")
    [stretch] = (await world.get("/api/panel/timeline", job_id="job"))["entries"]
    assert (stretch["outcomes"], stretch["wakes"]) == ({"silent": 3}, 1)


async def test_the_overview_does_not_grow_with_the_jobs(world):
    sizes = []
    for batch in range(2):
        for number in range(30):
            await world.create(f"job {batch}{number:02}", prompt="A long prompt. " * 100)
        page = await world.get("/api/panel/overview")
        sizes.append(len(json.dumps(page)))
    assert (len(page["jobs"]), page["total"]) == (25, 60)
    assert sizes[1] < sizes[0] + 50 < 25_000


async def test_a_copy_is_paused_and_keeps_masked_values(world):
    script = world.script("size.sh", 'echo "${#KEY}"')
    await world.create(script=script, no_agent=True, env=["KEY=seven77"])
    await world.run()
    first, second = [(await world.post("duplicate", job_id="job"))["job"] for _ in range(2)]
    assert (first["name"], second["name"]) == ("job (copy)", "job (copy 2)")
    assert (first["state"], first["env"], first["recent"]) == ("paused", ["KEY=***"], [])
    assert (await world.run(first["id"]))["message"] == "7"


async def test_a_finished_one_shot_can_be_copied(world):
    await world.create(schedule="in 5m", message="Tea.")
    await world.tick(3600)
    assert (await world.post("duplicate", job_id="job"))["job"]["state"] == "paused"


async def test_a_wish_that_is_not_understood_is_named_with_no_flag(world, site):
    site.body = [{"id": 1, "size": 2}, {"id": 2, "size": 3}]
    found = await world.post("/api/panel/watch/look", url=site.url, wish="Tell me about 500")
    assert found["lists"][0]["unread"] == "Tell me about 500" and not found["warnings"]
