"""A wake that fails after it has acted does not act again."""

import pytest

from tests.support.model import HANG, Say, call, failure
from tests.support.world import status, until

FAILED = ("failed", "model_error")


@pytest.fixture
def tickets(world):
    path = world.home.root / "tickets"
    path.touch()
    return path


def opened(tickets):
    return len(tickets.read_text().split())


@pytest.fixture
def open_ticket(tickets):
    return call("shell", command=f"echo one >> {tickets}; echo ticket 7")


@pytest.fixture
async def job(world, model, open_ticket):
    """Its model opens a ticket whenever it does not know of one, and is down for the next turn."""

    def answer(request):
        return model.after if b"ticket 7" in request.body else open_ticket

    model.answer, model.after = answer, failure(500)
    await world.create(monitor_script=world.source("one\n"), tools=["shell"])


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "ollama"])
@pytest.mark.parametrize("error", [500, 401])
async def test_the_retry_carries_on_with_the_result(world, model, hook, job, tickets, api, error):
    await world.configure(providers={"main": {"api": api}})
    model.after = failure(error)
    assert status(await world.run()) == FAILED
    assert all(words in hook.messages[0] for words in ("1 tool call", "carries on", "echo one"))
    model.after = "Opened."
    await world.restart()
    await world.tick(3600)
    assert (opened(tickets), model.tool_results) == (1, ["ticket 7"])
    assert "Opened." in hook.messages and (await world.job())["held"] == 0
    world.source("two\n")
    assert status(await world.next()) == "ok" and opened(tickets) == 2


async def test_a_timeout_is_carried_on(world, model, job, tickets):
    await world.edit(timeout="2s")
    model.after = HANG
    assert status(await world.run()) == ("failed", "timeout")
    await world.edit(timeout="10m")
    model.after = "Opened."
    assert status(await world.next(60)) == "ok" and opened(tickets) == 1


async def test_a_crash_in_a_turn_runs_only_the_calls_that_had_not_begun(
    world, model, hook, job, tickets, open_ticket
):
    slow = call("shell", command=f"echo two >> {tickets}; sleep 60")
    last = call("shell", command=f"echo three >> {tickets}")
    model.queue(Say(calls=open_ticket.calls + slow.calls + last.calls))
    model.after = "Opened."
    await world.post("run", job_id="job")
    await until(lambda: opened(tickets) == 2)
    await world.restart()
    assert status(await world.next(60)) == "ok" and "2 tool calls" in hook.messages[0]
    assert tickets.read_text().split() == ["one", "two", "three"]
    assert "may or may not" in model.tool_results[1]


async def test_a_later_change_gets_a_wake_of_its_own(world, model, job, tickets):
    model.after = "Opened."
    await world.run()
    model.after = failure(500)
    world.source("two\n")
    await world.run()
    world.source("three\n")
    model.after = "Opened."
    await world.run()
    await world.tick()
    assert "-two\n+three" in model.prompts[-1] and opened(tickets) == 3


@pytest.mark.parametrize("change", ["prompt", "job's model", "config's model"])
async def test_a_new_conversation_is_told_what_was_done(world, model, job, tickets, change):
    await world.run()
    if change == "config's model":
        await world.configure(providers={"main": {"model": "other"}})
    else:
        await world.edit(**{change.split()[-1]: "other"})
    model.after = "Opened."
    assert status(await world.run()) == "ok" and opened(tickets) == 1
    assert "## Already Done" in model.prompts[-1] and model.tool_results == []


async def test_a_dropped_finding_takes_its_progress_with_it(world, model, job, tickets):
    await world.run()
    await world.post("drop", job_id="job")
    world.source("two\n")
    model.after = "Opened."
    assert status(await world.run()) == "ok" and opened(tickets) == 2


async def test_an_interrupted_answer_to_a_reply_is_carried_on(world, model, hook, job, tickets):
    model.queue("Shall I open a ticket?")
    report, model.after = await world.run(), HANG
    await world.post("reply", run_id=report["id"], text="Yes.", channel="hook")
    await world.tick(wait=False)
    await until(lambda: len(model.requests) == 3)
    model.after = failure(500)
    await world.restart()
    assert opened(tickets) == 1 and model.tool_results == ["ticket 7"]
    assert "could not answer" in hook.messages[-1] and "1 tool call" in hook.messages[-1]
