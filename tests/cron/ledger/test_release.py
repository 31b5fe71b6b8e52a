"""The rule of release where it meets edits, repeats, refusals, approvals and retention."""

import threading

import pytest

from cron.ledger import retention
from gateway.service.runs.hooks import accept_hook
from tests.cron.ledger.test_parts import CONTENT_FILTER, QUIET, heard, lines
from tests.cron.steps.monitor.test_watch import sees, watching
from tests.support.model import call
from tests.support.world import status, until

NIGHT = {"active_hours": "11:00-12:00"}


def page(price, stock):
    return f'<p class="price">{price} EUR</p>\n<p class="stock">{stock} left</p>\n'


def alerts(hook):
    return [event["message"] for event in hook.events if event["kind"] == "alert"]


def refusing_poison(request):
    return CONTENT_FILTER if "poison" in str(request.json) else "Reported."


@pytest.mark.parametrize("hold", [NIGHT, {"settle": 2}], ids=["held", "settling"])
@pytest.mark.parametrize(
    "edit",
    [{"monitor_css": ".stock"}, {"monitor_ignore": [r"\d+ EUR"]}, {"when": "'x' in text"}],
    ids=["selector", "ignore", "condition"],
)
async def test_new_filters_do_not_erase_a_change_that_waits(world, model, hold, edit):
    await watching(world, page(10, 5), monitor_css="p", **hold)
    assert (await sees(world, page(12, 5)))[0] == "held"
    await world.edit(**edit)
    await sees(world, page(12, 4))
    for _ in range(3):
        await world.next(1200)
    assert heard(model).count("+12 EUR") == 1 and (await world.job())["held"] == 0


async def test_added_lines_that_are_settling_outlast_monitor_only(world, model):
    await watching(world, "A\n", monitor_only="added", settle=3)
    await sees(world, "A\nERROR disk\n")
    await sees(world, "A\n")
    await world.edit(monitor_only="")
    await world.next()
    assert "+ERROR disk" in heard(model)


@pytest.mark.parametrize("later", [["UP", "DOWN"], ["DOWN", "DOWN"]])
async def test_a_finding_that_returns_during_its_approval_is_the_last_word(world, model, later):
    await world.create(script=world.source("DOWN"), tools=["shell"], approve=["shell"])
    model.queue(call("shell", command="true"))
    await world.next()
    for text in (*later, QUIET):
        world.source(text)
        await world.next()
    [approval] = (await world.get("approvals"))["approvals"]
    await world.post("approvals/approve", id=approval["id"])
    await world.tick()
    _, _, *wakes = model.prompts
    if "UP" in later:
        (prompt,) = wakes
        assert prompt.index("UP") < prompt.index("DOWN") and "2 times" not in prompt
    else:
        assert not wakes  # Nothing new was said, so nobody is asked again.
    assert (await world.job())["held"] == 0


@pytest.mark.parametrize("between", ["Reported.", "[CRON_FAILURE]\nI could not."])
async def test_a_refused_finding_is_told_again_after_other_news(world, model, hook, between):
    model.answer = lambda request: CONTENT_FILTER if "poison" in str(request.json) else between
    await world.create(script=world.source(""))
    for text in ("poison", "poison", "all is well", "poison"):
        world.source(text)
        await world.next()
    assert sum("poison" in alert for alert in alerts(hook)) == 2


async def test_the_findings_behind_a_refused_one_are_not_bought_one_by_one(world, model, hook):
    model.answer = refusing_poison
    await world.create(schedule="manual", **NIGHT)
    for text in ("poison", *lines("fine", 30).split()):
        await world.run(context=text)
    await world.tick(3600)
    answered = [prompt for prompt in model.prompts if "poison" not in prompt]
    assert len(answered) == 2 and "".join(answered).count("fine-") == 30
    assert len(alerts(hook)) == 1


async def test_a_refusal_after_a_tool_has_run_is_told_and_narrowed(world, model, hook):
    def answer(request):
        has_run = any(message["role"] == "tool" for message in request.json["messages"])
        return refusing_poison(request) if has_run else call("shell", command="true")

    model.answer = answer
    await world.create(script=world.source(""), tools=["shell"], **NIGHT)
    for text in ("poison", "harmless", QUIET):
        world.source(text)
        await world.next()
    await world.tick(2700)
    assert "poison" in alerts(hook)[0] and "tool call" in alerts(hook)[0]
    assert "## Already Done" in model.prompts[-1] and "harmless" in model.prompts[-1]
    assert "Reported." in hook.messages[-1] and (await world.job())["held"] == 0


async def test_a_hook_whose_script_fails_does_not_cancel_a_release_that_is_due(world, model):
    job = await world.create(schedule="manual", script=world.script("s.sh", "echo one"), **NIGHT)
    assert status(await world.run()) == ("held", "outside_hours")
    world.script("s.sh", "exit 3")
    await accept_hook(world.service, job["id"], "1", "two")
    await world.tick(3600)
    assert "one" in model.prompts[-1] and (await world.job())["held"] == 0


@pytest.mark.parametrize("kind", ["script", "json", "items", "hook"])
async def test_half_a_surrogate_pair_is_stored_and_read(world, model, kind):
    if kind == "script":
        await world.create(script=world.source('{"wakeAgent": true, "a": "\\ud83d news"}'))
    elif kind == "hook":
        job = await world.create(schedule="manual")
        await accept_hook(world.service, job["id"], "1", '{"a": "\\ud83d news"}')
    else:
        await watching(world, '[{"id": 1}]', monitor_json="@", monitor_items=kind == "items")
        world.source('[{"id": 1}, {"id": 2, "name": "\\ud83d news"}]')
    assert status(await world.next()) == "ok" and " news" in heard(model)


async def reporting(world, count):
    await world.configure(cron={"keep_runs": 2})
    await world.create("source", "manual", script=world.source(""), no_agent=True)
    await world.create(schedule="manual", collect_from=["source"])
    for text in lines("report", count).split():
        world.source(text)
        await world.run("source")


async def test_retention_spares_the_reports_that_a_digest_has_not_read(world, model):
    await reporting(world, 6)
    await world.run()
    assert heard(model).count("report-") == 6
    await world.run("source")
    assert len(await world.runs("source")) == 2


async def test_a_digest_that_is_too_far_behind_says_so_once(world, model, hook, monkeypatch):
    monkeypatch.setattr(retention, "MAX_SPARED", 2)
    await reporting(world, 10)
    (alert,) = alerts(hook)
    assert "'job' is so far behind" in alert and len(await world.runs("source")) <= 4


async def test_a_finding_dropped_during_its_wake_leaves_no_approval_behind(world, model):
    await world.create(script=world.source("first"), tools=["shell"], approve=["shell"])
    is_dropped = threading.Event()
    model.answer = lambda request: is_dropped.wait(20) and call("shell", command="true")
    await world.tick(300, wait=False)
    await until(lambda: model.requests)
    await world.post("drop", job_id="job")
    is_dropped.set()
    await world.tick()
    assert not (await world.get("approvals"))["approvals"]
    model.answer = lambda request: "Reported."
    world.source("second")
    assert status(await world.next()) == "ok" and "first" not in model.prompts[-1]


async def test_a_finding_dropped_while_its_wake_waits_for_a_place_is_not_bought(world, model):
    await world.configure(cron={"max_wakes": 1})
    await world.create("slow", "manual")
    await world.create(script=world.source("unwanted"))
    is_dropped = threading.Event()
    model.answer = lambda request: is_dropped.wait(20) and "Reported."
    await world.post("run", job_id="slow")
    await until(lambda: model.requests)
    await world.tick(300, wait=False)
    while not (await world.job())["held"]:
        await world.tick(wait=False)
    await world.post("drop", job_id="job")
    is_dropped.set()
    await world.tick()
    assert len(model.requests) == 1 and (await world.runs())[0]["outcome"] == "cancelled"
