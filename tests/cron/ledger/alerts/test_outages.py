from contextlib import ExitStack

import pytest

from cron.store.tables.outbox import Outbox
from gateway.delivery.buttons import usual_choices
from tests.support.http import LoopbackServer, Response
from tests.support.model import failure


def kinds(hook):
    return [event["kind"] for event in hook.events if event["kind"] != "report"]


@pytest.fixture
async def hosts(world):
    await world.configure(cron={"retry_source": []})
    with ExitStack() as stack:
        yield [
            stack.enter_context(LoopbackServer(lambda _: Response(200, "Well."))) for _ in range(4)
        ]


async def watch(world, name, host, schedule="every 5m"):
    await world.create(name, schedule, monitor_url=f"{host.url}/{name}")
    await world.tick()


async def test_a_network_outage_is_one_alert_one_reminder_and_one_recovery(world, hook, hosts):
    for number in range(8):
        await watch(world, f"w{number}", hosts[number % 4])
    for host in hosts:
        host.stop()
    await world.tick(300)
    await world.restart(300)
    assert kinds(hook) == ["alert"]
    assert "8 jobs failing" in hook.messages[-1]
    assert "w0, w1, w2, w3, w4, w5, w6, w7" in hook.messages[-1]
    await world.tick(3600)
    for host in hosts:
        host.start()
    await world.tick(300)
    assert kinds(hook) == ["alert", "alert", "recovery"]
    assert hook.messages[-1].startswith("8 jobs recovered")
    assert (await world.get("incidents"))["incidents"] == []


async def test_a_host_that_stays_dead_is_named_and_has_its_own_recovery(world, hook, hosts):
    for number, host in enumerate(hosts):
        await watch(world, f"w{number}", host)
        host.stop()
    await world.tick(300)
    for host in hosts[1:]:
        host.start()
    await world.tick(300)
    assert any("Still failing: w0" in text for text in hook.messages)
    hosts[0].start()
    await world.tick(300)
    assert kinds(hook) == ["alert", "recovery", "recovery"]
    assert any(text.startswith("Job 'w0' has recovered") for text in hook.messages)


async def test_a_later_job_joins_in_silence_only_on_the_same_host(world, hook, hosts):
    for name, host in (("first", hosts[0]), ("same", hosts[0]), ("other", hosts[1])):
        await watch(world, name, host, "manual")
        await world.run(name)
    for host in hosts[:2]:
        host.respond = lambda _: Response(503)
    await world.run("first")
    await world.run("same")
    assert kinds(hook) == ["alert"]
    await world.run("other")
    assert kinds(hook) == ["alert", "alert"]
    assert "first, other, same" in hook.messages[-1]


async def test_a_job_that_has_not_run_delays_no_recovery_and_alerts_again(world, hook, hosts):
    for name in ("often", "seldom"):
        await watch(world, name, hosts[0], "manual")
    hosts[0].respond = lambda r: Response(503)
    for name in ("often", "seldom"):
        await world.run(name)
    hosts[0].respond = lambda r: Response(200 if "often" in r.path else 503, "Well.")
    await world.tick(60)
    await world.run("often")
    await world.tick(900)
    assert kinds(hook) == ["alert", "recovery"]
    assert "will alert if they still fail: seldom" in hook.messages[-1]
    await world.run("seldom")
    assert kinds(hook) == ["alert", "recovery", "alert"]


async def test_one_acknowledgement_stops_an_outages_reminders(world, hook, hosts):
    for name in "abc":
        await watch(world, name, hosts[0])
    hosts[0].respond = lambda _: Response(502)
    await world.tick(300)
    await world.post("incidents/ack", id=(await world.get("incidents"))["incidents"][0]["id"])
    await world.tick(7200)
    assert kinds(hook) == ["alert"]
    [failed] = [p for p in (await world.get("doctor"))["problems"] if "502" in p["message"]]
    assert failed["count"] == 3


async def test_a_model_outage_carries_each_finding_once_and_loses_none(world, model, hook):
    model.answer = failure(503)
    for name in "abc":
        await world.create(name, script=world.source(f"{name}-first", name))
    await world.tick(300)
    assert kinds(hook) == ["alert"]
    assert all(f"{name}-first" in hook.messages[0] for name in "abc")
    for name in "abc":
        world.source(f"{name}-second", name)
    for _ in range(3):
        await world.tick(300)
    assert kinds(hook) == ["alert", "alert"]
    assert all(f"{name}-second" in hook.messages[1] for name in "abc")
    assert "-first" not in hook.messages[1]
    model.answer, asked = "Read.", len(model.requests)
    for name in "abc":
        await world.run(name)
    read = b"".join(request.body for request in model.requests[asked:]).decode()
    assert all(f"{name}-{word}" in read for name in "abc" for word in ("first", "second"))
    assert kinds(hook) == ["alert", "alert", "recovery"]


async def test_findings_that_do_not_fit_an_alert_follow_in_the_next(world, model, hook):
    model.answer = failure(503)
    for name in "abc":
        await world.create(name, script=world.source(f"{name}-news " + "x" * 7900, name))
    await world.tick(300)
    assert "`wakegate cron held` shows: b, c" in hook.messages[0]
    for _ in range(6):
        await world.tick(300)
    assert [sum(f"{name}-news" in text for text in hook.messages) for name in "abc"] == [1, 1, 1]


async def test_a_job_with_no_later_run_is_not_left_to_its_reminder(world, hook, hosts):
    await watch(world, "first", hosts[0])
    await watch(world, "by-hand", hosts[0], "manual")
    hosts[0].respond = lambda _: Response(503)
    await world.tick(300)
    await watch(world, "last", hosts[0], "in 1m")
    await world.tick(60)
    assert hook.messages[-1].startswith("Job 'last' failed")
    await world.run("by-hand")
    await world.tick(900)
    assert "by-hand" in hook.messages[-1]


async def test_scripts_that_fail_alike_are_one_alert_with_the_models_explanation(
    world, model, hook
):
    model.answer, script = "The network is down.", world.script("a.sh", "echo no route >&2; exit 1")
    for name in "abc":
        await world.create(name, script=script)
    await world.tick(300)
    [alert] = hook.messages
    assert alert.startswith("3 jobs failing") and "The network is down." in alert
    assert len(model.requests) == 1


async def test_a_cause_is_explained_once_an_hour_and_another_cause_apart(world, model, hook):
    model.answer = lambda request: f"Answer {len(model.requests)}."
    for name, error in (("a", "no route"), ("b", "no route"), ("c", "no disk"), ("d", "no route")):
        script = world.script(f"{name}.sh", f"echo {error} >&2; exit 1")
        await world.create(name, "manual", script=script)
    said = [(await world.run(name))["message"] for name in "abc"]
    await world.tick(3600)
    said.append((await world.run("d"))["message"])
    assert [text.partition("Answer ")[2][0] for text in said] == ["1", "1", "2", "3"]


def shelf(host, **fields):
    host.respond = lambda _: Response(200, [{"id": 1, "name": "Kettle", **fields}])


async def watch_shelf(world, name, host, field="price", schedule="every 5m"):
    fields = {"monitor_json": "@", "monitor_items": True, "when": f"{field} < 5", "repair": "off"}
    await world.create(name, schedule, monitor_url=f"{host.url}/{name}", **fields)
    await world.run(name)


async def test_a_redesign_that_blinds_a_sites_watches_is_one_alert(world, hook, hosts):
    shelf(hosts[0], price=9, stock=9)
    for number in range(12):
        await watch_shelf(world, f"w{number:02}", hosts[0], "stock" if number > 9 else "price")
    shelf(hosts[0], cost=9, left=9)
    for _ in range(2):
        await world.tick(300)
    assert kinds(hook) == ["alert"]
    alert = hook.messages[-1]
    assert "12 jobs" in alert and "w10, w11:\nNo item has a value for 'stock'" in alert
    assert "w08, w09:\nNo item has a value for 'price'" in alert and "`price != null and`" in alert
    incidents = (await world.get("incidents"))["incidents"]
    assert len(incidents) == 12 and all("correct the field" in i["summary"] for i in incidents)

    await world.post(
        "incidents/ack", id=next(i["id"] for i in incidents if "stock" in i["summary"])
    )
    await world.restart(3600)
    assert kinds(hook) == ["alert", "alert"]
    assert "10 jobs" in hook.messages[-1] and "stock" not in hook.messages[-1]
    shelf(hosts[0], price=9, stock=9)
    await world.tick(300)
    assert kinds(hook) == ["alert", "alert", "recovery"]
    assert any(text.startswith("12 jobs recovered") for text in hook.messages)


async def test_later_doubts_wait_an_hour_for_each_other_but_not_another_sites(world, hook, hosts):
    names = {"first": hosts[0], "second": hosts[0], "third": hosts[0], "other": hosts[1]}
    for name, host in names.items():
        shelf(host, price=9)
        await watch_shelf(world, name, host, schedule="manual")
    for name, host in names.items():
        shelf(host, price="on request")
        await world.run(name)
    alerts = [event["message"] for event in hook.events if event["kind"] == "alert"]
    assert [text.split()[1] for text in alerts] == ["'first'", "'other'"]
    await world.restart(3600)
    assert "second, third:" in hook.messages[-1] and "is a number" in hook.messages[-1]
    await world.tick(86400)
    assert kinds(hook) == ["alert"] * 3


async def test_a_part_that_many_jobs_cannot_read_is_one_alert(world, hook, hosts):
    for host in hosts:
        shelf(host)
    for number in range(3):
        urls = [hosts[number].url, hosts[3].url]
        await world.create(f"w{number}", monitor_url=urls, monitor_json="@", monitor_items=True)
    await world.tick(300)
    hosts[3].respond = lambda _: Response(503)
    for _ in range(4):
        await world.tick(300)
    assert kinds(hook) == ["alert"]
    assert "w0, w1, w2:" in hook.messages[-1] and "503" in hook.messages[-1]


async def redesign(world, hosts, names, gap):
    def lay_out(kind):
        cards = (f"<li><h3>Kettle {n}</h3><b class={kind}>${n}7</b></li>" for n in range(1, 9))
        page = Response(200, f"<ul>{''.join(cards)}</ul>", {"Content-Type": "text/html"})
        hosts[0].respond = lambda _: page

    lay_out("price")
    fields = {
        "monitor_css": "li",
        "monitor_field": ["name=h3", "price=.price"],
        "when": "price < 5",
    }
    for name in names:
        await world.create(name, monitor_url=f"{hosts[0].url}/{name}", monitor_items=True, **fields)
        await world.tick(gap)
    for _ in range(4):
        await world.tick(75)
    lay_out("cost")
    for _ in range(12):
        await world.tick(75)
    await world.restart(3600)


async def test_a_gathered_repair_of_one_job_can_be_undone_by_a_button(
    world, hook, hosts, monkeypatch
):
    offered, add = [], Outbox.add
    monkeypatch.setattr(
        Outbox, "add", lambda self, entry: offered.append(entry) or add(self, entry)
    )
    await redesign(world, hosts, "ab", 150)
    choices = await world.service.store.read(lambda tx: [usual_choices(tx, e) for e in offered])
    assert [[each.label for each in row] for row in choices] == [["Undo"], ["Undo"]]


@pytest.mark.parametrize("is_staggered", [False, True])
async def test_a_sites_repairs_share_a_message(world, hook, hosts, is_staggered):
    await redesign(world, hosts, "abcd", 75 * is_staggered)
    assert kinds(hook) == ["recovery"] * (1 + is_staggered)
    assert hook.messages[-1].startswith(f"{4 - is_staggered} jobs have mended themselves")
    assert ".price → .cost" in hook.messages[-1]
    assert (await world.get("incidents"))["incidents"] == []


async def test_a_provider_that_words_each_failure_anew_is_one_outage(world, model, hook):
    model.answer = lambda _: failure(429 if (n := len(model.requests)) % 2 else 503, "busy" * n)
    for name in "abc":
        await world.create(name, monitor_script=world.source(name, name))
    for _ in range(3):
        await world.tick(300)
    assert kinds(hook) == ["alert"]


async def test_scripts_that_meet_one_error_in_their_own_lines_are_one_outage(world, model, hook):
    for name in "abc":
        code = f"def check_{name}():\n    raise OSError('no route')\ncheck_{name}()"
        await world.create(name, script=world.script(f"{name}.py", code))
    await world.tick(300)
    assert (kinds(hook), len(model.requests)) == (["alert"], 1)


async def test_an_error_page_that_names_each_path_is_one_outage(world, hook, hosts):
    hosts[0].respond = lambda request: Response(200, f"{request.path} is being moved")
    for name in "abc":
        await world.create(name, monitor_url=f"{hosts[0].url}/{name}", monitor_json="@")
    await world.tick(300)
    assert kinds(hook) == ["alert"]
