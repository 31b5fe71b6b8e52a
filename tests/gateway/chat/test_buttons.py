"""Each button, from the message to its effect, on every service that listens."""

import json

import pytest

from tests.support.chats import NtfyPhone
from tests.support.http import LoopbackServer, Response
from tests.support.model import call
from tests.support.world import status, until

typed = pytest.mark.parametrize("chat", ["telegram", "slack"], indirect=True)


async def test_snooze_holds_findings_and_can_be_ended(world, phone):
    await world.create(monitor_script=world.source("one\n"))
    menu = await phone.tap(await phone.report(), "Snooze")
    snoozed = await phone.tap(menu, "8 hours")
    assert "snoozed until 2027-01-08 18:00" in snoozed.text
    assert "stale" in (await phone.tap(menu, "1 hour")).text
    world.source("two\n")
    assert status(await world.next()) == ("held", "snoozed")
    await phone.tap(snoozed, "End the snooze")
    await world.tick()
    assert "+two" in (await phone.next()).text
    first, second = await phone.actions()
    assert "on phone snoozed it" in first and "on phone ended the snooze" in second
    if not isinstance(phone.chat, NtfyPhone):
        assert first.startswith(f"ada ({phone.chat.user})")
        await until(lambda: not menu.has_buttons)


async def test_why_explains_that_run_and_not_the_latest(world, phone):
    await world.create(script=world.source("first news"))
    report = await phone.report()
    world.source("second news")
    await phone.report()
    why = await phone.tap(report, "Why")
    assert "the script opened the gate" in why.text and "first news" in why.text
    again = await phone.tap(report, "Why")
    assert ("stale" in again.text) == isinstance(phone.chat, NtfyPhone)


async def test_an_alert_is_acknowledged_retried_and_paused(world, phone):
    await world.create(script=world.script("s.sh", "exit 3"), no_agent=True, prompt="")
    alert = await phone.report()
    assert list(alert.buttons) == ["Acknowledge", "Retry", "Pause", "Why"][: len(alert.buttons)]
    assert "no more reminders" in (await phone.tap(alert, "Acknowledge")).text
    assert (await world.get("incidents"))["incidents"][0]["state"] == "acknowledged"
    assert "is running" in (await phone.tap(alert, "Retry")).text
    assert "the script failed" in (await phone.next()).text
    paused = await phone.tap(alert, "Pause")
    assert (await world.job())["paused"]
    await phone.tap(paused, "Resume")
    assert "stale" in (await phone.tap(alert, "Pause")).text and not (await world.job())["paused"]
    assert len(await phone.actions()) == 4


async def test_less_like_this_mutes_and_undoes(world, phone):
    def page(points):
        return world.source(json.dumps([{"id": 1, "title": "A story", "points": points}]))

    await world.create(
        monitor_script=page(1), monitor_json="@", monitor_items=True, first_run="record"
    )
    await world.run()
    for points in (2, 3):
        page(points)
        report = await phone.report()
    menu = await phone.tap(report, "Less like this")
    assert list(menu.buttons) == ["1. A story", "2. changes of points", "3. changed items"]
    assert "changes of points: 2 changes and 2 wakes, which is everything" in menu.text
    muted = await phone.tap(menu, "2. changes of points")
    page(4)
    assert (await world.run())["message"] is None
    await phone.tap(muted, "Undo")
    page(5)
    assert "points" in (await phone.report()).text and (await world.job())["mute"] == []
    assert all("on phone" in each for each in await phone.actions())


@pytest.mark.parametrize("label, runs", [("Approve", 1), ("Deny", 0)])
async def test_an_approval_is_answered_once_also_after_a_restart(world, model, phone, label, runs):
    (marks := world.home.root / "marks").touch()
    command = f"echo '<b>*ran*_&_' >> {marks}"
    await world.create(schedule="manual", tools=["shell"], approve=["shell"])
    model.queue(call("shell", command=command))
    question = await phone.report()
    assert command in question.text
    await phone.restart()
    await phone.tap(question, label)
    for other in ("Approve", "Deny"):
        assert "stale" in (await phone.tap(question, other)).text
    await world.tick()
    assert (await phone.next()).text.endswith("Noted.") and len(marks.read_text().split()) == runs


async def test_a_button_expires(world, phone):
    await world.create(schedule="manual", message="Hello")
    report = await phone.report()
    world.clock.step(31 * 86400)
    assert "stale" in (await phone.tap(report, "Snooze")).text


async def test_a_long_message_comes_as_its_start_and_a_file(world, phone):
    await world.configure(channels={"phone": phone.chat.table | {"attach": True}})
    text = "\n".join(f"line {number} é" for number in range(5000))
    await world.create(script=world.source(text), no_agent=True, prompt="")
    summary = await phone.report()
    assert phone.chat.files == [text] and len(phone.chat.sent) == 1
    assert summary.text.startswith("line 0") and "job.txt" in summary.text and summary.buttons


@typed
async def test_a_reply_gets_the_models_answer_under_it(world, model, phone):
    await world.create(script=world.source("the disk is full"))
    model.queue("Disk: full.", "Since noon.", "/var.")
    message = report = await phone.report()
    for question, expected in (("Since when?", "Since noon."), ("Which & why?", "/var.")):
        phone.chat.write(question, reply_to=message)
        while question not in model.prompts[-1]:
            await world.tick()
        message = await phone.next()
        assert message.text == expected and message.under
        await world.service.courier.wind_down()
    assert "Since noon." in str(model.requests[-1].json)
    assert f"{phone.chat.user}" in (await world.last())["gates"][0]["detail"]
    await world.edit(message="Hello")
    assert "has no model" in (await phone.write("And?", reply_to=report)).text


@typed
async def test_commands(world, phone):
    await world.create("My Job", script=world.source(""), no_agent=True, prompt="")
    for command, expected in (
        ("/status", "healthy.\nJobs: 1 scheduled"),
        ("/Jobs", "My Job: every 5m"),
        ("/pause my job", "'My Job' is paused"),
        ("/why  My Job ", "has been paused"),
        ("/resume “My Job”", "is resumed"),
        ("/costs", "$0.00, 0 wakes"),
        ("/run my jb", "Did you mean"),
        ("/run", "Add a job's name"),
        ("/snooze my job", "for how long?"),
        ("/snooze my job 2h", "snoozed until 2027-01-08 12:00"),
        ("/snooze my job 1 hour 30m", "snoozed until 2027-01-08 11:30"),
        ('/snooze "my job" OFF', "no longer snoozed"),
        ('/costs "my job"', "$0.00"),
        ("/snooze my jb 2h", "no job 'my jb'"),
        ("/snooze my job 2x", "'2x' is not a duration"),
        ("/stauts", "Did you mean 'status'?"),
        ("/help", "watch URL"),
        ("/run my job", "is running"),
    ):
        assert expected in (await phone.write(command)).text
    assert "the script printed nothing" in (await phone.next()).text
    assert len(await phone.actions("my job")) == 6


@typed
async def test_watch_shows_what_it_found_and_waits_for_a_tap(world, phone):
    stories = [{"id": number, "title": f"Story {number}"} for number in range(4)]
    with LoopbackServer(lambda request: Response(200, stories)) as site:
        assert "private" in (await phone.write(f"/watch {site.url} new stories")).text
        assert not site.requests
        await world.configure(web={"allow": ["127.0.0.1"]})
        cancelled = await phone.write(f"/watch {site.url} new stories")
        await phone.tap(cancelled, "Cancel")
        assert "stale" in (await phone.tap(cancelled, "Watch it")).text
        found = await phone.write(f"/watch {site.url} new stories")
        assert "4 items" in found.text and "Story 2" in found.text
        assert (await world.get("/api/crons"))["jobs"] == []
        await phone.tap(found, "Watch it")
        [job] = (await world.get("/api/crons"))["jobs"]
        assert (job["deliver"], job["tools"], job["script"]) == ("phone", [], None)
        while not (await world.job(job["id"]))["last_outcome"]:
            await world.tick()
        stories.append({"id": 9, "title": "Story 9"})
        await world.tick(900)
        assert "Story 9" in (await phone.next()).text
        await world.configure(web={"allow": []}, cron={"retry_source": []})
        asked = len(site.requests)
        assert "private" in (await world.run(job["id"]))["error"] and len(site.requests) == asked


async def test_a_repair_is_undone_and_accepted(world, phone):
    def page(name):
        return world.source(f"<p>Price <b class={name}>49.90 €</b></p>")

    await world.create(monitor_script=page("price"), monitor_css=".price", first_run="record")
    await world.run()
    page("amount")
    mended = await phone.report()
    assert "old options" in (await phone.tap(mended, "Undo")).text
    assert (await world.job())["monitor_css"] == ".price"
    assert "is mended" in (await phone.tap(await phone.report(), "Accept the repair")).text
    assert (await world.job())["monitor_css"] == ".amount"
