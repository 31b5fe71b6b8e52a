"""When a match is news, under --once, --for, --clear-when and --first-run record."""

import json

import pytest

from tests.support.watcher import Watcher
from tests.support.world import status


def prices(*each):
    return [{"id": number, "price": price} for number, price in enumerate(each)]


def test_once_has_no_all_clear_for_a_match_that_it_hid():
    watcher = Watcher(prices(4), when="price < 5", once=True)
    assert [watcher.sees(prices(price)) for price in (9, 4, 9)] == [["removed 0"], [], []]


@pytest.mark.parametrize("unheard", [{"mute": ("item:0",)}, {"first_run": "record"}])
def test_a_match_that_nobody_heard_of_does_not_use_up_once(unheard):
    watcher = Watcher(prices(4), when="price < 5", once=True, **unheard)
    watcher.sees(prices(9))
    watcher.edit(mute=())
    assert watcher.sees(prices(4)) == ["added 0"]


async def test_a_blip_that_settles_away_does_not_use_up_once(world):
    options = {"monitor_json": "@", "monitor_items": True, "when": "price < 5", "once": True}
    script = world.source(json.dumps(prices(9)))
    await world.create(prompt="", message="{finding}", monitor_script=script, settle=1, **options)
    runs = []
    for price in (9, 4, 9, 9, 4, 4):
        world.source(json.dumps(prices(price)))
        runs.append(status(await world.next()))
    assert runs.count("ok") == 1 and runs[-1] == "ok"


def test_once_tells_of_another_item_under_a_used_key():
    watcher = Watcher([{"id": 1, "name": "Kettle", "price": 4}], when="price < 5", once=True)
    watcher.sees([])
    assert watcher.sees([{"id": 1, "name": "Kettle", "price": 3}]) == []
    watcher.sees([])
    assert watcher.sees([{"id": 1, "name": "Saucepan", "price": 3}]) == ["added Saucepan"]


def test_what_a_first_look_only_records_is_not_told_when_for_has_passed():
    watcher = Watcher(prices(4, 9), when="price < 5", when_for=600, first_run="record")
    assert watcher.sees(prices(4, 4), after=700) == []
    assert watcher.sees(after=700) == ["added 1"]


def test_time_spent_meeting_another_condition_does_not_count():
    watcher = Watcher(prices(9), when="price > 8", when_for=600)
    watcher.edit(when="price < 5")
    assert watcher.sees(prices(4), after=700) == []
    assert watcher.sees(after=700) == ["added 0"]


def test_a_row_with_no_key_is_followed_while_its_tested_value_moves():
    rooms = "room,heat\n101,{}\n102,20"
    options = {"when": "heat > 30", "when_for": 600, "clear_when": "heat < 25"}
    watcher = Watcher(rooms.format(31), monitor_csv=True, **options)
    news = [watcher.sees(rooms.format(heat), after=400) for heat in (32, 33, 28, 24)]
    assert [[each.split()[0] for each in look] for look in news] == [[], ["added"], [], ["removed"]]


def test_a_field_that_most_rows_lack_may_be_empty_in_all():
    watcher = Watcher(prices(4, None, None), when="price < 5")
    assert watcher.sees(prices(None, None, None)) == ["removed 0"] and not watcher.doubts
    assert watcher.sees(prices(4, None, None)) == ["added 0"]
    watcher.sees([{"id": number} for number in range(3)])
    assert watcher.doubts == ["field_lost price"]
    assert watcher.sees(prices(4, None, None)) == ["added 0"]


def test_a_match_that_does_not_need_a_lost_field_is_told():
    watcher = Watcher([row | {"cut": 0} for row in prices(9, 9)], when="cut > 5 or price < 5")
    assert watcher.sees(prices(4, 9)) == ["added 0"] and watcher.doubts == ["field_lost cut"]


@pytest.mark.parametrize(
    ("when", "mended"),
    [("not sold", ["added 0", "removed 1"]), ("sold", ["added 1", "removed 0"])],
)
def test_a_lost_yes_or_no_is_neither_until_it_is_back(when, mended):
    watcher = Watcher([{"id": 0, "sold": True}, {"id": 1, "sold": False}], when=when)
    assert watcher.sees([{"id": 0}, {"id": 1}]) == []
    assert watcher.sees([{"id": 0, "sold": False}, {"id": 1, "sold": True}]) == mended
