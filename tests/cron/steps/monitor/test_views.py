"""A change is compared with the view in memory only while that is the baseline's own."""

from cron.records.memory import MonitorState, Snapshot
from cron.steps.monitor import views
from cron.store.tables.snapshots import Snapshots


async def test_the_old_body_is_not_read_again_unless_the_filters_have_changed(world, monkeypatch):
    page = world.source("<p>one</p><b>uno</b>")
    await world.create(monitor_script=page, monitor_css="p", prompt="", message="{finding}")
    await world.run()
    world.source("<p>two</p><b>dos</b>")
    with monkeypatch.context() as patch:
        patch.setattr(Snapshots, "deflated", lambda *given: None)
        assert "-one\n+two" in (await world.run())["message"]
    await world.edit(monitor_css="b")
    world.source("<p>three</p><b>tres</b>")
    assert "-dos\n+tres" in (await world.run())["message"]


async def test_a_look_that_was_not_recorded_is_not_taken_for_the_baseline(world):
    page, gate = world.source("<p>one"), world.script("gate.sh", "echo go")
    await world.create(monitor_script=page, monitor_text=True, script=gate)
    await world.run()
    world.source("<p>two"), world.script("gate.sh", "exit 1")
    await world.run()
    world.source("<p>three"), world.script("gate.sh", "echo go")
    assert "-one\n+three" in (await world.run())["message"]


def test_the_oldest_view_goes_when_they_outgrow_their_room():
    kept, watch, half = (
        views.Views(),
        MonitorState(Snapshot("a")),
        bytes(views.MOST_BYTES // 2 - 1000),
    )
    for job in "abac":
        kept.keep(job, watch, half)
    assert [bool(kept.of(job, watch)) for job in "abc"] == [True, False, True]
