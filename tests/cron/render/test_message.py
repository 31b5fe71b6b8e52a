"""What a person is sent when no model words it."""

import json
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from cron.records.finding import Finding, Part
from cron.render.message import free_message
from cron.render.prompt import finding_sections
from gateway.delivery.text.markdown import parse
from tests.support.judge import judging
from tests.support.model import failure
from tests.support.watcher import START, Watcher
from tests.support.world import Refused

TERMS = " ".join(f"Clause {n} binds both parties." for n in range(200))


def told(watcher, body, zone=UTC):
    watcher.sees(body)
    return free_message(watcher.monitor.spec, watcher.outcome.found, START, zone)


def outage(number, out=5, **more):
    return {
        "id": number,
        "gisId": 7000 + number,
        "utility": "Hydro",
        "town": f"Town {number}",
        "cause": f"Fault {number}",
        "out": out,
        "showEta": False,
        "latitude": 49.5,
        "polygon": [49.123456 + n for n in range(300)],
    } | more


def outages(count=6):
    return [outage(n) for n in range(count)]


def test_an_item_is_what_was_asked_about_and_what_tells_it_apart():
    watcher = Watcher(outages(), when="out >= 1000")
    big = outage(9, 12500, dateOff=START * 1000, note="<p>Crews <b>sent</b> &amp; working</p>")
    assert told(watcher, [*outages(), big], ZoneInfo("Japan")) == (
        "Now matches: Town 9\n- out: 12,500\n- cause: Fault 9\n- dateOff: 15 Jan 17:00 JST\n"
        "- note: Crews sent & working"
    )
    assert "utility: Hydro" in watcher.text


def test_the_model_gets_the_words_and_addresses_of_markup_and_a_shared_field_once():
    watcher, link = Watcher(outages(1)), "<a class='b' href='/map'>{}</a>".format
    tag = "Close <b> with </b>"
    watcher.sees([outage(n, map=link("Map"), more=link("More"), tip=tag) for n in range(1, 4)])
    assert f"- map: Map /map\n- more: More\n- tip: {tag}" in watcher.text
    added = watcher.outcome.found[0].text.rpartition("\n\nRemoved")[0]
    [section] = finding_sections(Part((Finding.of("items", added, START),)), UTC)
    assert (section.body.count("utility: Hydro"), section.body.count("cause: Fault")) == (1, 3)


def test_a_field_that_the_wish_names_is_shown_however_dull():
    watcher = Watcher(outages(), prompt="Tell me the latitude of each.")
    assert "- latitude: 49.5" in told(watcher, outages(7))


def test_an_item_with_many_long_fields_stays_short():
    fields = {f"field{n}": f"{n} {TERMS}" for n in range(70)}
    pull = {"id": 2, "title": "Fix", "html_url": "https://x.test/2"} | fields
    assert 200 < len(told(Watcher([{"id": 1}]), [{"id": 1}, pull])) < 500


@pytest.mark.parametrize(
    ("name", "old", "new", "how"),
    [
        ("revenue", 1_800_000_000, 1_800_000_001, "1,800,000,000 → 1,800,000,001"),
        ("zip", 90210, 90211, "90210 → 90211"),
        ("share", 0.1 + 0.2, 0.5, "0.3 → 0.5"),
        ("open", True, False, "yes → no"),
        ("at", "2026-03-01T09:00:00", "2027-03-01T09:00:00", "1 Mar 2026 09:00 → 1 Mar 09:00"),
        ("at", "2027-03-01T09:00:01Z", "2027-03-01T09:00:02Z", "01Z → 2027-03-01T09:00:02Z"),
        ("labels", ["bug", "ui"], ["ui", "bug", "urgent"], "labels: added urgent"),
        ("labels", ["bug", "ui"], ["ui"], "labels: removed bug"),
        (
            "assets",
            [{"name": f"a{n}.zip", "size": n} for n in range(50)],
            [{"name": f"a{n}.zip", "size": n if n != 30 else 99} for n in range(50)],
            "- assets (a30.zip) size: 30 → 99",
        ),
        (
            "terms",
            TERMS,
            TERMS.replace("150 binds", "150 never binds"),
            "…both parties. Clause 150 [+ never] binds both parties. Clause…",
        ),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_change_is_worded_for_people(name, old, new, how):
    message = told(
        Watcher([{"id": 1, "name": "One", name: old}]), [{"id": 1, "name": "One", name: new}]
    )
    assert message.endswith(how) and message.count("\n") == 1


def test_many_items_are_a_line_each_with_a_count():
    lines = told(Watcher(outages(1)), outages(61)).split("\n")
    assert lines[:2] == ["New: 60 items", "- Town 1 · cause: Fault 1"]
    assert len(lines) == 52 and lines[-1] == "… and 10 more items, in the run"


def test_what_changed_alike_is_one_note_after_the_rest():
    after = [outage(n, 6 if n == 3 else 5, utility="Power") for n in range(6)]
    message = told(Watcher(outages()), after)
    assert message.startswith("Changed: Town 3\n- out: 5 → 6") and "Town 2" not in message
    assert message.endswith("Changed alike in all 6 items, as in:\n- utility: Hydro → Power")


def test_a_diff_shows_the_words_that_changed_even_below_a_long_new_menu():
    watcher = Watcher(f"Home\nTerms\n{TERMS}\n", monitor_items=False)
    menu = "".join(f"Menu entry number {n}\n" for n in range(500))
    message = told(watcher, f"Home\n{menu}Terms\n{TERMS.replace('150 binds', '150 frees')}\n")
    assert "Clause 150 [binds → frees] both" in message and len(message) < 3200


def test_a_template_takes_present_and_old_fields():
    template = "{name}/{item.name} in {Town}: {out}, was {old.out}, {eta}"
    rows = [outage(1, name="A", eta="soon"), outage(2, name="B")]
    watcher = Watcher(rows, name="job", message=template, when="out > 10")
    assert told(watcher, [rows[0], outage(2, 20000, name="B"), outage(3, 11, name="C")]) == (
        "job/B in Town 2: 20,000, was 5, (none)\njob/C in Town 3: 11, was (none), (none)"
    )
    assert told(watcher, [*rows, outage(3, 11, name="C")]).startswith("All clear: job/B in Town 2")


@pytest.mark.parametrize(
    "value", ["[a](https://x.test)", "**a**", "```", "a `b` c", "## a", "_a_ ~~b~~", "{name}"]
)
def test_a_value_in_a_template_stays_text(value):
    watcher = Watcher([{"id": 1, "title": "a"}], message="{title}\nEnd", monitor_on=("added",))
    first, last = parse(told(watcher, [{"id": 2, "title": value}]))
    [span] = first.spans
    assert span.value.replace("] (", "](") == value and not (span.inner or first.heading)
    assert last.spans[0].value == "End"


async def watch(world, rows, **fields):
    fields = {"monitor_json": "@", "monitor_items": True, "message": "{finding}"} | fields
    await world.create(monitor_script=world.source(json.dumps(rows)), **fields)
    return await world.next()


async def sees(world, rows, after=300):
    world.source(json.dumps(rows))
    return await world.next(after)


async def test_an_unknown_field_is_refused_with_the_real_ones(world):
    run = await watch(world, outages(), message="{twon}")
    assert "Did you mean" in run["error"] and "town, cause, out" in run["error"]
    await world.edit(message="{town}")
    await world.next()
    with pytest.raises(Refused, match=r"'cuase', which no item has.*town, cause, out"):
        await world.edit(message="{old.cuase}")
    assert (await sees(world, outages(7)))["message"] == "Town 6"
    with pytest.raises(Refused, match="has no placeholder"):
        await world.create(name="plain", message="{town}")


async def test_held_changes_are_one_message_and_its_run_has_them_in_full(world, tmp_path):
    await watch(world, outages(), cooldown="1h")
    await sees(world, outages(7))
    for out in (6, 7, 5):
        await sees(world, [outage(0, out), *outages(8)[1:]])
    run = await world.next(3600)
    assert "Changed: Town 0\n- out: 5 → 6 → 7 → 5" in run["message"]
    assert "gisId" not in run["message"]
    files = tmp_path.rglob("*.md")
    [text] = [text for file in files if f"{run['id']} (" in (text := file.read_text())]
    assert "gisId: 7007" in text


async def test_an_alert_carries_an_item_in_short(world, model, hook):
    model.answer = failure(400, "The prompt was filtered.", code="content_filter")
    await watch(world, outages(), message=None)
    run = await sees(world, outages(7))
    assert run["message"].endswith("It found:\nNew: Town 6\n- cause: Fault 6")


async def test_what_the_judge_hid_is_not_in_the_message(world, model):
    model.answer = judging("Fault 7")
    await watch(world, outages(), screen_if="it matters")
    after = [outage(n, utility="Power") for n in range(9)]
    after[0]["out"] = 6
    assert (await sees(world, after))["message"] == "New: Town 7\n- cause: Fault 7"
    await sees(world, [*after, outage(10)])
    assert "lately told of" in model.prompts[1] and "```\nTown 7\n```" in model.prompts[1]
    assert "lately told of" not in model.prompts[0]


async def test_each_part_of_a_huge_change_tells_of_its_own_items(world, monkeypatch):
    monkeypatch.setattr("cron.ledger.findings.LONGEST_MESSAGE", 1500)
    await watch(world, outages(1), message="{town}")
    await sees(world, outages(11))
    lines = [line for run in await world.runs() for line in (run["message"] or "").split("\n")]
    assert sorted(line for line in lines if line.startswith("Town")) == sorted(
        f"Town {n}" for n in range(1, 11)
    )
    assert any(line.startswith("[Part 2") for line in lines)
