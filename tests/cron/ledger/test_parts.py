"""A finding is released only once it is read, told of or dropped, however large it is."""

import re
from pathlib import Path

import pytest

from cron.gates import backlog
from cron.support.errors import Overloaded
from gateway.service.runs.hooks import accept_hook
from tests.cron.steps.monitor.test_watch import watching
from tests.support.model import failure
from tests.support.world import Refused, status

QUIET = '{"wakeAgent": false}'
CONTENT_FILTER = failure(400, "The prompt was filtered.", code="content_filter")


def shop(count, clock="09:00", **prices):
    return "".join(
        f"item {n}: {prices.get(f'item{n}', '12.40')} EUR, in stock, checked at {clock}\n"
        for n in range(count)
    )


def lines(tag, count):
    return "\n".join(f"{tag}-{number}." for number in range(count))


def heard(model):
    return "\n".join(model.prompts)


async def test_a_diff_that_fits_is_shown_whole_with_the_current_text_after_it(world, model):
    await watching(world, shop(300), max_input=100_000)
    world.source(shop(300, "09:05", item150="9.99"))
    assert (await world.next())["parts"] == 1
    (prompt,) = model.prompts
    assert prompt.count("\n+item") == 300 and "+item 150: 9.99" in prompt
    assert prompt.index("+item 299") < prompt.index("Current output")


async def test_what_does_not_fit_follows_at_once_and_is_bought_once(world, model, hook):
    await watching(world, shop(600), cooldown="1h")
    world.source(shop(600, "09:05", item450="9.99"))
    await world.tick(300)
    assert [re.search(r"Part \d of \d", p)[0] for p in model.prompts] == [
        f"Part {n} of 4" for n in range(1, 5)
    ]
    assert all(len(prompt) < 16_500 for prompt in model.prompts)
    assert sorted(map(int, re.findall(r"^\+item (\d+)", heard(model), re.M))) == list(range(600))
    assert [message[-13:] for message in hook.messages] == [f"[Part {n} of 4]" for n in range(1, 5)]
    assert (await world.job())["held"] == 0


@pytest.mark.parametrize("stop", ["failure", "budget", "pause", "crash"])
async def test_an_answered_part_is_not_bought_again_whatever_stops_the_next(world, model, stop):
    calls = 1 if stop == "budget" else None
    await world.create(schedule="manual", script=world.source(lines("a", 5000)), daily_calls=calls)
    model.queue("First.", *[failure(401)] * (stop == "failure"))
    assert (await world.run())["parts"] == 3
    if stop == "pause":
        await world.post("pause", job_id="job")
    await (world.restart() if stop == "crash" else world.tick())
    assert (await world.job())["held"] == (stop != "crash")
    await world.edit(daily_calls="")
    await world.post("resume", job_id="job")
    await world.tick(3600)
    answered = [p for n, p in enumerate(model.prompts) if (n, stop) != (1, "failure")]
    assert re.findall(r"a-(\d+)\.", "".join(answered)) == [str(n) for n in range(5000)]


async def test_past_max_parts_the_owner_gets_one_incident_and_the_file_has_it_all(
    world, model, hook
):
    model.answer = "[SILENT]"
    await watching(world, lines("old", 900), max_input=1000, max_parts=2)
    for tag in ("new", "newer", "newest"):
        world.source(lines(tag, 100 + len(tag)))
        await world.tick(300)
    assert len(model.prompts) == 6
    (alert,) = hook.messages
    assert "--max-parts" in alert
    first = next(run for run in await world.runs() if run["unread"])
    assert f"did not read {first['unread']:,}" in first["warnings"][0]
    assert first["output_file"] in alert
    assert Path(first["output_file"]).read_text().count("\n-old-") >= 900
    assert [i["count"] for i in (await world.get("incidents"))["incidents"]] == [3]
    world.source(lines("newest", 107))
    await world.tick(300)
    assert not (await world.job())["needs_attention"]


async def test_retention_spares_the_newest_files_that_hold_an_unread_part_and_tells_of_the_rest(
    world, model, hook
):
    await world.configure(cron={"keep_runs": 2})
    script = world.source("")
    await world.create("job", "manual", script=script, max_input=200, max_parts=1)
    for number in range(25):
        world.source(lines(f"n{number}", 100) if number < 22 else "A short one.")
        await world.run()
        assert sum("being deleted" in text for text in hook.messages) == (number >= 20)
    files = [Path(run["output_file"]).read_text() for run in await world.runs() if run["unread"]]
    assert len(files) == 20 and "n2-" in files[0] and "n21-" in files[-1]


async def test_a_remainder_that_cannot_be_written_down_stays_held(world, model):
    await world.create(script=world.source(lines("a", 100)), max_input=200, max_parts=1)
    folder = Path(world.service.setup.output_dir((await world.job())["id"]))
    folder.rmdir()
    folder.touch()
    assert "could not be written" in (await world.run())["warnings"][0]
    assert (await world.job())["held"] == 1


@pytest.mark.parametrize("blip", ["Too many requests\n", "\n"])
async def test_a_page_that_comes_back_is_compared_with_how_it_was(world, model, blip):
    await watching(world, shop(600))
    world.source(blip)
    await world.tick(300)
    asked = len(model.prompts)
    world.source(shop(600, item300="9.99"))
    await world.tick(300)
    (prompt,) = model.prompts[asked:]
    assert re.findall(r"^\+item.*?EUR", prompt, re.M) == ["+item 300: 9.99 EUR"]


async def test_a_change_after_a_held_first_look_is_shown(world, model):
    await world.create(monitor_script=world.source(shop(600)), active_hours="11:00-12:00")
    await world.next()
    world.source(shop(600, item300="9.99"))
    await world.next()
    await world.tick(3000)
    assert "+item 300: 9.99" in heard(model)


async def test_every_state_of_a_held_source_is_heard(world, model):
    await watching(world, "a\nprice 1\n", active_hours="11:00-12:00")
    for text in ("a\nprice 2\n", "a\nprice 1\n", "price 3\n", "a\nprice 4\n"):
        world.source(text)
        await world.next()
    await world.tick(2400)
    (prompt,) = model.prompts
    assert all(line in prompt for line in ("+price 2", "+price 3", "-a", "-price 1\n+price 4"))


def feed(count):
    items = "".join(
        f"<item><guid>{n}</guid><title>Entry {n}.</title>"
        f"<description>{'word ' * 60}</description></item>"
        for n in range(count)
    )
    return f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


async def test_every_new_entry_is_heard_whole(world, model):
    await watching(world, feed(1), monitor_feed=True)
    world.source(feed(81))
    await world.tick(300)
    told = re.findall(r"New: Entry (\d+)\.\n.*\n- (?:word ){50}", heard(model))
    assert told == [str(n) for n in range(1, 81)]


async def test_a_new_item_is_read_before_a_change_in_every_other(world, model):
    def table(count, day):
        return "Id,Name,Day\n" + "".join(f"{n},Shop {n}.,{day}\n" for n in range(count))

    await watching(world, table(300, "Monday"), monitor_csv=True, max_input=2000, max_parts=1)
    world.source(table(301, "Tuesday"))
    assert (await world.next())["unread"] and "New: Shop 300." in heard(model)


@pytest.mark.parametrize(
    ("fields", "texts", "news"),
    [
        ({"monitor_feed": True}, [feed(1), feed(2), feed(1)], "Entry 1."),
        ({"monitor_only": "added"}, ["a\n", "a\nERROR disk\n", "b\n"], "+ERROR disk"),
        ({"monitor_only": "added"}, ["a\n", "a\nERROR disk\n", "ERROR disk\nb\n"], "+ERROR disk"),
        ({"monitor_only": "added"}, ["a\nb\n", "\n", "a\nb\n"], None),
        ({"monitor_only": "removed"}, ["a\nb\n", "a\n", "a\nb\n"], None),
    ],
)
async def test_what_arrives_while_settling_piles_up(world, model, fields, texts, news):
    texts = [text.lstrip("\n") for text in texts]
    await watching(world, texts[0], settle=3, **fields)
    for text in [*texts[1:], *texts[-1:] * 5]:
        world.source(text)
        await world.tick(300)
    assert [prompt.count(news) for prompt in model.prompts] == [1] * bool(news)


async def test_an_edit_keeps_a_settling_finding(world, model):
    await watching(world, settle=3, arg=["eu"])
    world.source("B\n")
    await world.next()
    assert (await world.edit(arg=["us"]))["held"] == 1
    await world.tick()
    assert "-A\n+B" in heard(model)


async def test_a_digest_reads_every_report(world, model):
    await world.create("source", "manual", no_agent=True, script=world.source(""))
    for number in range(40):
        world.source(f"report-{number}. {'x' * 400}")
        await world.run("source")
    await world.create(collect_from=["source"], max_input=2000)
    await world.tick(300)
    assert re.findall(r"report-(\d+)\. x{400}", heard(model)) == [str(n) for n in range(40)]
    assert status(await world.next()) == ("silent", "nothing_new")


async def test_every_accepted_hook_is_heard_and_a_full_job_pushes_back(world, model, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_FINDINGS", 12)
    await world.create(schedule="manual", active_hours="11:00-12:00")
    for number in range(12):
        await accept_hook(world.service, "job", str(number), f"hook-{number}. {'x' * 15_000}")
        await world.tick()
    with pytest.raises(Overloaded):
        await accept_hook(world.service, "job", "late", "one more")
    await world.tick(3600)
    assert re.findall(r"hook-(\d+)\. x{15000}", heard(model)) == [str(n) for n in range(12)]
    assert re.findall(r"Part (\d+) of 12", heard(model)) == [str(n) for n in range(1, 13)]


async def test_a_full_job_stops_looking_says_so_once_and_catches_up(
    world, model, hook, monkeypatch
):
    monkeypatch.setattr(backlog, "MAX_FINDINGS", 2)
    await watching(world, monitor_only="added", active_hours="11:00-12:00")
    for count in range(1, 6):
        world.source(lines("log", count))
        await world.next()
    assert status(await world.last()) == ("held", "backlog_full")
    assert ["limit" in message for message in hook.messages] == [True]
    await world.tick(1800)
    assert re.findall(r"^\+log-(\d)", heard(model), re.M) == list("01234")
    assert not (await world.job())["needs_attention"]


@pytest.mark.parametrize("fields", [{"provider": "relay"}, {"message": "{name}: {finding}"}])
async def test_a_long_relayed_change_names_the_file_that_has_it_whole(world, hook, fields):
    await watching(world, lines("old", 3000), **fields)
    world.source(lines("new", 3000))
    await world.tick(300)
    more, path = re.search(r"and ([\d,]+) more lines, in (.*)", hook.messages[-1]).groups()
    assert int(more.replace(",", "")) + len(re.findall(r"\n[-+]", hook.messages[-1])) == 6000
    assert len(set(re.findall(r"\n\+new-\d+", Path(path).read_text()))) == 3000


async def test_a_message_can_ask_for_the_whole_change(world, hook):
    await watching(world, lines("old", 3000), message="{name}: {full}")
    world.source(lines("new", 3000))
    await world.tick(300)
    assert "".join(hook.messages).count("\n+new-") == 3000


@pytest.mark.parametrize("together", [False, True])
async def test_a_refused_finding_is_told_raw_and_the_others_go_on(world, model, hook, together):
    model.answer = lambda request: CONTENT_FILTER if "poison" in str(request.json) else "Reported."
    hours = "11:00-12:00" if together else None
    await world.create(script=world.source(""), active_hours=hours)
    for text in ("harmless one", "poison", "harmless two", QUIET):
        world.source(text)
        await world.next()
    await world.tick(2400)
    (alert,) = [event["message"] for event in hook.events if event["kind"] == "alert"]
    assert "poison" in alert and "harmless" not in alert
    answered = "".join(prompt for prompt in model.prompts if "poison" not in prompt)
    assert re.findall(r"harmless \w+", answered) == ["harmless one", "harmless two"]
    assert (await world.job())["held"] == 0


async def test_only_named_findings_are_dropped_and_the_history_says_so(world, model):
    await world.create(script=world.source("first"), active_hours="11:00-12:00")
    await world.next()
    world.source("second")
    await world.next()
    first, second = (await world.get("held", job_id="job"))["findings"]
    assert [first[key] for key in ("kind", "size", "age", "reason")] == [
        "script",
        5,
        300,
        "outside_hours",
    ]
    with pytest.raises(Refused, match="nothing was dropped"):
        await world.post("drop", job_id="job", ids=[first["id"], second["id"] + 1])
    assert (await world.post("drop", job_id="job", ids=[first["id"]]))["dropped"] == 1
    assert status(await world.last()) == ("cancelled", "dropped")
    assert "1 finding dropped: first" in str(await world.get("why", job_id="job", at="10:05"))
    world.source(QUIET)
    await world.tick(3000)
    assert "second" in heard(model) and "first" not in heard(model)


async def test_a_dropped_change_that_was_settling_is_not_found_again(world, model):
    await watching(world, settle=2)
    world.source("B\n")
    await world.next()
    await world.post("drop", job_id="job")
    assert [status(await world.next()) for _ in range(4)] == ["no_change"] * 4


@pytest.mark.parametrize("dry_run", [True, False])
async def test_pruning_says_what_it_discards(world, dry_run):
    await world.create(script=world.source("news"), active_hours="11:00-12:00")
    await world.next()
    applied = await world.post("apply", toml="", prune=True, force=True, dry_run=dry_run)
    assert any("'job' held 1 unreported finding" in text for text in applied["warnings"])


@pytest.mark.parametrize("fields", [{"repeat": 1}, {"schedule": "in 2h"}])
async def test_a_job_whose_only_run_would_just_record_is_warned_of(world, fields):
    given = {"schedule": "5m", "monitor_script": world.source("A"), "first_run": "record"}
    assert "can never report" in (await world.post("create", **given | fields))["warnings"][0]


async def test_a_hook_that_comes_after_the_last_retry_needs_no_later_one(world, model):
    await world.configure(cron={"retry_after": ["1m"]})
    model.answer = failure(500)
    await world.create(schedule="manual")
    await accept_hook(world.service, "job", "1", "the first")
    await world.tick()
    await world.tick(60)
    assert (await world.job())["held_until"] is None
    await accept_hook(world.service, "job", "2", "the second")
    assert status(await world.next(0)) == ("held", "backoff")
    model.answer = "Reported."
    assert status(await world.next(60)) == "ok"
    assert "the first" in model.prompts[-1] and "the second" in model.prompts[-1]
