"""The eleven jobs that Hermes 0.19.0 wrote."""

import json
from pathlib import Path

import pytest

from tests.support.world import status

REPORT = "Mock report: 2 items need attention.\n\n- item one\n- item two"


@pytest.fixture(autouse=True)
def after_the_sample_was_made(world):
    world.clock.advance(1798200000 - world.clock.now())  # 2026-12-25 12:00 UTC


async def test_all_arrive_paused_with_their_ids_and_fields(world, hermes, bring):
    await bring()
    jobs = {job["name"]: job for job in (await world.get("/api/crons"))["jobs"]}
    theirs = json.loads(hermes.jobs_file.read_text())["jobs"]
    assert len(theirs) == 11
    assert {n: (j["id"], j["prompt"], j["deliver"], j["state"]) for n, j in jobs.items()} == {
        j["name"]: (j["id"], j["prompt"], j["deliver"], "paused") for j in theirs
    }
    assert jobs["repo-review"]["repeat"] == {"times": 5, "completed": 1}
    assert jobs["repo-review"]["schedule_display"] == "every 1d"
    assert jobs["morning-brief"]["schedule_display"] == "0 9 * * 1-5"
    assert jobs["morning-brief"]["skills"] == ["brief-style", "triage"]
    assert jobs["cheap-headlines"]["model"] == "mock-small"
    assert jobs["evening-digest"]["context_from"] == ["e4fbc00d1768", "21e9ba5c95c3"]
    assert (jobs["inbox-gate"]["script_timeout"], jobs["inbox-gate"]["on_empty"]) == ("1h", "skip")
    assert jobs["backup-check"]["last_status"] == "error"


@pytest.mark.parametrize("in_two_steps", [False, True])
async def test_activate_starts_only_what_can_work(world, bring, in_two_steps):
    if in_two_steps:
        await bring()
    answer = await bring(activate=True)
    reasons = {job["name"]: job["paused_reason"] for job in answer["jobs"] if not job["enabled"]}
    expected = {
        "morning-brief": "TELEGRAM_BOT_TOKEN",
        "quiet-check": "TELEGRAM_BOT_TOKEN",
        "bread": "in the past",
        "repo-review": "/home/user/projects/shop",
        "newsletter": "paused in Hermes",
        "cheap-headlines": "--workdir",
    }
    assert reasons.keys() == expected.keys()
    assert all(expected[name] in reason for name, reason in reasons.items())
    # Hermes's grid, which was at 10:45:55.
    assert (await world.job("disk-watch"))["next_run_at"].startswith("2026-12-25T12:00:55")


async def test_script_jobs_behave_as_they_did(world, endpoint, bring):
    await bring()
    user = world.home.root
    assert status(await world.run("disk-watch")) == ("silent", "empty_output")
    (user / "disk_used_percent").write_text("93")
    assert (await world.run("disk-watch"))["message"] == "Disk is 93% full"

    failed = await world.run("backup-check")
    assert failed["error"] == "Script exited with code 2\nno backup found"

    (user / "inbox").mkdir()
    assert status(await world.run("inbox-gate")) == ("silent", "wake_gate")
    assert not endpoint.requests
    (user / "inbox" / "invoice-1042.pdf").touch()
    assert status(await world.run("inbox-gate")) == "ok"
    [request] = endpoint.requests
    assert request.json["model"] == "mock-large"
    assert "invoice-1042.pdf" in endpoint.prompts[0]
    assert "P1 (today)" in json.dumps(request.json)


async def test_past_output_is_in_the_ledger(world, hermes, bring):
    await bring()
    assert [status(run) for run in await world.runs("inbox-gate")] == [
        ("silent", "wake_gate"),
        "ok",
    ]
    assert status(await world.last("quiet-check")) == ("silent", "silent_marker")
    assert (await world.last("disk-watch"))["message"] == "Disk is 93% full"
    digest = await world.last("evening-digest")
    assert digest["message"] == REPORT
    [original] = (hermes.root / "cron/output/1594da50e020").iterdir()
    assert Path(digest["output_file"]).read_bytes() == original.read_bytes()
    assert (await world.get("markdown", job_id="evening-digest"))["content"] == original.read_text()


async def test_past_reports_feed_the_next_wake(world, endpoint, bring):
    await bring()
    await world.edit("evening-digest", continuity=True)
    await world.run("evening-digest")
    assert endpoint.prompts[0].count(REPORT) == 3
    assert "Summarise the new files" not in endpoint.prompts[0]


async def test_retention_removes_imported_files_too(world, bring):
    await world.configure(cron={"keep_quiet_runs": 1})
    await bring()
    old = (await world.runs("disk-watch"))[0]["output_file"]
    assert Path(old).exists()
    await world.run("disk-watch")
    assert not Path(old).exists()


async def test_a_dry_run_writes_nothing_and_predicts_the_import(world, hermes, bring, fingerprint):
    world.script("disk_watch.sh", "echo mine")
    theirs, ours = fingerprint(hermes.root), fingerprint(world.home.root, "state.db")
    predicted = await bring(dry_run=True, activate=True)
    assert fingerprint(world.home.root, "state.db") == ours
    assert (await world.get("/api/crons"))["jobs"] == []
    assert await bring(activate=True) == predicted | {"dry_run": False}
    assert fingerprint(hermes.root) == theirs
    for job in predicted["jobs"]:
        assert (await world.job(job["id"])).items() <= job.items()


async def test_a_second_import_adds_nothing(world, bring, fingerprint):
    await bring()
    await world.edit("disk-watch", name="mine")
    before = fingerprint(world.home.root, "state.db"), await world.get("/api/crons")
    again = await bring()
    assert not any(job["imported"] for job in again["jobs"])
    assert (fingerprint(world.home.root, "state.db"), await world.get("/api/crons")) == before
    assert len(await world.runs("mine")) == 2
