import pytest

from tests.support.model import failure
from tests.support.pdf import pdf
from tests.support.world import status, until


async def watching(world, text="A\n", **fields):
    await world.create(monitor_script=world.source(text), first_run="record", **fields)
    assert status(await world.next()) == ("silent", "first_run")


async def sees(world, text, seconds=300):
    world.source(text)
    return status(await world.next(seconds))


def feed(*titles):
    items = "".join(f"<item><guid>{t}</guid><title>{t}</title></item>" for t in titles)
    return f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


async def test_a_baseline_then_quiet_ticks_then_a_diff(world, model):
    await world.create(monitor_script=world.source("A\n"))
    assert [await sees(world, text) for text in ("A\n", "A\n", "A\n", "B\n")] == [
        "ok",
        "no_change",
        "no_change",
        "ok",
    ]
    baseline, change = model.prompts
    assert "## Monitor Baseline (first run)" in baseline
    assert "## MONITOR CHANGE DETECTED" in change
    assert "-A\n+B" in change


@pytest.mark.parametrize("other", [b"A \n", b"A\r\n", b"\xef\xbb\xbfA\n", b"A\n\x81"])
async def test_the_hash_is_of_the_exact_bytes(world, other):
    await watching(world)
    assert await sees(world, other) == "ok"


async def test_a_change_while_the_model_is_down_is_reported_once_it_is_back(world, model):
    await watching(world)
    model.answer = failure(500)
    assert await sees(world, "B\n") == ("failed", "model_error")
    assert "+B" in (await world.last())["message"]
    model.answer = "B is here."
    run = await world.next(60)
    assert (run["trigger"], run["message"]) == ("retry", "B is here.")
    assert "-A\n+B" in model.prompts[-1]
    assert await sees(world, "B\n") == "no_change"


async def test_a_held_change_is_diffed_from_the_last_reported(world, model):
    await watching(world)
    model.answer = failure(401)
    await sees(world, "B\n")
    assert await sees(world, "C\n") == ("held", "backoff")
    assert await sees(world, "C\n") == "no_change"
    model.answer = "Fine."
    await world.run()
    assert "-A\n+C" in model.prompts[-1] and "+B" in model.prompts[-1]
    await sees(world, "D\n")
    assert "-C\n+D" in model.prompts[-1]


async def test_a_held_change_that_has_reverted_is_reported_as_reverted(world, model):
    await watching(world)
    model.queue(failure(401))
    await sees(world, "B\n")
    await sees(world, "A\n")
    await world.run()
    assert "has since been reverted" in model.prompts[-1]
    assert "-A\n+B" in model.prompts[-1]
    assert await sees(world, "A\n") == "no_change"


async def test_a_script_judges_the_change_and_a_closed_gate_advances_the_baseline(world, model):
    judge = (
        "import json, os; given = json.load(open(os.environ['WAKEGATE_INPUT']))\n"
        "print(given['previous'], '->', given['current'])\n"
        "print(json.dumps({'wakeAgent': int(given['current']) < 300}))"
    )
    await watching(world, "500", script=world.script("judge.py", judge))
    assert [await sees(world, price) for price in ("400", "400", "250")] == [
        ("silent", "wake_gate"),
        "no_change",
        "ok",
    ]
    assert "400 -> 250" in model.prompts[0]
    assert "-400" in model.prompts[0]
    assert not list((world.home.root / "cron" / "tmp").iterdir())


async def test_editing_the_source_during_a_check_drops_its_result(world, model):
    slow = "touch started; until [ -e go ]; do sleep 0.01; done; echo old"
    await world.create(monitor_script=world.script("slow.sh", slow))
    await world.tick(300, wait=False)
    await until((world.home.scripts / "started").exists)
    await world.edit(monitor_script=world.source("new"))
    (world.home.scripts / "go").touch()
    assert status(await world.next(0)) == ("silent", "source_edited")
    await world.next()
    (prompt,) = model.prompts
    assert "Baseline (first run)\n```\nnew" in prompt


async def test_force_wakes_on_an_unchanged_source(world, model):
    await watching(world, "the page")
    assert status(await world.run(force=True)) == "ok"
    assert "the page" in model.prompts[0]


async def test_drop_discards_what_is_held_and_advances_the_baseline(world, model):
    await watching(world)
    model.queue(failure(401))
    await sees(world, "B\n")
    assert (await world.post("drop", job_id="job"))["job"]["held"] == 0
    await sees(world, "C\n")
    assert "-B\n+C" in model.prompts[-1]


async def test_editing_a_filter_neither_wakes_nor_loses_a_change(world):
    await watching(world, "at 10:00 price 5\n")
    await world.edit(monitor_ignore=[r"\d\d:\d\d"])
    assert await sees(world, "at 10:05 price 5\n") == "no_change"
    await world.edit(monitor_ignore=[r"at \S+"])
    assert await sees(world, "at 10:10 price 6\n") == "ok"
    await sees(world, "at 10:15 price 6\n")
    await world.edit(monitor_ignore="")
    assert await sees(world, "at 10:15 price 6\n") == "no_change"


async def test_a_selector_that_stops_matching_is_an_error(world):
    await watching(world, "<p id=a>1</p>", monitor_css="#a")
    assert await sees(world, "<p id=b>1</p>") == ("failed", "monitor_error")
    assert await sees(world, "<p id=a>1</p><p>ad</p>") == "no_change"


async def test_a_pattern_that_never_ends_fails_its_own_run_alone(world, monkeypatch):
    monkeypatch.setattr("cron.steps.monitor.filtering.FILTER_DEADLINE", 1.0)
    await world.create(monitor_script=world.source("a" * 50 + "!"), monitor_ignore=["(a+)+$"])
    await world.create("other", message="Still here")
    await world.tick(300)
    assert "--monitor-ignore" in (await world.last())["error"]
    assert (await world.last("other"))["finished_at"]


async def test_only_added_lines_wake(world):
    await watching(world, "a\nb\n", monitor_only="added")
    assert [await sees(world, text) for text in ("a\n", "a\nb\n")] == ["no_change", "ok"]


async def test_an_added_line_that_scrolls_away_during_a_hold_is_still_reported(world, model):
    await watching(world, monitor_only="added", cooldown="1h")
    for line in "BCD":
        await sees(world, f"{line}\n")
    await world.tick(3600)
    assert [part in model.prompts[1] for part in ("+B", "+C", "+D")] == [False, True, True]
    assert model.prompts[1].count("Current output") == 1


async def test_feed_entries_accumulate_while_held_and_wake_only_once(world, model):
    await watching(world, feed("one"), monitor_feed=True)
    model.queue(failure(401))
    await sees(world, feed("two", "one"))
    await sees(world, feed("three"))
    await world.run()
    assert [title in model.prompts[-1] for title in ("one", "two", "three")] == [False, True, True]
    assert await sees(world, feed("one", "two")) == "no_change"


async def test_a_blip_that_does_not_settle_wakes_nobody(world, model):
    await watching(world, settle=2)
    seen = [await sees(world, f"{letter}\n") for letter in "BAAABBB"]
    settling = ("held", "settling")
    assert seen == [settling, *["no_change"] * 3, settling, settling, "ok"]
    assert len(model.prompts) == 1


@pytest.mark.parametrize("letters", ["BCDEFGHIJKL", "BABABABABAB"])
async def test_a_source_that_never_settles_is_reported_in_the_end(world, letters):
    await watching(world, settle=2)
    assert [await sees(world, f"{letter}\n") for letter in letters].index("ok") == 10


async def test_a_settling_change_needs_no_slot_to_be_released(world):
    await world.create(schedule="manual", monitor_script=world.source("A\n"), settle=3)
    await world.run()
    world.source("B\n")
    assert status(await world.run()) == ("held", "settling")
    run = await world.next(86400)
    assert run["trigger"] == "retry"
    assert "+B" in run["message"]
    assert status(await world.run()) == "no_change"


async def test_the_history_is_bounded_and_keeps_the_baseline(world, monkeypatch):
    monkeypatch.setattr("cron.store.tables.snapshots.MAX_OBSERVATIONS", 5)
    await watching(world, cooldown="1d")
    for number in range(12):
        await sees(world, f"{number}\n")
    job_id = (await world.job())["id"]
    assert len(await world.service.read(lambda tx: tx.snapshots.history(job_id))) == 5
    assert "-0\n+11" in (await world.run(force=True))["message"]


@pytest.mark.parametrize(
    ("body", "filters"),
    [
        (r'{"key": "k3y\/hush\u0026\u00E9+9"}', {"monitor_json": "@"}),
        (r'[{"id": 1, "key": "k3y\/hush&é+9"}]', {"monitor_json": "@", "monitor_items": True}),
        ("<p>k3y&#x2F;hush&amp;&eacute;&#43;9</p>", {"monitor_css": "p"}),
        ("https://example.org/?key=k3y/hush%26%c3%a9%2B9", {}),
    ],
)
async def test_an_escaped_secret_is_masked_before_it_is_decoded(world, model, body, filters):
    (world.home.root / ".env").write_text("API_KEY='k3y/hush&é+9'\n", encoding="utf-8")
    await world.configure()
    await watching(world, "<p>A</p>" if "monitor_css" in filters else "[]", **filters)
    await sees(world, body)
    files = "".join(path.read_text() for path in world.home.root.rglob("*.md"))
    assert "[redacted:API_KEY]" in model.prompts[0] and "[redacted:API_KEY]" in files
    assert "hush" not in files


@pytest.mark.parametrize("as_items", [False, True])
async def test_a_secret_in_a_pdf_is_masked_before_it_is_stored(world, model, as_items):
    (world.home.root / ".env").write_text("API_KEY=hush-hush-9\n")
    await world.configure()
    await watching(world, pdf("Announcement"), monitor_pdf=True, monitor_items=as_items)
    locked = pdf("Announcement", "Use hush-hush-9 now", user_password="", owner_password="owner")
    assert [await sees(world, locked), await sees(world, locked)] == ["ok", "no_change"]
    files = "".join(path.read_text() for path in world.home.root.rglob("*.md"))
    assert "Use [redacted:API_KEY] now" in files and "hush" not in files
