import json
import pickle
import random
from itertools import islice

import pytest

from cron.definition.define import with_fields
from cron.formats.reader import check_reading
from tests.bench.noisy_sources import SOURCES
from tests.support.economy import PLAIN, score, suggested, wakes


def propose(texts, **fields):
    found, _ = suggested([text.encode() for text in texts], None, with_fields(PLAIN, fields))
    for each in found:
        check_reading(with_fields(PLAIN, fields | each.fields))
    return found


def recommended(texts, **fields):
    return suggested([text.encode() for text in texts], None, with_fields(PLAIN, fields))[1]


def woke(proposal, *texts, **fields):
    spec = with_fields(PLAIN, fields | (proposal.fields if proposal else {}))
    return wakes([text.encode() for text in texts], None, spec)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", SOURCES)
def test_twenty_ticks_are_enough_for_one_wake_per_real_change(name, seed):
    real, missed, extra = score(list(islice(SOURCES[name](seed), 250)))
    assert real and not missed and extra <= 0.1 * real


@pytest.mark.parametrize(
    ("noise", "later"),
    [
        (lambda n: f"at 9:{n:02} AM", "at 12:00 PM"),
        (lambda n: f"at 2026-12-31T23:{n:02}:07Z", "at 2027-01-01T00:00:00.5Z"),
        (lambda n: f"at Thu Dec 31 23:{n:02}:07 CET 2026", "at Fri Apr  2 00:00:00 CEST 2027"),
        (lambda n: f"on May 3rd, 2026 10:{n:02}", "on September 21st, 2026 11:00"),
        (lambda n: f"seen {n + 30} seconds ago", "seen 1 minute ago"),
        (lambda n: f"seen {n + 2} minutes ago", "seen about an hour ago"),
        (lambda n: f"seen {n + 2}m ago", "seen 1h 5m ago"),
        (lambda n: f"geprüft vor {n + 2} Minuten", "geprüft vor einer Stunde"),
        (lambda n: f"{900 + n} views", "12,345 views"),
        (lambda n: f"{2 + n % 7} users online", "1 user online"),
        (lambda n: f"took {n * 7 + 3} ms", "took 1.2 s"),
        (lambda n: f"nonce {random.Random(n).randbytes(6).hex()}", "nonce 123456789012"),
    ],
)
def test_noise_is_hidden_as_it_rolls_over_and_its_neighbours_are_kept(noise, later):
    def line(middle, price="$19.99", stock=7, state="open", version="1.2.3"):
        return f"Kettle {price}, {stock} in stock, {middle}, {state} v{version}\n"

    [proposal] = propose([line(noise(n)) for n in range(20)])
    assert woke(proposal, line(noise(0)), line(later)) == [False]
    for change in ({"price": "$18.99"}, {"stock": 6}, {"state": "shut"}, {"version": "1.2.4"}):
        assert woke(proposal, line(later), line(later, **change)) == [True]
    assert proposal.hides and pickle.loads(pickle.dumps(proposal)) == proposal


@pytest.mark.parametrize("ticks", [3, 5, 20, 200])
def test_what_changed_twice_is_not_noise(ticks):
    texts = [f"12:{n % 60:02} servers online: {min(n, 2)}, build {min(n, 2)}" for n in range(ticks)]
    assert sum(woke(recommended(texts), *texts)) == 2


def test_a_time_that_seldom_changes_is_kept_beside_one_that_ticks():
    texts = [f"Now 12:{n:02}\nDeployed 09:{10 + (n > 12)}" for n in range(20)]
    assert sum(woke(propose(texts)[0], *texts)) == 1


def test_a_clock_slower_than_the_schedule_is_found():
    texts = [f"As of 12:{n // 4:02}: 3 open" for n in range(20)]
    assert not any(woke(propose(texts)[0], *texts))


@pytest.mark.parametrize(
    "texts",
    [
        ["same"] * 20,
        [f"<html><p>Price {price}" for price in "11122223333344455555"],
        [json.dumps([{"id": 900 - k + n} for k in range(5)]) for n in range(20)],
    ],
)
def test_no_noise_no_proposal(texts):
    assert not any({"mute", "monitor_ignore"} & each.fields.keys() for each in propose(texts))


def test_a_moving_price_is_left_in_and_hiding_it_comes_with_a_warning():
    texts = [f"Gold ${2000 + n * 7 % 13}.50 at 12:{n:02}\nMarket open" for n in range(20)]
    *_, bold = propose(texts)
    assert all(woke(recommended(texts), *texts))
    assert not any(woke(bold, *texts)) and "Careful" in bold.why and not bold.is_safe


@pytest.mark.parametrize(
    ("prompt", "line"),
    [
        ("Tell me when the departure time changes", lambda n: f"Departure time: 14:{30 + n // 2}"),
        ("Mind the temperature", lambda n: f"Temp: {18 + n * 7 % 5}.{n % 10}"),
        ("Warn me about the backup's age", lambda n: f"Last backup {n + 2} minutes ago"),
        ("Melde die Abfahrtszeit", lambda n: f"Abfahrt\n14:{30 + n}"),
        ("Watch the latency", lambda n: f"Name | Latency\nweb | {n * 7 + 3} ms"),
        ("Report", lambda n: f"{90 - n} seats"),
    ],
)
def test_what_the_prompt_names_is_never_hidden_beside_a_clock_that_is(prompt, line):
    def page(value, clock):
        return f"Board\n{line(value)}\nGenerated 09:{clock:02}\n"

    best = recommended([page(n - n // 8, n) for n in range(12)], prompt=prompt)
    best = best or recommended([page(min(n, 8), n) for n in range(12)], prompt=prompt)
    assert woke(best, page(2, 1), page(2, 2), page(6, 3)) == [False, True]


def test_estimates_and_amounts_that_move_in_some_row_on_every_tick_are_kept():
    rng, texts = random.Random(1), []
    rows = [{"id": n, "eta": "2026-03-01T10:00:00", "out": 50, "seen": ""} for n in range(30)]
    for tick in range(20):
        now, eta = (f"2026-03-01T{hour:02}:00:00" for hour in (tick, rng.randrange(24)))
        rng.choice(rows).update(eta=eta, out=rng.randrange(99))
        texts.append(json.dumps([row | {"seen": now} for row in rows]))
    assert recommended(texts).fields["mute"] == ["field:seen"]


@pytest.mark.parametrize("form", ["{}", "Temperature: {}", '{{"level": {}}}'])
def test_the_only_value_is_never_hidden_by_the_first_proposal(form):
    texts = [form.format(n * 7 % 13) for n in range(20)]
    assert all(woke(recommended(texts), *texts))


def test_an_error_rate_is_hidden_only_within_its_usual_range():
    [proposal] = propose([f"API up\nerror rate: 0.{n * 7 % 13 + 10}%" for n in range(20)])
    rates = [f"API up\nerror rate: {rate}%" for rate in ("0.1", "0.9", "35.0")]
    assert woke(proposal, *rates) == [False, True]


def test_proposals_build_on_the_current_filters():
    current = {"monitor_css": "p", "monitor_ignore": [r"#\d+"]}
    pages = [f"<h1>{n}</h1><p>#{n} 3 open, updated 12:{n:02}</p>" for n in range(20)]
    [proposal] = propose([*pages[:5], "Bad gateway", *pages[5:]], **current)
    assert list(proposal.fields) == ["monitor_ignore"]
    assert proposal.fields["monitor_ignore"][0] == r"#\d+"
    assert not any(woke(proposal, *pages, **current))
    assert propose(pages, **current | proposal.fields) == []


@pytest.mark.parametrize("odd", ["1234567d", "12345678", "12345e10", "deadbeef"])
@pytest.mark.parametrize("rest", ["", "-e789-4cbe-9491-5dd4f01f87c6"])
def test_a_token_that_reads_as_something_else_by_chance(odd, rest):
    ids = [odd if n == 9 else random.Random(n).randbytes(4).hex() for n in range(20)]
    texts = [f"request {ids[n]}{rest}\nat 2026-12-31T10:{n:02}\n3 open" for n in range(20)]
    [proposal] = propose(texts)
    assert not any(woke(proposal, *texts)) and len(proposal.fields["monitor_ignore"]) == 2


def test_shuffled_lines_are_sorted():
    texts = ["\n".join(random.Random(n).sample(["ant", "bee", "cat", "dog"], 4)) for n in range(20)]
    assert propose(texts)[0].fields == {"monitor_sort": True}


def test_one_key_can_be_noise_in_one_record_and_news_in_another():
    def body(load, nodes):
        return json.dumps([{"name": "load", "value": load}, {"name": "nodes", "value": nodes}])

    proposal = recommended([body(n / 7, 3) for n in range(20)])
    assert woke(proposal, body(1, 3), body(-2e-9, 3), body(1, 4)) == [False, True]


def test_a_change_seen_only_in_the_markup_keeps_the_markup():
    pages = [
        f'<html><i class="{"red" if n > 9 else "green"}"></i>API<p>Now 12:{n:02}' for n in range(20)
    ]
    markup, readable = propose(pages)
    assert sum(woke(markup, *pages)) == 1 and readable.fields["monitor_text"]


def test_markup_that_differs_only_in_its_tokens_is_left_out():
    pages = [f'<html><a href="/mail#{n * 7919:x}0">Write</a>' for n in range(20)]
    assert recommended(pages).fields == {"monitor_text": True}


def test_a_status_beside_a_rotating_tip_is_kept():
    tips = ["Invite your team", "Try dark mode today", "Export any table", "Pin what matters"]

    def page(n, state):
        return f"Acme\nAPI {state} - Tip: {tips[n % 4]}\nBye"

    [proposal] = propose([page(n, "fine" if n < 15 else "slow") for n in range(20)])
    assert woke(proposal, page(0, "fine"), page(1, "fine"), page(2, "slow")) == [False, True]


def test_a_line_that_came_twice_to_a_log_still_wakes():
    lines = [
        f"12:{n:02}:00 INFO backup {'skipped' if n in (14, 22) else 'done'}" for n in range(40)
    ]
    tails = ["\n".join(lines[n : n + 10]) for n in range(20)]
    [proposal] = propose(tails)
    assert proposal.fields["monitor_only"] == "added" and sum(woke(proposal, *tails)) == 2


def test_aligned_columns_may_change_their_width():
    def table(age, restarts=0):
        width = len(age) + 3
        return f"NAME   {'AGE':{width}}RESTARTS\nweb    {age:{width}}{restarts}\n"

    [proposal] = propose([table(f"{n + 10}m") for n in range(20)])
    assert woke(proposal, table("10m"), table("3h12m"), table("2d", 1)) == [False, True]


@pytest.mark.parametrize("seed", range(25))
def test_any_bodies_give_valid_filters(seed):
    rng = random.Random(seed)
    parts = [*'\n\n  ,|\t"\\([{*+?^$<>é\0', "12:30", "5 ms", "3m ago", "7", "1,234", "ab12cd", "up"]
    base = rng.choices(parts, k=60)
    moving = rng.sample(range(60), 8)
    texts = [
        "".join(rng.choice(parts[-7:]) if n in moving else part for n, part in enumerate(base))
        for _ in range(12)
    ]
    for proposal in propose(texts):
        assert proposal.why and len(woke(proposal, *texts)) == 11
