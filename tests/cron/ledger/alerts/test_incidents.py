import pytest

from cron.records.incident import cause_of
from tests.support.channels import WebhookServer
from tests.support.model import failure


def kinds(hook):
    return [event["kind"] for event in hook.events]


async def failing(world, **fields):
    script = world.script("s.sh", 'echo "no route at $(date +%s.%N), try $RANDOM" >&2; exit 1')
    await world.create(script=script, no_agent=True, **fields)


async def test_fifty_failures_across_a_restart_are_one_incident(world, hook):
    await failing(world, schedule="1h")
    for hour in range(50):
        await (world.restart(3600) if hour == 20 else world.tick(3600))
    told = [run["started_at"][8:13] for run in await world.runs() if run["deliveries"]]
    assert told == ["08T11", "08T12", "08T18", "09T18"]
    (incident,) = (await world.get("incidents"))["incidents"]
    assert incident["count"] == 50
    world.script("s.sh", "")
    for _ in range(2):
        await world.tick(3600)
    assert kinds(hook) == ["alert"] * 4 + ["recovery"]
    assert (await world.get("incidents"))["incidents"] == []


async def test_ack_stops_reminders_but_not_the_recovery(world, hook):
    await failing(world, schedule="2h")
    await world.tick(7200)
    await world.post("incidents/ack", id=(await world.get("incidents"))["incidents"][0]["id"])
    await world.tick(7200)
    world.script("s.sh", "")
    await world.tick(7200)
    assert kinds(hook) == ["alert", "recovery"]


async def test_a_relapse_is_told_and_flapping_holds_back_only_the_recovery(world, hook):
    await failing(world)
    for text in ("exit 1", "") * 6:
        world.script("s.sh", text)
        await world.next()
    assert kinds(hook) == ["alert", "recovery", "alert", "recovery", "alert"]
    assert "worked for an hour" in hook.messages[-1]
    await world.next(3600)
    assert kinds(hook)[5:] == ["recovery"]


async def test_a_recovery_ends_the_acknowledgement(world, hook):
    await failing(world)
    world.script("s.sh", "exit 1")
    await world.next()
    await world.post("incidents/ack", id=(await world.get("incidents"))["incidents"][0]["id"])
    for text, seconds in (("", 300), ("exit 1", 300), ("exit 1", 3600)):
        world.script("s.sh", text)
        await world.next(seconds)
    assert kinds(hook) == ["alert", "recovery", "alert", "alert"]
    assert hook.messages[-1].startswith("Still failing")


async def test_another_cause_alerts_but_ever_new_causes_do_not_flood(world, hook):
    await failing(world)
    for word in ("red", "green", "blue", "cyan", "pink", "grey"):
        world.script("s.sh", f"echo {word} >&2; exit 1")
        await world.next()
    assert kinds(hook) == ["alert"] * 3


async def test_a_quiet_tick_is_no_recovery_of_the_model(world, model, hook):
    model.answer = failure(401)
    await world.create(script=world.source("first"))
    await world.next()
    for text in ('{"wakeAgent": false}', "second", "second"):
        world.source(text)
        await world.next()
    assert kinds(hook) == ["alert", "alert"]
    assert "second" in hook.messages[1]
    assert "first" not in hook.messages[1]
    model.answer = "Both."
    await world.run()
    assert kinds(hook)[2:] == ["recovery", "report"]


async def test_each_finding_that_the_model_gives_up_on_is_told_once(world, model, hook):
    model.answer = "[CRON_FAILURE]\nI cannot."
    await world.create(script=world.source(""), alert_after=3)
    for text in ("first", "first", "second", "second"):
        world.source(text)
        await world.next()
    assert [message.split("\n")[-1] for message in hook.messages] == ["first", "second"]


async def test_alert_after_counts_failures_in_a_row(world, hook):
    await failing(world, alert_after=3)
    for text in ("exit 1", "exit 1", "", "exit 1", "exit 1"):
        world.script("s.sh", text)
        await world.next()
    assert kinds(hook) == []
    await world.next()
    assert kinds(hook) == ["alert"]


async def test_a_last_run_alerts_whatever_alert_after_says(world, hook):
    await failing(world, schedule="in 5m", alert_after=3)
    await world.next()
    assert kinds(hook) == ["alert"]


async def test_a_script_is_retried_only_when_asked(world, hook):
    script = world.script("s.sh", "[ -e once ] || { touch once; exit 1; }; echo fine")
    await world.create(script=script, no_agent=True, retry_source="5s,10s")
    assert (await world.next())["message"] == "fine"
    assert (kinds(hook), world.clock.skipped) == (["report"], [5])


async def test_alerts_follow_the_job_then_the_config_then_its_reports(world, hook):
    with WebhookServer() as ops, WebhookServer() as pager:
        await world.configure(
            channels={"ops": ops.table, "pager": pager.table}, delivery={"alerts": "OPS"}
        )
        await failing(world)
        await failing(world, name="paged", alert_to="pager")
        await world.tick(300)
    assert [[event["job_name"] for event in s.events] for s in (hook, ops, pager)] == [
        [],
        ["job"],
        ["paged"],
    ]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("failed at Mon Jan 4 10:00:01 2027", "failed at Tue Feb 9 11:30:59 2027", True),
        ("request req_8fa3 of /tmp/tmpab.json", "request req_11c9 of /tmp/tmpzq.json", True),
        ("It answered HTTP 502 Bad Gateway.", "It answered HTTP 503 Service Unavailable.", True),
        ("It answered HTTP 401.", "It answered HTTP 404.", False),
        ("磁盘已满", "连接失败", False),
    ],
)
def test_what_makes_one_cause(one, other, same):
    assert (cause_of("error", one) == cause_of("error", other)) == same
