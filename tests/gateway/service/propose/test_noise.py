import json
import random

import pytest

from cron.propose.options import as_flags
from tests.support.world import Refused, status


def page(minute, state="open"):
    return f"Updated 10:{minute:02}\nThe bridge is {state}\nid {minute % 2}x\n"


async def watch(world, texts, **fields):
    await world.create(monitor_script=world.source(""), **fields)
    for text in texts:
        world.source(text)
        await world.tick(300)


async def test_a_suggestion_is_backtested_and_saved_only_when_asked(world, model):
    await watch(world, [page(n) for n in range(8)], monitor_ignore=[r"id \dx"])
    before = await world.job()
    answer = await world.post("noise", job_id="job")
    [suggestion] = answer["suggestions"]
    assert (suggestion["wakes_before"], suggestion["wakes_after"]) == (8, 1)
    assert suggestion["flags"][:2] == ["--monitor-ignore", r"id \dx"]
    assert "10:0" in suggestion["hides"][0]
    assert not answer["applied"] and await world.job() == before and len(model.requests) == 8

    assert (await world.post("noise", job_id="job", apply=True))["applied"]
    assert (await world.job())["monitor_ignore"] == suggestion["fields"]["monitor_ignore"]
    world.source(page(9))
    assert status(await world.next()) == "no_change"
    world.source(page(10, "shut"))
    assert status(await world.next()) == "ok"
    assert "No noise was found" in (await world.post("noise", job_id="job"))["note"]


async def test_the_watched_value_is_never_hidden_unasked(world):
    await watch(world, [f"Kettle\nPrice: ${20 + n * 7 % 11}.99\nIn stock\n" for n in range(12)])
    before = await world.job()
    answer = await world.post("noise", job_id="job", apply=True)
    assert not answer["applied"] and await world.job() == before
    assert "looks like what you are watching" in answer["note"]
    assert [suggestion["recommended"] for suggestion in answer["suggestions"]] == [False]


async def test_the_jobs_own_kind_of_change_is_kept(world):
    await watch(world, [page(n) for n in range(6)], monitor_only="removed")
    await world.post("noise", job_id="job", apply=True)
    job = await world.job()
    assert job["monitor_ignore"] and job["monitor_only"] == "removed"


async def test_it_says_why_it_has_nothing_to_go_on(world):
    await watch(world, [page(1), page(2)])
    await world.create("gated", script=world.source("x"))
    for job, note in (("job", "too little history: 2 observations"), ("gated", "has no monitor")):
        answer = await world.post("noise", job_id=job, apply=True)
        assert note in answer["note"] and not answer["suggestions"] and not answer["applied"]


def test_a_pattern_that_starts_with_a_dash_stays_a_value():
    fields = {"monitor_text": True, "monitor_ignore": [r"-\d+", "a b"]}
    assert as_flags(fields) == [
        "--monitor-text",
        r"--monitor-ignore=-\d+",
        "--monitor-ignore",
        "a b",
    ]


def stories(tick):
    """One is new on every fifth tick, and the points of all rise on every tick."""
    ids = range(tick // 5, tick // 5 + 6)
    rows = [{"id": n, "title": f"Story {n}", "url": f"https://a.example/{n}"} for n in ids]
    return [row | {"points": tick * 3 + row["id"], "stock": tick // 2} for row in rows]


async def test_a_list_gets_counts_and_numbered_proposals_from_safest_to_quietest(world):
    await watch(world, [json.dumps(stories(tick)) for tick in range(16)])
    answer = await world.post("noise", job_id="job")
    [found] = answer["lists"]
    counts = {change["field"] or change["kind"]: change["ticks"] for change in found["changes"]}
    assert (found["key"], counts) == (["id"], {"added": 3, "removed": 3, "points": 15, "stock": 7})
    offered = answer["suggestions"]
    assert [each["number"] for each in offered] == list(range(1, len(offered) + 1))
    [best] = [each for each in offered if each["recommended"]]
    assert best["fields"]["mute"] == ["field:points"] and best["wakes_after"] == 9
    assert offered[-1]["name"].startswith("New items only") and offered[-1]["wakes_after"] == 3
    assert any("of stock" in line for line in offered[-1]["hides"])

    with pytest.raises(Refused, match="no proposal 9"):
        await world.post("noise", job_id="job", apply=9)
    await world.post("noise", job_id="job", apply=len(offered))
    world.source(json.dumps(stories(19)))
    assert status(await world.next()) == "no_change"
    world.source(json.dumps(stories(20)))
    assert "New: Story 9" in (await world.next())["message"]


async def test_a_field_that_the_prompt_names_is_left_in(world):
    await watch(world, [json.dumps(stories(tick)) for tick in range(8)], prompt="Mind the points.")
    await world.post("noise", job_id="job", apply=True)
    assert (await world.job())["mute"] == []


def title(n):
    words = "storm bridge council market school harbour railway garden museum festival clinic"
    return " ".join(random.Random(n).sample(words.split(), 5)).capitalize() + f" no{'xyz'[n % 3]}"


def quake(n):
    return f"2026-03-{1 + n // 24:02} {n % 24:02}:10", f"{n * 7 % 50 / 10}", f"{100 + n * 13}"


LISTINGS = {
    "headlines that all turn over": lambda tick: (
        "<html><h1>News</h1><ul>"
        + "".join(f'<li><a href="/{n}">{title(n)}</a>' for n in range(tick * 4, tick * 4 + 4))
        + "</ul><p>About us",
        title(tick * 4 + 3),
    ),
    "rows that are only numbers": lambda tick: (
        "<html><table><tr><th>Time<th>Size<th>Depth"
        + "".join("<tr><td>" + "<td>".join(quake(n)) for n in range(tick + 8, tick, -1)),
        quake(tick + 8)[2],
    ),
    "lines that are all alike": lambda tick: (
        "".join(" ".join(quake(n)) + " km\n" for n in range(tick + 9)),
        quake(tick + 8)[2],
    ),
    "a short list of lines that scrolls": lambda tick: (
        "Latest\n" + "".join(f"{title(n)}\n" for n in range(tick * 2 + 3, tick * 2, -1)) + "End\n",
        title(tick * 2 + 3),
    ),
}


@pytest.mark.parametrize("name", LISTINGS)
async def test_plain_apply_never_hides_a_new_row(world, name):
    await watch(world, [LISTINGS[name](tick)[0] for tick in range(15)])
    await world.post("noise", job_id="job", apply=True)
    for tick in range(15, 18):
        body, news = LISTINGS[name](tick)
        world.source(body)
        assert news in (await world.next())["message"]


async def test_what_saves_nothing_is_not_applied(world):
    await watch(world, [json.dumps(stories(0))] * 6)
    answer = await world.post("noise", job_id="job", apply=True)
    assert not answer["applied"] and not (await world.job())["monitor_items"]


def busy_feed(tick, note="Looking into it"):
    """Every tick has a new entry, so no filter can save a wake."""
    entries = "".join(
        f"<item><guid>{n}</guid>\n<title>{title(n)}</title>\n<description>{note}</description>\n"
        f"<content>{'A long text. ' * 80}</content></item>\n"
        for n in range(tick, tick + 4)
    )
    return f'<rss version="2.0"><channel>\n{entries}</channel></rss>'


async def test_a_busy_feed_is_read_as_entries(world):
    await watch(world, map(busy_feed, range(8)), prompt="Sum up each new post.")
    assert (await world.post("noise", job_id="job", apply=True))["applied"]
    world.source(busy_feed(8))
    message = (await world.next())["message"]
    assert title(11) in message and "Removed" not in message and message.count("A long text") < 40


async def test_a_feed_keeps_its_edits_unless_the_prompt_asks_for_new_entries_alone(world):
    await watch(world, map(busy_feed, range(8)), prompt="Say when an incident is updated.")
    assert (await world.post("noise", job_id="job", apply=True))["applied"]
    world.source(busy_feed(7, "Mended"))
    assert "Looking into it → Mended" in (await world.next())["message"]


async def test_a_date_that_every_row_changes_together_is_noise(world):
    def table(month):
        rows = (f"{n},{title(n)},{month:02}/01/2026\n" for n in range(20 + month))
        return "Id,Name,Report Date\n" + "".join(rows)

    await watch(world, map(table, range(1, 8)), prompt="Mind the shops.")
    await world.post("noise", job_id="job", apply=True)
    assert (await world.job())["mute"] == ["field:Report Date"]


async def test_a_prompt_for_new_posts_leaves_one_wake_for_each_with_plain_flags(world):
    def forum(tick):
        posts = [
            {"id": n, "title": title(n), "reads": tick * n, "score": (tick * n * 7) % 11}
            | {"actions": [{"id": 2, "count": tick + n}], "user": {"karma": tick}}
            for n in range(tick // 4, tick // 4 + 6)
        ]
        return json.dumps({"data": {"posts": posts, "after": f"t{tick}"}, "took": tick % 3})

    await watch(world, map(forum, range(13)), prompt="Tell me of each new post.")
    [best] = [
        s for s in (await world.post("noise", job_id="job"))["suggestions"] if s["recommended"]
    ]
    assert " ".join(best["flags"]) == "--monitor-json data.posts --monitor-items --monitor-on added"
    assert (best["wakes_before"], best["wakes_after"]) == (13, 3)


async def test_nothing_is_offered_that_would_save_nothing(world):
    await watch(world, [json.dumps([{"id": n} for n in range(tick + 1)]) for tick in range(3)])
    answer = await world.post("noise", job_id="job")
    assert (answer["observations"], answer["suggestions"]) == (3, [])


async def test_records_are_chosen_over_patterns_that_do_no_better(world):
    def body(tick):
        parts = [{"id": n, "name": title(n), "status": "up"} for n in range(5)]
        return json.dumps({"updated_at": f"2026-03-01T10:{tick:02}:00Z", "parts": parts}, indent=1)

    await watch(world, map(body, range(8)))
    await world.post("noise", job_id="job", apply=True)
    job = await world.job()
    assert (job["mute"], job["monitor_ignore"]) == (["field:updated_at"], [])


async def test_records_are_chosen_when_they_spare_the_text_around_a_diff(world):
    def body(tick):
        rows = [{"id": n, "name": title(n), "price": 5 + (n < tick)} for n in range(60)]
        return json.dumps(rows, indent=1)

    await watch(world, map(body, range(6)), monitor_json="@")
    answer = await world.post("noise", job_id="job", apply=True)
    assert "unchanged text are left out" in answer["suggestions"][0]["summary"]
    world.source(body(6))
    assert "price: 5 → 6" in (await world.next())["message"]


async def test_a_log_of_json_records_still_loses_its_routine_lines(world):
    def line(n, level="info", text="request served"):
        at = f"2026-03-01T10:{n // 60:02}:{n % 60:02}Z"
        return json.dumps({"time": at, "level": level, "msg": text, "id": 7000 + n * 37}) + "\n"

    def log(tick):
        return "".join(map(line, range(5 * tick + 5)))

    await watch(world, map(log, range(12)))
    await world.post("noise", job_id="job", apply=True)
    world.source(log(12))
    assert status(await world.next()) == "no_change"
    world.source(log(12) + line(99, "error", "disk full"))
    assert "disk full" in (await world.next())["message"]


async def test_an_array_is_all_of_its_source_though_its_records_hold_lists(world):
    def body(tick):
        devices = [{"id": n, "kind": "pole"} for n in range(9)]
        return json.dumps([row | {"devices": devices} for row in stories(tick)])

    await watch(world, map(body, range(8)))
    await world.post("noise", job_id="job", apply=True)
    job = await world.job()
    assert (job["monitor_json"], job["mute"]) == ("@", ["field:points"])
