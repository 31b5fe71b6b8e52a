import json
import random

import pytest

from cron.backtest import trial as backtest
from gateway.service.runs import backtest as routes
from tests.support.world import Refused

CLOCK = r"\d\d:\d\d"


@pytest.fixture
def in_this_process(monkeypatch):
    """A worker would not see a lowered bound."""

    async def call(function, *args, **limits):
        return function(*args)

    monkeypatch.setattr(routes, "offload", call)


async def watch(world, texts, **fields):
    await world.create(monitor_script=world.source(texts[0]), **fields)
    await show(world, texts)


async def show(world, texts):
    for text in texts:
        world.source(text)
        await world.tick(300)


async def replay(world, **fields):
    return await world.post("backtest", job_id="job", **fields)


def wakes(answer):
    return answer["wakes_before"], answer["wakes_after"]


def added(answer):
    return sorted(change["diff"].rpartition("\n+")[2] for change in answer["dropped"])


async def test_a_filter_is_priced_and_nothing_changes(world, model):
    await watch(world, [f"10:{n:02}\nprice {5 + n // 6}\n" for n in range(12)])
    job, runs = await world.job(), await world.runs()
    answer = await replay(world, monitor_ignore=[CLOCK])
    assert (answer["observations"], *wakes(answer)) == (12, 12, 2)
    assert answer["saved_usd"] == pytest.approx(10 * runs[0]["cost_usd"])
    assert answer["summary"] == "2 wakes instead of 12 in 12 observations, about $0.0012 less."
    assert [change["at"] for change in answer["dropped"]] == [
        run["started_at"] for n, run in enumerate(runs) if n not in (0, 6)
    ]
    assert (await world.job(), await world.runs(), len(model.requests)) == (job, runs, 12)


async def test_a_replay_counts_the_wakes_that_such_a_job_really_has(world):
    variants = [
        {"cooldown": "17m"},
        {"settle": 2},
        {"settle": 1, "cooldown": "22m", "active_hours": "10:32-11:47"},
        {"monitor_only": "added", "cooldown": "12m"},
    ]
    source = world.source("")
    await world.create(monitor_script=source)
    for number, fields in enumerate(variants):
        await world.create(f"real {number}", monitor_script=source, **fields)
    rng, text = random.Random(1), "a\n"
    for _ in range(20):
        text = rng.choice([text, text, "a\n", "a\nb\n", "c\n"])
        world.source(text)
        slot = world.clock.now() + 300
        while world.clock.now() < slot:  # As the ticker does, stop for each timed release.
            _, due = await world.service.read(lambda tx: tx.jobs.next_due())
            await world.tick(due - world.clock.now())
    for number, fields in enumerate(variants):
        answer, real = await replay(world, **fields), await world.runs(f"real {number}")
        held = bool((await world.job(f"real {number}"))["held"])
        assert answer["wakes_after"] == sum(run["outcome"] == "ok" for run in real) + held, fields


async def test_a_change_that_is_delayed_or_merged_is_not_dropped(world):
    await watch(world, ["1", "2", "3", "4", "4"])
    for hold in ({"cooldown": "1d"}, {"settle": 3}):
        answer = await replay(world, **hold)
        assert wakes(answer) == (4, 2) and answer["dropped"] == []
        assert answer["held_until"] and "still held at the end" in answer["summary"]


async def test_a_hold_is_released_between_ticks(world):
    await watch(world, ["1", "2", "3"])
    answer = await replay(world, cooldown="7m")
    assert wakes(answer) == (3, 3) and answer["held_until"] == "2027-01-08T10:19:00+00:00"


@pytest.mark.parametrize(
    ("texts", "fields", "lost"),
    [
        ("ABAAACCC", {"settle": 2}, ["A", "B"]),
        ("ABAC", {"cooldown": "1d"}, []),
        ("ABA", {"cooldown": "1d"}, []),  # It is reported, as reverted.
        ("ABC", {"cooldown": "1d", "monitor_only": "added"}, []),
    ],
)
async def test_what_came_and_went_unheard_is_dropped(world, texts, fields, lost):
    await watch(world, [f"{letter}\n" for letter in texts])
    assert added(await replay(world, **fields)) == lost


async def test_a_job_that_already_settles_is_compared_as_it_is(world):
    await watch(world, [f"{letter}\n" for letter in "ABAAA"], settle=2)
    answer = await replay(world, settle="")
    assert wakes(answer) == (1, 3) and answer["dropped"] == []


async def test_feed_entries_that_wait_together_are_all_heard(world):
    def feed(*numbers):
        items = "".join(f"<item><guid>{n}</guid><title>Post {n}</title></item>" for n in numbers)
        return f'<rss version="2.0"><channel>{items}</channel></rss>'

    await watch(world, [feed(1), feed(2), feed(3), feed()])
    answer = await replay(world, monitor_feed=True, cooldown="1d")
    assert wakes(answer) == (4, 2)
    assert [change["at"][11:16] for change in answer["dropped"]] == ["10:20"]


async def test_a_rare_loss_is_listed_before_the_clock_ticks(world, in_this_process, monkeypatch):
    await watch(world, [f"tick {n}\nok\n{'DOWN' * (n > 6)}\n" for n in range(10)])
    monkeypatch.setattr(backtest, "MAX_DROPPED", 4)
    answer = await replay(world, monitor_ignore=[r"\d+|DOWN"])
    assert (len(answer["dropped"]), answer["dropped_more"]) == (4, 5)
    assert "+DOWN" in answer["dropped"][0]["diff"]
    assert [change["alike"] for change in answer["dropped"][:2]] == [1, 8]


async def test_a_price_that_moved_is_not_alike_to_the_clock_beside_it(world, in_this_process):
    await watch(world, [f"at 10:0{n} price ${40 + (n > 6)}\n" for n in range(10)])
    first = (await replay(world, monitor_ignore=[r"\d+"]))["dropped"][0]
    assert (first["alike"], "$40" in first["diff"], "$41" in first["diff"]) == (1, True, True)


async def test_a_selector_that_fails_is_never_a_saving_in_silence(world):
    await watch(world, ["<p>1</p>", "<h1>Oops</h1>", "<p>2</p>"])
    answer = await replay(world, monitor_css="p")
    assert answer["errors"] == 1 and "would have failed on 1 observation" in answer["summary"]
    with pytest.raises(Refused, match="fit none of the stored observations"):
        await replay(world, monitor_css="table")


async def test_a_scripts_runs_are_replayed_through_the_holds(world):
    await world.create(script=world.source(""))
    quiet = json.dumps({"wakeAgent": False})
    await show(world, ["one", quiet, "two", "three", quiet])
    answer = await replay(world, cooldown="1h")
    assert (answer["observations"], *wakes(answer), answer["dropped"]) == (5, 3, 2, [])
    with pytest.raises(Refused, match="needs --monitor-url"):
        await replay(world, monitor_sort=True)


async def test_it_says_what_it_could_not_replay(world):
    await world.create(monitor_script=world.source("a"), script=world.script("s.sh", "echo hi"))
    assert "nothing to replay yet" in (await replay(world))["summary"]
    await show(world, ["a"])
    answer = await replay(world, cooldown="1h", prompt="Other.")
    assert "script is not replayed" in answer["summary"] and "--prompt" in answer["warnings"][0]


async def test_an_unknown_price_is_null(world, model):
    del world.config["providers"]["main"]["price"]
    await world.configure()
    await watch(world, ["1", "2"])
    assert (await replay(world, monitor_ignore=[r"\d"]))["saved_usd"] is None


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"monitor_ignore": ["("]}, "not a regular expression"),
        ({"cooldown": "soon"}, "not a duration"),
        ({"monitor_json": "@", "monitor_feed": True}, "Keep one"),
    ],
)
async def test_bad_fields_are_refused(world, fields, complaint):
    await watch(world, ["a"])
    with pytest.raises(Refused, match=complaint):
        await replay(world, **fields)


async def test_a_slow_pattern_is_stopped(world, monkeypatch):
    await watch(world, ["a" * 60 + "!"])
    monkeypatch.setattr(routes, "REPLAY_DEADLINE", 0.5)
    with pytest.raises(Refused, match="replay was stopped"):
        await replay(world, monitor_ignore=["(a+)+$"])


async def test_a_history_that_inflates_past_the_bound_is_replayed_from_its_newest(
    world, in_this_process, monkeypatch
):
    await watch(world, [letter * 100 for letter in "abccde"])
    monkeypatch.setattr(backtest, "MAX_REPLAYED_BYTES", 300)
    answer = await replay(world)
    assert (answer["observations"], answer["wakes_before"]) == (4, 3)
    assert "newest of 6 stored" in answer["summary"]


@pytest.mark.parametrize(
    "fields", [{}, {"monitor_items": True}, {"monitor_sort": True, "when": "'row' not in text"}]
)
async def test_one_empty_look_is_doubted_as_a_real_tick_doubts_it(world, fields):
    rows = "".join(f"row {n}\n" for n in range(12))
    await watch(world, [rows, "", rows, "", ""], first_run="record", message="News", **fields)
    assert [run["outcome"] for run in await world.runs()][1:] == [*["no_change"] * 3, "ok"]
    assert wakes(await replay(world)) == (1, 1)


async def test_it_says_that_the_judge_is_not_asked(world, model):
    await watch(world, ["a"], first_run="record", screen_if="it is about rye")
    assert "--if is not replayed" in (await replay(world))["summary"]
