import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cron.formats.json import canonical
from cron.monitor.text import align
from cron.monitor.text import diff as diffs
from cron.monitor.text.align import changes
from cron.monitor.text.diff import interim_diff


def unified_diff(before, after, only=None, room=4000):
    return diffs.unified_diff(before, after, room, only)


def numbered(count):
    return [f"line {n}" for n in range(count)]


def test_a_small_change_is_a_plain_unified_diff():
    diff = unified_diff("a\nb\nc\n", "a\nB\nc\n")
    assert diff == "--- previous\n+++ current\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c"


def test_equal_texts_have_no_diff():
    assert unified_diff("a\n", "a\n") == ""


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ("a\nb\n", "a\r\nb\r\n", "Line ends changed from LF to CRLF"),
        ("a\r\nb\n", "a\nb\r\n", "mix of CRLF and LF"),
        ("a", "a\n", "final newline was added"),
        ("a\n", "a", "final newline was removed"),
        ("a\n", "a \t\n", "+a·→"),
        ("", "\n", "\n+"),
    ],
)
def test_an_invisible_change_is_explained(before, after, said):
    assert said in unified_diff(before, after)


@pytest.mark.parametrize("filler", ["x", '"k":1,'])
def test_a_change_deep_in_one_long_line_shows(filler):
    side = filler * 100_000
    diff = unified_diff(f"{side} healthy {side}", f"{side} BROKEN {side}")
    assert "healthy" in diff and "BROKEN" in diff
    assert len(diff) < 1000 and "unchanged characters" in diff


def test_a_change_between_two_others_in_a_long_line_shows():
    side = "".join(f'"k{n}":1,' for n in range(20_000))
    diff = unified_diff(f"1,{side}up,{side}2", f"3,{side}DOWN,{side}4")
    assert "DOWN" in diff


def test_changed_lines_win_over_context():
    old = [line + " ." * 40 for line in numbered(400)]
    new = [f"changed {n}" if n % 20 == 0 else line for n, line in enumerate(old)]
    diff = unified_diff("\n".join(old), "\n".join(new))
    assert len(re.findall(r"^\+changed", diff, re.MULTILINE)) == 20


@pytest.mark.parametrize("old", [numbered(50_000), ["same"] * 50_000])
def test_far_apart_changes_in_a_large_text_stay_small(old):
    new = [*old[:10], "first", *old[10:-10], "second", *old[-10:]]
    diff = unified_diff("\n".join(old), "\n".join(new))
    assert re.findall(r"^[+-]\w.*", diff, re.MULTILINE) == ["+first", "+second"]


def test_a_very_long_text_is_lined_up_as_well_from_a_sample_of_its_lines(monkeypatch):
    chance, old = random.Random(1), [str(n) if n % 3 else "}" for n in range(3000)]
    new = [f"new {n}" if chance.random() < 0.02 else line for n, line in enumerate(old)]
    new[1000:1000], new[2000:2300] = new[50:60], []
    whole = changes(old, new)
    monkeypatch.setattr(align, "_MOST_TRIED", 100)
    sampled, rebuilt = changes(old, new), list(old)
    for start, end, *taken in reversed(sampled):
        rebuilt[start:end] = new[slice(*taken)]
    assert rebuilt == new
    assert sum(c[1] - c[0] for c in sampled) <= sum(c[1] - c[0] for c in whole)


def test_only_shows_one_kind_and_no_moved_line():
    before, after = "a\nb\nc\ngone\n", "c\na\nb\nnew\n"
    for only, expected in (("added", ["+new"]), ("removed", ["-gone"])):
        text = unified_diff(before, after, only=only)
        assert re.findall(r"^[+-]\w.*", text, re.MULTILINE) == expected


@pytest.mark.parametrize(
    ("before", "after", "added", "removed"),
    [
        ("a\nb", "b\na", False, False),
        ("a", "a\na", True, False),
        ("a\nb", "a", False, True),
        ("a\nb", "a\r\nb\r\n", False, False),
        ('[\n  "a"\n]', '[\n  "a",\n  "b"\n]', True, False),
        ('[\n  "a"\n]', "[]", False, True),
    ],
)
def test_added_and_removed_lines_are_counted(before, after, added, removed):
    assert bool(unified_diff(before, after, "added")) == added
    assert bool(unified_diff(before, after, "removed")) == removed


@pytest.mark.parametrize("seed", range(30))
def test_the_changes_turn_one_side_into_the_other(seed):
    rng = random.Random(seed)
    kinds = numbered(rng.choice([2, 50, 2000]))
    old, new = (rng.choices(kinds, k=rng.randint(0, 400)) for _ in range(2))
    patched = old[:]
    for i, x, j, y in reversed(changes(old, new)):
        patched[i:x] = new[j:y]
    assert patched == new


texts = st.lists(st.sampled_from(["a", "b ", "\n", "\r\n", "\r", "long," * 90]), max_size=40)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(texts, texts, st.integers(0, 1500), st.sampled_from([None, "added", "removed"]))
def test_no_room_is_so_small_that_a_changed_line_is_left_out(old, new, room, only):
    before, after = "".join(old), "".join(new)
    diff = unified_diff(before, after, only, room)
    assert bool(diff) == bool(unified_diff(before, after, only, room=10**6))
    assert only or bool(diff) == (before != after)
    was, now = ({line.strip() for line in text.splitlines()} for text in (before, after))
    wanted = (now - was if only != "removed" else set()) | (was - now if only != "added" else set())
    assert [line for line in wanted if len(line) < 1000 and line not in diff] == []


def test_what_took_a_huge_removals_place_comes_first():
    old = numbered(5000)
    diff = unified_diff("\n".join(old), "\n".join([*old[-10:], "the news"]))
    assert diff.index("+the news") < 200 and "-line 2500\n" in diff


def services(**statuses):
    filler = {f"field{n}": n for n in range(9)}
    rows = [
        {"id": f"id-{name}", "name": name, "status": status, **filler}
        for name, status in statuses.items()
    ]
    return {"page": "Status", "components": rows}


@pytest.mark.parametrize("write", [canonical, json.dumps, lambda v: json.dumps(v, indent=4)])
def test_a_json_hunk_names_its_record(write):
    before, after = services(API="up", Web="up", Git="up"), services(API="up", Web="down", Git="up")
    headers = re.findall(r"^@@.*@@ (.*)", unified_diff(write(before), write(after)), re.M)
    assert headers == ['components > (id "id-Web", name "Web")']


@pytest.mark.parametrize("only", [None, "added"])
@pytest.mark.parametrize("key", ["id", "order"])
def test_an_added_record_is_shown_whole(only, key):
    orders = [
        {key: number, "status": status, "country": country}
        for number, status, country in [(1, "failed", "SE"), (2, "paid", "NO"), (3, "failed", "DK")]
    ]
    diff = unified_diff(canonical(orders[:2]), canonical(orders[1:]), only)
    assert re.search(r'\+ +"country": "DK",\n\+ +"\w+": 3,\n[+ ] +"status": "failed"', diff)


def test_a_value_that_passes_between_records_has_not_merely_moved():
    before, after = services(Rye="0", Oat="5"), services(Rye="5", Oat="0")
    assert unified_diff(canonical(before), canonical(after), "added")
    assert not unified_diff(canonical(before), canonical(services(Oat="5", Rye="0")), "added")


def test_the_interim_is_what_a_net_diff_leaves_out():
    interim = interim_diff("kept\nback\nold", "kept\nbrief\nstays", "kept\nback\nstays\nnew")
    assert re.findall(r"^[+-].*", interim, re.M) == ["-back", "+brief"]
