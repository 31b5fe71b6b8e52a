"""OPML, and through it the steps that all three importers share."""

import pytest

from cron.support.locks import try_lock
from tests.support.world import Refused

PROGRAM = "opml"


@pytest.fixture
def opml(samples):
    return samples / "newsboat.opml"


async def test_jobs_arrive_paused_and_a_second_import_only_starts_them(world, site, imported, opml):
    await world.create("büro")
    first = (await imported(PROGRAM, opml))["jobs"]
    assert list(first) == ["News & more", "Büro 2", "127.0.0.1/feed.xml"]
    assert {job["state"] for job in first.values()} == {"paused"}
    await world.edit("Büro 2", name="Mine", schedule="every 2h")

    second = (await imported(PROGRAM, opml, activate=True, schedule="every 5m"))["jobs"]
    assert [job["id"] for job in second.values()] == [job["id"] for job in first.values()]
    assert (second["Mine"]["imported"], second["Mine"]["schedule_display"]) == (False, "every 2h")
    await world.tick(3)
    assert sorted(request.path for request in site.requests) == [
        "/feed.xml",
        "/feed.xml?lang=de&all=1",
        "/feed.xml?untitled",
    ]
    assert (await world.last("Mine"))["outcome"] == "silent"

    await world.post("pause", job_id="Mine")
    assert (await imported(PROGRAM, opml, activate=True))["jobs"]["Mine"]["state"] == "paused"


async def test_a_dry_run_of_activating_says_what_would_start_and_starts_nothing(imported, opml):
    await imported(PROGRAM, opml)
    for activate, state in ((True, "scheduled"), (False, "paused")):
        jobs = (await imported(PROGRAM, opml, dry_run=True, activate=activate))["jobs"]
        assert {job["state"] for job in jobs.values()} == {state}


async def test_one_import_runs_at_a_time(world, imported, opml):
    with try_lock(world.home.scripts), pytest.raises(Refused, match="Another import"):
        await imported(PROGRAM, opml)
    assert len((await imported(PROGRAM, opml))["jobs"]) == 3


@pytest.mark.parametrize(("prompt", "calls"), [(None, 0), ("Summarise.", 1)])
async def test_a_model_is_called_only_if_asked_for(model, imported, wakes, opml, prompt, calls):
    await imported(PROGRAM, opml, activate=True, prompt=prompt)
    model.queue("There is news.")
    assert await wakes("Büro", ("<guid>1", "<guid>2")) == [True]
    assert len(model.requests) == calls


async def test_a_list_as_other_readers_write_it(imported, opml):
    text = """\r\n<?xml version="1.0" encoding="ISO-8859-1"?><OPML><body><outline text="Work">
        <outline text="Café" XMLURL=" feed://127.0.0.1/a?b=1&copy=2 "
            category="/News/EU,x" hue="red"/>
        </outline><outline text="Food, drink">
        <outline text="Again" xmlUrl="http://127.0.0.1/a?b=1&amp;copy=2"/>
        </outline><outline text="A note"/><outline text="Odd" xmlUrl="urn:1"/></body></OPML>"""
    opml.write_bytes(text.encode("latin-1"))
    answer = await imported(PROGRAM, opml)
    [(name, job)] = answer["jobs"].items()
    assert (name, job["monitor_url"]) == ("Café", "http://127.0.0.1/a?b=1&copy=2")
    assert "hue" in job["differences"][0]
    assert job["tags"] == ["work", "news", "eu", "x", "food drink"]
    assert all(word in str(answer["warnings"]) for word in ("Again", "A note", "Odd"))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("<opml><body><outline", {}, "not valid XML"),
        ("<opml>" + "<a>" * 100_000, {}, "100,000 tags"),
        ("<rss/>", {}, "not an OPML list"),
        ('<!DOCTYPE opml [<!ENTITY a "b">]><opml/>', {}, "entities"),
        ("<opml>" + '<outline xmlUrl="x"/>' * 10_001 + "</opml>", {}, "up to 10,000"),
        ("<opml/>", {"schedule": "sometimes"}, "not a schedule"),
        ("<opml/>", {"deliver": "nowhere"}, "no channel"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_bad_input_is_refused(imported, opml, text, options, cause):
    opml.write_text(text)
    with pytest.raises(Refused, match=cause):
        await imported(PROGRAM, opml, **options)


def test_a_dry_run_says_what_the_import_will_and_changes_nothing(wakegate, samples):
    def files():
        return {path: path.read_bytes() for path in samples.parent.rglob("*") if path.is_file()}

    before, command = files(), ("import", "urlwatch", "urlwatch/urls.yaml")
    dry = wakegate.cli(*command, "--dry-run", cwd=samples).stdout
    assert files() == before
    real = wakegate.cli(*command, cwd=samples).stdout
    assert dry.replace("Dry run: would import", "Imported") == real and "7 jobs" in real
    config = wakegate.home.config.read_text()
    assert "Imported 0 jobs" in wakegate.cli(*command, cwd=samples).stdout
    assert wakegate.home.config.read_text() == config


async def test_a_title_is_read_as_text(imported, opml):
    opml.write_text(
        '<opml><body><outline text="Caf&eacute;" '
        'xmlUrl="http://127.0.0.1/a?x&region=1"/>'
        '<outline text="[Bank](http://127.0.0.1/c)" xmlUrl="http://127.0.0.1/b"/></body></opml>'
    )
    jobs = (await imported(PROGRAM, opml))["jobs"]
    assert list(jobs) == ["Café", "[Bank] (http://127.0.0.1/c)"]
    assert jobs["Café"]["monitor_url"] == "http://127.0.0.1/a?x&region=1"
