"""A wake that stops for approval: what is shown, what runs, and what is never paid for twice."""

import json

import pytest

from cron.render.approvals import show_call
from tests.support.model import HANG, Say, call, failure
from tests.support.world import Refused, status, until

WAITING = ("held", "approval")


@pytest.fixture
def marks(world):
    """A file that the model's command adds a line to."""
    return world.home.root / "marks"


@pytest.fixture
def mark(marks):
    return call("shell", command=f"echo ran >> {marks}; echo done")


def count(marks):
    return len(marks.read_text().split()) if marks.exists() else 0


async def asked(world, model, first, **options):
    fields = {"monitor_script": world.source("one\n"), "tools": ["shell", "notepad"]}
    await world.create(**fields | {"approve": ["Shell"]} | options)
    model.queue(first)
    assert status(await world.run()) == WAITING
    [approval] = (await world.get("approvals"))["approvals"]
    return approval


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "ollama"])
async def test_an_approved_call_runs_once_after_a_restart(world, model, hook, marks, mark, api):
    await world.configure(providers={"main": {"api": api}})
    approval = await asked(world, model, mark)
    assert (
        approval["shown"] == mark.calls[0][1]["command"] and approval["shown"] in hook.messages[0]
    )
    assert (await world.last())["state"] == "waiting" and not count(marks)
    await world.restart()
    await world.post("approvals/approve", id=approval["id"], by="ada")
    await world.tick()
    assert (count(marks), len(model.requests), model.tool_results) == (1, 2, ["done"])
    asker, action, resumed = await world.runs()
    assert asker["state"] == "finished" and "ada approved shell" in action["gates"][0]["detail"]
    assert (resumed["message"], hook.messages[1:]) == ("Noted.", ["Noted."])
    assert (await world.job())["held"] == 0
    with pytest.raises(Refused, match="already approved by ada"):
        await world.post("approvals/approve", id=approval["id"])


async def test_gates_keep_running_and_a_later_change_gets_its_own_wake(world, model, mark):
    approval = await asked(world, model, mark)
    assert status(await world.next()) == "no_change"
    world.source("two\n")
    assert status(await world.next()) == WAITING
    assert status(await world.run(force=True)) == WAITING and len(model.requests) == 1
    await world.post("approvals/approve", id=approval["id"])
    await world.tick()
    first, resumed, later = model.prompts
    assert resumed == first and "-one\n+two" in later and (await world.job())["held"] == 0


async def test_a_diff_that_waits_is_not_merged_with_the_next(world, model, mark):
    await world.create(monitor_script=world.source("one\n"), tools=["shell"], approve=["shell"])
    await world.run()
    model.queue(mark)
    for text in ("two\n", "three\n"):
        world.source(text)
        assert status(await world.next()) == WAITING
    await world.post("approvals/deny", id=1)
    await world.tick()
    assert "-one\n+two" in model.prompts[-2] and "-two\n+three" in model.prompts[-1]


@pytest.mark.parametrize("how, told", [("deny", "denied"), (None, "did not approve")])
async def test_a_denial_or_silence_is_told_to_the_model(world, model, marks, mark, how, told):
    approval = await asked(world, model, mark, schedule="manual", approve_timeout="10m")
    await world.tick(599)
    assert len(model.requests) == 1
    if how:
        await world.post(f"approvals/{how}", id=approval["id"])
    await world.tick(1)
    assert told in model.tool_results[0] and not count(marks)
    assert status(await world.last()) == "ok"
    with pytest.raises(Refused, match=r"denied|expired"):
        await world.post("approvals/approve", id=approval["id"])


async def test_each_call_of_a_turn_is_asked_for_and_none_is_repeated(world, model, marks, mark):
    note = call("notepad_set", key="a", value="b")
    approval = await asked(world, model, Say(calls=mark.calls + note.calls + mark.calls))
    await world.post("approvals/approve", id=approval["id"])
    await world.tick()
    assert (count(marks), len(model.requests), status(await world.last())) == (1, 1, WAITING)
    await world.post("approvals/deny", id=approval["id"] + 1)
    await world.tick()
    assert count(marks) == 1 and len(model.tool_results) == 3 and "denied" in model.tool_results[2]


async def test_a_failure_after_the_call_is_retried_from_after_it(world, model, marks, mark):
    approval = await asked(world, model, mark)
    model.answer = failure(503)
    await world.post("approvals/approve", id=approval["id"])
    await world.tick()
    assert status(await world.last()) == ("failed", "model_error")
    model.answer = "Noted."
    assert status(await world.next(60)) == "ok"
    assert (count(marks), model.tool_results) == (1, ["done"])


async def test_a_crash_during_the_call_does_not_run_it_again(world, model, marks):
    approval = await asked(world, model, call("shell", command=f"echo ran >> {marks}; sleep 60"))
    await world.post("approvals/approve", id=approval["id"])
    await world.tick(wait=False)
    await until(lambda: count(marks))
    await world.restart()
    assert status(await world.next(60)) == "ok"
    assert count(marks) == 1 and "may or may not" in model.tool_results[0]


async def test_a_later_finding_is_screened_only_after_the_waiting_wake(world, model, marks, mark):
    await world.create(script=world.source("one"), tools=["shell"], approve=["shell"])
    model.queue(mark)
    await world.run()
    await world.edit(screen_if="it matters")
    world.source("two")
    await world.run()
    await world.post("approvals/approve", id=1)
    await world.tick()
    assert count(marks) == 1 and "two" not in str(model.requests[1].json)
    assert "two" in str(model.requests[2].json) and "it matters" in str(model.requests[2].json)


async def test_a_waiting_wake_keeps_no_place(world, model, mark):
    await world.configure(cron={"max_wakes": 1})
    await asked(world, model, mark)
    await world.create("other")
    assert status(await world.run("other")) == "ok"


@pytest.mark.parametrize("change", ["edit", "drop"])
async def test_an_edit_or_a_drop_withdraws_it(world, model, marks, mark, change):
    approval = await asked(world, model, mark)
    await (world.edit(workdir="/") if change == "edit" else world.post("drop", job_id="job"))
    with pytest.raises(Refused, match="withdrawn"):
        await world.post("approvals/approve", id=approval["id"])
    await world.tick()
    assert not count(marks) and len(model.requests) == (2 if change == "edit" else 1)


async def test_a_dry_run_never_runs_an_approved_call(world, model, marks, mark):
    approval = await asked(world, model, mark)
    await world.post("approvals/approve", id=approval["id"])
    await world.post("test", job_id="job")
    assert not count(marks)


async def test_no_secret_is_stored_or_shown(world, model):
    world.home.dotenv.write_text("MY_TOKEN=very-secret-value\n")
    await world.configure()
    approval = await asked(world, model, call("shell", command="echo very-secret-value"))
    wake = await world.service.read(lambda tx: tx.approvals.wake(approval["id"]))
    assert "very-secret" not in f"{approval}{wake}"


async def test_a_call_too_long_to_read_is_turned_back(world, model):
    await world.create(tools=["shell"], approve=["shell"])
    model.queue(call("shell", command="echo " + "x" * 7000))
    assert status(await world.run()) == "ok" and "Make it shorter" in model.tool_results[0]


@pytest.mark.parametrize("command", ["ls \u202e; rm x", "ls\rrm x", "a ``` b", "\x1b[8mrm x"])
def test_what_a_chat_could_hide_is_shown_escaped(command):
    shown = show_call("shell", {"command": command})
    assert shown.isascii() and "`" not in shown and json.loads(shown) == {"command": command}


async def test_approve_must_name_a_tool_that_can_be_stopped(world, model):
    with pytest.raises(Refused, match="'shel', which the job lacks"):
        await world.create(tools=["shell"], approve=["shel"])
    await world.configure(providers={"cli": {"api": "command", "command": ["cat"]}})
    with pytest.raises(Refused, match="--approve cannot stop"):
        await world.create(tools=["shell"], approve=["shell"], provider="cli")


async def test_a_reply_carries_the_conversation_on(world, model, hook):
    await world.create(script=world.source("the disk is full"), tools=["notepad"], continuity=True)
    model.queue(call("notepad_get", key="a"), "Disk: full.", "Since noon.", "/var.")
    report = await world.run()
    for text in ("Since when?", "Which one?"):
        await world.post("reply", run_id=(await world.last())["id"], text=text, channel="hook")
        await world.tick()
    sent = model.requests[-1].json
    said = ("the disk is full", "Disk: full.", "Since when?", "Since noon.", "Which one?")
    assert all(text in str(sent["messages"]) for text in said) and sent["tools"]
    assert [(e["kind"], e["message"]) for e in hook.events[2:]] == [("answer", "/var.")]
    detail = await world.get("detail", job_id="job", run_id=(await world.last())["id"])
    assert [each["role"] for each in detail["calls"]] == ["follow_up"]
    assert (await world.get("why", job_id="job"))["run"]["id"] == report["id"]
    await world.run()
    assert "Disk: full." in model.prompts[-1] and "/var." not in model.prompts[-1]


async def test_an_old_report_or_another_model_gets_a_recap(world, model):
    await world.create(script=world.source("the disk is full"))
    report = await world.run()
    await world.edit(model="other")
    await world.post("reply", run_id=report["id"], text="Why?")
    await world.tick()
    assert all(text in model.prompts[-1] for text in ("the disk is full", "Noted.", "Why?"))


async def test_a_reply_is_bound_by_the_budget_and_needs_a_model(world, model, hook):
    await world.create(daily_calls=1)
    await world.post("reply", run_id=(await world.run())["id"], text="Why?", channel="hook")
    await world.tick()
    assert len(model.requests) == 1 and "--daily-calls is 1" in hook.messages[-1]
    assert not (await world.job())["needs_attention"]
    await world.create("free", message="Hello")
    with pytest.raises(Refused, match="has no model"):
        await world.post("reply", run_id=(await world.run("free"))["id"], text="Why?")


async def test_a_reply_asks_for_approval_too_and_survives_a_crash(world, model, hook, marks, mark):
    await world.create(schedule="manual", tools=["shell"], approve=["shell"])
    await world.post("reply", run_id=(await world.run())["id"], text="Fix it.", channel="hook")
    model.queue(mark, HANG, "Fixed.")
    await world.tick()
    assert hook.events[-1]["kind"] == "approval" and not count(marks)
    await world.post("approvals/approve", id=1)
    await world.tick(wait=False)
    await until(lambda: len(model.requests) == 3)
    await world.restart()
    assert (count(marks), model.tool_results, hook.messages[-1]) == (1, ["done"], "Fixed.")


async def test_a_snooze_holds_findings_until_it_ends(world, model):
    await world.create(monitor_script=world.source("one\n"))
    await world.run()
    await world.post("snooze", job_id="job", duration="12m", by="ada")
    assert "ada snoozed it until 2027-01-08 10:12" in (await world.last())["gates"][0]["detail"]
    world.source("two\n")
    assert status(await world.next()) == ("held", "snoozed")
    await world.restart(downtime=300)
    assert len(model.requests) == 1
    assert status(await world.next(120)) == "ok" and "-one\n+two" in model.prompts[-1]
    assert (await world.job())["snoozed_until"] is None


async def test_a_snooze_can_be_ended_and_lets_urgent_findings_pass(world, model):
    await world.create(script=world.source("news"))
    await world.post("snooze", job_id="job", duration="1d")
    assert status(await world.next()) == ("held", "snoozed")
    await world.post("snooze", job_id="job")
    assert status(await world.next(0)) == "ok"
    await world.post("snooze", job_id="job", duration="1d")
    world.source('fire\n{"wakeAgent": true, "urgent": true}')
    assert status(await world.next()) == "ok"
