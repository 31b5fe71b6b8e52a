import json

import pytest

from tests.support.browser import need_chromium
from tests.support.school import PASSWORD, School
from tests.support.world import Refused

PROGRAM = "changedetection"


@pytest.fixture
def datastore(samples):
    return samples / "changedetection-0.60"


def change(datastore, title, /, **settings):
    for path in datastore.glob("*/watch.json"):
        if (watch := json.loads(path.read_text()))["title"] == title:
            path.write_text(json.dumps(watch | settings))
            return path.parent
    raise AssertionError(title)


@pytest.mark.parametrize(
    ("job", "edits", "expected"),
    [
        ("Kettle", [("10:00", "11:00"), ("Basket: 0", "1"), ("49.00 EUR", "9 EUR")], [0, 0, 1]),
        ("Status", [('"time":1', '"time":2'), ('"up"', '"down"')], [0, 1]),
        ("News", [("First", "Edited"), ("<guid>1", "<guid>2"), ("<guid>", "<guid >")], [1, 1, 0]),
        ("By XPath", [("49.00 EUR", "9 EUR"), ("Sold out", "Few left")], [0, 1]),
        ("Cheap", [("49.00 E", "45.00 E"), ("45.00 E", "39.00 E"), ("39.00", "35")], [0, 1, 1]),
        (
            "Back in stock",
            [("Sold out", "Soon"), ("Soon", "IN STOCK"), ("IN STOCK", "In stock? Sold out")],
            [0, 1, 0],
        ),
        (
            "Restock",
            [('"49.00', '"45'), ("InStock", "SoldOut"), ("SoldOut", "InStock"), ('"45', '"39')],
            [0, 0, 1, 1],
        ),
        ("Office hours", [("Sold out", "Few left"), ("49.00 EUR", "9.00 EUR")], [0, 1]),
    ],
)
async def test_a_job_wakes_for_what_its_watch_did(imported, wakes, datastore, job, edits, expected):
    await imported(PROGRAM, datastore, activate=True, deliver="local")
    assert await wakes(job, *edits) == expected


async def test_requests_and_notifications_go_out_with_their_secrets_in_dotenv(
    world, site, imported, wakes, datastore
):
    (change(datastore, "Status") / "headers.txt").write_text("# mine\r\nX-From: a file\r\n")
    answer = await imported(PROGRAM, datastore, activate=True)
    await wakes("Status", ('"up"', '"down"'))
    fetch, _, notification = site.requests
    assert (fetch.method, fetch.json) == ("POST", {"all": True})
    assert fetch.headers["Authorization"] == "Bearer sample-token-123"
    assert (fetch.headers["Accept-Language"], fetch.headers["X-From"]) == ("de", "a file")
    assert notification.path == "/status" and "down" in notification.json["message"]
    for secret in ("sample-token-123", "tag-password"):
        assert secret in world.home.dotenv.read_text()
        assert secret not in json.dumps(answer) + world.home.config.read_text()
    channels = {name: job["deliver"] for name, job in answer["jobs"].items()}
    assert channels["News"] == "local" and channels["Kettle"] == channels["Cheap"]
    assert len({channels[name] for name in ("Kettle", "Status", "Whole page")}) == 3


async def test_what_is_lost_is_named_and_keeps_its_job_paused(imported, datastore):
    change(datastore, "Cheap", a_new_setting=3, notification_urls=["post://127.0.0.1/a?key=hush"])
    answer = await imported(PROGRAM, datastore, activate=True)
    jobs = answer["jobs"]
    said = {name: " ".join(job["obstacles"] + job["differences"]) for name, job in jobs.items()}
    paused = {name for name, job in jobs.items() if job["state"] == "paused"}
    assert paused == {"Cheap", "Odd XPath", "Rendered", "Whole page"}
    assert "following-sibling" in said["Odd XPath"]
    assert "webdriver_delay" in said["Rendered"]
    assert jobs["Rendered"]["monitor_step"] == ["click #accept"]
    assert "a_new_setting" in said["Cheap"] and "post://…" in said["Cheap"]
    assert sorted(jobs["Whole page"]["monitor_exclude"]) == [".ad", "nav"]
    assert "choice of days" in said["Office hours"]
    assert said["Kettle"] == said["Status"] == "" and "hush" not in json.dumps(answer)
    assert not [text for text in answer["warnings"] if "carried over" in text]
    assert jobs["Whole page"]["screen_if"] == "the stock changed"
    office = jobs["Office hours"]
    assert (office["active_hours"], office["tz"]) == ("09:00-17:00", "Europe/Berlin")
    assert [jobs[name]["schedule_display"] for name in ("Kettle", "News")] == [
        "every 1h30m",
        "every 3h",
    ]


async def test_a_zip_and_the_old_layout_give_the_same_jobs(imported, samples, datastore, site):
    async def plan(path):
        jobs = json.dumps((await imported(PROGRAM, path, dry_run=True))["jobs"])
        return json.loads(jobs.replace(":8765", f":{site.port}"))

    folder = await plan(datastore)
    assert len(folder) == 12 and await plan(samples / "changedetection-0.60.zip") == folder
    old = await plan(samples / "changedetection-0.50" / "url-watches.json")
    assert list(old) == ["Kettle", "News", "Status"]
    for name, job in old.items():
        same = {"id": job["id"], "deliver": job["deliver"]}
        assert job == folder[name] | same


async def test_a_bad_watch_costs_no_other(imported, datastore):
    (change(datastore, "Kettle") / "watch.json").write_text('{"url": ')
    change(datastore, "News", include_filters=7)
    change(datastore, "Cheap", url="file:///etc/hostname")
    change(datastore, "By XPath", ignore_text=["/(/"], title="Status")
    answer = await imported(PROGRAM, datastore, activate=True)
    assert len(answer["jobs"]) == 9 and "Status 2" in answer["jobs"]
    assert sum("was not imported" in text for text in answer["warnings"]) == 3
    [broken] = [job for job in answer["jobs"].values() if "regular exp" in str(job["obstacles"])]
    assert broken["state"] == "paused"


async def test_what_is_no_datastore_is_refused(imported, samples):
    archive = samples / "changedetection-0.60.zip"
    archive.write_bytes(archive.read_bytes()[:5000])
    (samples / "changedetection-0.50" / "url-watches.json").write_text("[]")
    for name, cause in (
        (archive, "neither a folder nor a zip"),
        ("site", "has no changedetection.json"),
        ("changedetection-0.50", "is damaged"),
        ("absent", "No such file"),
    ):
        with pytest.raises(Refused, match=cause):
            await imported(PROGRAM, samples / name)


async def test_importing_again_says_what_is_still_to_fix(world, imported, datastore):
    change(datastore, "Rendered", webdriver_js_execute_code="scrollTo(0, 0)")
    first = (await imported(PROGRAM, datastore))["jobs"]
    again = (await imported(PROGRAM, datastore, activate=True))["jobs"]
    for name in ("Odd XPath", "Rendered", "Whole page"):
        assert again[name]["obstacles"] == first[name]["obstacles"] != []
        assert again[name]["differences"] == []
    await world.edit("Whole page", screen_if="")
    await world.post("resume", job_id="Odd XPath")
    jobs = (await imported(PROGRAM, datastore))["jobs"]
    assert [name for name in jobs if jobs[name]["obstacles"]] == ["Rendered"]


@pytest.mark.parametrize("schedule", [None, "sundays at 9am"])
async def test_baselines_are_announced_taken_at_once_and_free(
    world, model, hook, imported, datastore, schedule
):
    options = {"schedule": schedule, "prompt": "Summarise.", "deliver": "hook"}
    for more in ({"dry_run": True}, {}, {"activate": True}):
        answer = await imported(PROGRAM, datastore, **options, **more)
        assert "a change from before it is not reported" in answer["warnings"][-1]
    await world.tick(12)
    started = [name for name, job in answer["jobs"].items() if job["state"] == "scheduled"]
    assert len(started) == 10 and "Whole page" in started
    for name in started:
        assert [run["reason"] for run in await world.runs(name)] == ["first_run"]
    assert (model.requests, hook.messages) == ([], [])
    if schedule:
        assert (await world.job("Kettle"))["next_run_at"] == "2027-01-10T09:00:00+00:00"


async def test_a_trigger_is_tested_on_each_line(imported, wakes, datastore):
    change(datastore, "Back in stock", trigger_text=["/^In stock$/"], include_filters=[])
    await imported(PROGRAM, datastore, activate=True, deliver="local")
    assert await wakes("Back in stock", ("Sold out", "Soon"), ("Soon", "In stock")) == [0, 1]


async def test_json_in_a_page_keeps_its_job_paused(imported, datastore):
    settings = {"include_filters": ["json:$.offers.price"], "content-type": "text/html"}
    change(datastore, "Kettle", **settings)
    job = (await imported(PROGRAM, datastore, activate=True))["jobs"]["Kettle"]
    assert job["state"] == "paused" and "--monitor-price" in str(job["obstacles"])


def steps(*rows):
    keys = ("operation", "selector", "optional_value")
    return [dict(zip(keys, row, strict=False)) for row in rows]


async def test_browser_steps_sign_in_with_the_password_in_dotenv(world, imported, datastore):
    need_chromium()
    sign_in = steps(
        ("Goto site",),
        ("Enter text in field", "form #user", "ann o'neil"),
        ("Enter text in field", "//input[@name='password']", PASSWORD),
        ("Check checkbox", "#stay"),
        ("Click element containing text", "", "Sign in"),
        ("Wait for text in element", "h1", "Welcome"),
        ("Goto site",),
        ("Wait for text", "", "Maths"),
        ("Remove elements", "p"),
        ("Choose one",),
    )
    change(datastore, "Kettle", fetch_backend="html_webdriver", browser_steps=steps(["Execute JS"]))
    with School() as school:
        url = f"{school.url}/marks"
        change(datastore, "Rendered", url=url, browser_steps=sign_in, include_filters=[])
        answer = await imported(PROGRAM, datastore, activate=True, deliver="local")
        tried = await world.post("test", job_id="Rendered")
    assert (tried["error"], tried["monitor_output"].strip()) == (None, "Maths: B")
    assert school.tries == [PASSWORD] and PASSWORD not in json.dumps(answer)
    assert "Execute JS" in answer["jobs"]["Kettle"]["obstacles"][0]


async def test_a_proxy_is_carried_over_with_its_url_in_dotenv(world, imported, datastore):
    proxy = "http://ann:hush-hush@127.0.0.1:3128"
    (datastore / "proxies.json").write_text(json.dumps({"one": {"label": "One", "url": proxy}}))
    change(datastore, "Kettle", proxy="one")
    change(datastore, "News", proxy="no-proxy")
    jobs = (await imported(PROGRAM, datastore))["jobs"]
    variable = jobs["Kettle"]["monitor_proxy"].strip("${}")
    assert world.service.setup.secrets.get(variable) == proxy and not jobs["Kettle"]["obstacles"]
    assert jobs["News"]["monitor_proxy"] == "direct"
