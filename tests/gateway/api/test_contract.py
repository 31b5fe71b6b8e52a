"""The 13 routes that a client written for hermes-webui uses, over TCP."""

import os

import pytest

from gateway.service.webui.routes import snippet, window
from tests.support.http import Response
from tests.support.model import failure

PANEL_FIELDS = (
    "id name prompt skills schedule schedule_display repeat enabled state next_run_at last_run_at "
    "last_status last_error last_delivery_error deliver no_agent script workdir model provider "
    "profile toast_notifications owner_profile read_only"
)


def put_files(world, job_id, count):
    """Their names sort against their ages."""
    folder = world.home.output / job_id
    folder.mkdir(exist_ok=True)
    for number in range(count):
        path = folder / f"{999 - number}.md"
        path.write_text(f"é{number}")
        os.utime(path, (1000 + number, 1000 + number))
    (folder / "draft.md.tmp").write_text("half")
    return folder


async def test_a_job_is_created_listed_paused_resumed_edited_and_deleted(api):
    made = await api.post("/create", prompt="Hi.", schedule="30m", name="a", unknown=1)
    job_id = made["job"]["id"]
    assert made["ok"] is True
    assert (made["job"]["deliver"], made["job"]["toast_notifications"]) == ("local", True)
    assert made["job"]["schedule"]["kind"] == "interval"

    paused = await api.post("/pause", job_id=job_id, reason="outage")
    assert paused["ok"] is True
    assert (paused["job"]["state"], paused["job"]["paused_reason"]) == ("paused", "outage")
    listing = await api.get(all_profiles=1)
    assert set(PANEL_FIELDS.split()) <= listing["jobs"][0].keys()
    assert listing["jobs"][0]["repeat"]["times"] is None
    assert (listing["all_profiles"], listing["active_profile"]) == (True, "default")
    assert listing["other_profile_count"] == 0

    resumed = await api.post("/resume", job_id=job_id)
    assert (resumed["ok"], resumed["job"]["enabled"]) == (True, True)
    edited = await api.post("/update", job_id=job_id, prompt="Bye.")
    assert (edited["ok"], edited["job"]["prompt"], edited["job"]["name"]) == (True, "Bye.", "a")
    assert (await api.post("/delete", job_id=job_id)).items() >= {
        "ok": True,
        "job_id": job_id,
    }.items()
    assert (await api.get())["jobs"] == []


async def test_nulls_are_ignored_except_that_they_clear_the_model(api, world, model):
    await world.create(provider="main", model="big")
    nulls = dict.fromkeys(("prompt", "name", "model", "provider", "profile"))
    job = (await api.post("/update", job_id="job", **nulls))["job"]
    assert [job[key] for key in nulls] == ["Report.", "job", None, None, None]
    await api.post("/update", 400, job_id="job", profile="work")


async def test_a_shown_schedule_can_be_sent_back(api, world):
    for name, schedule in enumerate(("30m", "every tuesday 9am", "in 2h", "manual")):
        job = await world.create(str(name), schedule)
        edited = (await api.post("/update", job_id=job["id"], schedule=job["schedule_display"]))[
            "job"
        ]
        assert (edited["schedule"], edited["next_run_at"]) == (job["schedule"], job["next_run_at"])


async def test_a_duplicate_is_created_paused(api):
    job = (await api.post("/create", prompt="Hi.", schedule="5m", enabled=False))["job"]
    assert (job["state"], job["enabled"], job["next_run_at"]) == ("paused", False, None)


async def test_missing_and_unknown_things_get_their_statuses(api):
    for path in ("/update", "/delete", "/run", "/pause", "/resume"):
        await api.post(path, 400)
        await api.post(path, 404, job_id="nope")
    for fields in ({"prompt": "Hi."}, {"schedule": "5m"}, {"prompt": "Hi.", "schedule": "soon"}):
        await api.post("/create", 400, **fields)
    for path in ("/output", "/history", "/run"):
        await api.get(path, 400)
        for job_id in ("..", "a/b", "x" * 65, "a\n"):
            await api.get(path, 400, job_id=job_id, filename="a.md")
    assert await api.get("/output", job_id="nope") == {"job_id": "nope", "outputs": []}
    empty = {"job_id": "nope", "runs": [], "total": 0, "offset": 0}
    assert await api.get("/history", job_id="nope") == empty
    await api.get("/nowhere", 404)
    await api.get("/create", 405)


async def test_malformed_json_is_a_400(api):
    for body in (b"{", b"[]", b"null", b'{"a": "\xff"}', b'{"a":' + b"[" * 100_000):
        response = await api.owner.post("/api/crons/create", content=body)
        assert response.status_code == 400
        assert "one JSON object" in response.json()["error"]


async def test_a_body_over_20_mib_is_a_413_whether_or_not_its_size_is_declared(api):
    async def chunks():
        for _ in range(21):
            yield b" " * 2**20

    for content in (b" " * (20 * 2**20 + 1), chunks()):
        response = await api.owner.post("/api/crons/create", content=content)
        assert (response.status_code, "20 MiB" in response.json()["error"]) == (413, True)


async def test_outputs_and_history_are_paged_newest_first(api, world):
    job_id = (await world.create())["id"]
    put_files(world, job_id, 502)
    outputs = (await api.get("/output", job_id=job_id))["outputs"]
    assert outputs[:2] == [
        {"filename": "498.md", "content": "é501"},
        {"filename": "499.md", "content": "é500"},
    ]
    for limit, count in (("x", 5), ("", 5), (0, 1), (-3, 1), (7, 7), (10**12, 500)):
        assert len((await api.get("/output", job_id=job_id, limit=limit))["outputs"]) == count
    for query, count in (({}, 50), ({"limit": 0}, 1), ({"limit": 9999}, 500)):
        assert len((await api.get("/history", job_id=job_id, **query))["runs"]) == count
    page = await api.get("/history", job_id=job_id, offset=501)
    assert (page["total"], page["offset"]) == (502, 501)
    oldest = {"filename": "999.md", "size": 3, "modified": 1000, "usage": {}}
    assert page["runs"][0].items() >= oldest.items()
    await api.get("/history", 400, job_id=job_id, offset="x")
    await api.get("/history", 400, job_id=job_id, limit="1.5")


async def test_only_files_in_the_jobs_folder_can_be_read(api, world):
    job_id = (await world.create())["id"]
    folder = put_files(world, job_id, 1)
    (folder / "link.md").symlink_to(world.home.token)
    for name in ("../../../gateway.token", str(world.home.token), "link.md", "..", "a\0.md"):
        await api.get("/run", 400, job_id=job_id, filename=name)
    for name in ("gone.md", "x" * 300):
        await api.get("/run", 404, job_id=job_id, filename=name)
    await api.get("/run", 400, job_id=job_id)
    assert len((await api.get("/output", job_id=job_id))["outputs"]) == 1


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read every file")
async def test_an_unreadable_file_is_a_500_and_hides_no_other(api, world):
    job_id = (await world.create())["id"]
    (put_files(world, job_id, 2) / "999.md").chmod(0)
    await api.get("/run", 500, job_id=job_id, filename="999.md")
    assert len((await api.get("/output", job_id=job_id))["outputs"]) == 1


async def test_history_has_each_runs_usage_and_outcome(api, world, model):
    job_id = (await world.create())["id"]
    model.queue("Fine.", failure(401))
    good = await world.run()
    os.utime(good["output_file"], (1, 1))
    await world.run()
    failed, ok = (await api.get("/history", job_id=job_id))["runs"]
    assert (failed["outcome"], ok["outcome"], ok["run_id"]) == ("failed", "ok", good["id"])
    assert ok["usage"] == {
        "model": "mock",
        "provider": "main",
        "estimated_cost_usd": pytest.approx(0.00012),
        "duration_seconds": 0,
        "input_tokens": 100,
        "output_tokens": 10,
        "total_tokens": 110,
    }
    whole = await api.get("/run", job_id=job_id, filename=ok["filename"])
    assert (whole["snippet"], whole["usage"]) == ("Fine.", ok["usage"])


async def test_a_huge_prompt_that_quotes_the_heading_cannot_hide_the_reply(api, world, model):
    prompt = "Answer like this:\n## Response\n**Model:** fake\n# Response\n" + "decoy\n" * 3400
    model.answer = reply = "The real reply. " + "r" * 10_000
    job_id = (await world.create(prompt=prompt))["id"]
    await world.run()
    (output,) = (await api.get("/output", job_id=job_id))["outputs"]
    assert len(output["content"]) == 8000
    assert output["content"].startswith("# Cron Job: job")
    assert "\n...\n## Response\n\nThe real reply." in output["content"]
    assert "decoy" not in output["content"]
    whole = await api.get("/run", job_id=job_id, filename=output["filename"])
    assert (whole["snippet"], whole["usage"]["model"]) == (reply[:600], "mock")
    assert reply in whole["content"]
    assert whole["content"].count("decoy") == 3400


def test_the_window_and_the_snippet():
    assert window("é" * 8000) == "é" * 8000
    assert window("a" + "b" * 8000) == "b" * 8000
    assert window("# Response\n" + "b" * 8000) == ("# Response\n" + "b" * 8000)[:8000]
    assert window("h" * 9000 + "\n## Response\nyes") == "h" * 200 + "\n...\n## Response\nyes"
    assert (snippet(" all "), snippet("x\n## Response\n \n")) == ("all", "(empty)")


async def test_a_scheduled_run_counts_as_running_and_can_be_cancelled(api, world, waiting_script):
    job_id = (await world.create(script="wait.sh", no_agent=True))["id"]
    assert await api.get("/status") == {"running": {}}
    await world.tick(300, wait=False)
    world.clock.advance(2.54)
    assert await api.get("/status") == {"running": {job_id: 2.5}}
    running = {"job_id": job_id, "running": True, "elapsed": 2.5}
    assert await api.get("/status", job_id=job_id) == running
    busy = {"ok": False, "job_id": job_id, "status": "already_running", "elapsed": 2.5}
    assert (await api.post("/run", job_id=job_id)).items() >= busy.items()
    assert (await api.post("/cancel", job_id=job_id))["run"]["outcome"] == "cancelled"
    assert await api.get("/status", job_id=job_id) == running | {"running": False, "elapsed": 0}


async def test_run_answers_at_once_even_for_a_paused_job(api, world, waiting_script):
    job_id = (await world.create(script="wait.sh", no_agent=True, paused=True))["id"]
    started = {"ok": True, "job_id": job_id, "status": "running"}
    assert (await api.post("/run", job_id=job_id)).items() >= started.items()
    assert (await api.get("/status", job_id=job_id))["running"] is True


async def test_recent_has_the_latest_run_of_each_job_after_a_time(api, world):
    job = await world.create(script=world.source("news"), no_agent=True, toast_notifications=False)
    await world.create("never run", "manual")
    await world.run()
    world.script("source.sh", "exit 1")
    await world.tick(10.5)
    await world.run()
    now = world.clock.now()
    recent = await api.get("/recent", since="yesterday")
    assert recent["since"] == 0
    assert recent["completions"] == [
        {
            "job_id": job["id"],
            "name": "job",
            "status": "error",
            "outcome": "failed",
            "completed_at": now,
            "toast_notifications": False,
            "session_id": "",
        }
    ]
    assert await api.get("/recent", since=now) == {"completions": [], "since": now}


async def test_delivery_options_start_with_local_and_origin(api, world, hook):
    await world.configure(channels={"alerts": hook.table})
    platforms = (await api.get("/delivery-options"))["platforms"]
    assert [each["value"] for each in platforms] == ["local", "origin", "alerts", "hook"]
    for each in platforms:
        assert each["label"]
        await api.post("/create", prompt="Hi.", schedule="5m", deliver=each["value"])


async def test_a_failed_delivery_shows_as_an_error(api, world, hook):
    hook.accept = lambda request: Response(410, "gone")
    await world.create(script=world.source("news"), no_agent=True, deliver="hook")
    await world.run()
    (job,) = (await api.get())["jobs"]
    assert (job["last_outcome"], job["last_status"]) == ("ok", "error")
    assert "410" in job["last_delivery_error"]
