import json
import random

import pytest

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.monitor.scan import read_items
from cron.propose.lists.find import lists_in, main_list
from cron.propose.lists.keys import find_key
from cron.propose.lists.options import read_as
from cron.propose.watch.survey import survey
from cron.records.item import Item

SPEC = JobSpec(monitor_url="https://shop.example/")
NAMES = ["Red kettle", "Frying pan", "Stock pot", "Bread knife", "Pepper mill", "Salad bowl"]
MENU = "".join(f'<li><a href="/{n}">A section of the site, number {n}</a>' for n in range(30))


def look(body):
    text = body if isinstance(body, str) else json.dumps(body)
    return [Document(text.encode(), None, SPEC.monitor_url)]


def items(options, body):
    return read_items(read_as(SPEC, options), look(body))[0]


def shop(names, state="plenty"):
    def card(n, name):
        classes = f"css-1x9z8k {state} col-md-4 {'odd' if n % 2 else 'even'}"
        inside = f'<h3><a href="/p/{name[:3]}">{name}</a></h3><b class="price">${len(name)}.00</b>'
        return f'<div class="{classes}">{inside}<button>Add to basket</button></div>'

    cards = [card(n, name) for n, name in enumerate(names)]
    rows = "".join(f'<div class="row">{"".join(cards[n : n + 3])}</div>' for n in (0, 3, 6))
    return f"<html><nav><ul>{MENU}</ul></nav><main><h1>Shop</h1>{rows}</main>"


def test_cards_in_a_grid_are_one_list_whatever_their_order_or_state():
    found = main_list(lists_in(SPEC, look(shop(NAMES))))
    assert [item.title for item in found.items] == NAMES
    assert (found.items[0].key, found.items[0].fields["price"]) == (
        "https://shop.example/p/Red",
        "$10.00",
    )
    later = random.Random(1).sample([*NAMES, "Tea towel"], 7)
    assert [item.title for item in items(found.options, shop(later, "sold-out"))] == later


def test_pointing_at_a_part_of_a_card_gives_its_siblings():
    found = survey(SPEC, look(shop(NAMES)), "", ".row:nth-of-type(2) .price", True)
    assert found.readings[found.best].count == len(NAMES)


def test_tables_with_other_headers_are_other_lists():
    def table(header, names):
        rows = "".join(
            f'<tr class="{"ab"[n % 2]}"><td>{name}<td>{n}' for n, name in enumerate(names)
        )
        return f"<h2>{header}s</h2><table><tr><th>{header}<th>Count{rows}</table>"

    found = lists_in(SPEC, look(f"<html>{table('Tool', NAMES)}{table('Town', ['Ayr', 'Ely'])}"))
    assert [(f.candidate.name, len(f.items), f.keys[""]) for f in found[:2]] == [
        ("Tools", 6, ("Tool",)),
        ("Towns", 2, ("Town",)),
    ]


def test_an_item_of_several_rows_is_its_titled_row():
    def story(n):
        title = f'<td>{n + 1}.<td class="title"><a href="/{n}">The story with the number {n}</a>'
        return f'<tr class="thing">{title}<tr><td><small><b>{n} points</b></small><tr class="gap">'

    found = survey(SPEC, look(f"<html><table>{''.join(map(story, range(30)))}"), "", None, True)
    best = found.readings[found.best]
    assert (best.count, best.key) == (30, ["link"])
    assert best.usual["mute"] == ["field:column1", "field:text"]


def test_a_sitemaps_children_are_its_fields():
    urls = "".join(
        f"<url><loc>https://a.example/{n}</loc><lastmod>1</lastmod></url>" for n in range(9)
    )
    [found, *_] = lists_in(SPEC, look(f'<?xml version="1.0"?><urlset>{urls}</urlset>'))
    assert found.items[2].fields == {"loc": "https://a.example/2", "lastmod": "1"}


RECORDS = [{"id": n, "name": name, "size": 1} for n, name in enumerate(NAMES)]


@pytest.mark.parametrize(
    "body",
    [
        RECORDS,
        {"tags": ["a", "b"], "odd key": {"hits": RECORDS}},
        {"features": [{"type": "Feature", "properties": record} for record in RECORDS]},
        {"groups": [{"rows": RECORDS[:2]}, {"rows": RECORDS[2:]}]},
        {"byId": {f"k{record['id']}": record for record in RECORDS}},
    ],
)
def test_a_json_list_is_found_wherever_it_is(body):
    found = lists_in(SPEC, look(body))
    assert RECORDS in [[item.fields for item in each.items] for each in found]


def test_everything_includes_lists_and_values_that_come_later():
    def body(alerts, **more):
        return {"data": {"rows": RECORDS, "alerts": alerts, "open": True}, **more}

    whole = lists_in(SPEC, look(body([])))[-1]
    later = items(whole.options, body([{"id": "x"}], notices=[{"id": "y"}], note="Hello"))
    assert [(item.list, item.key) for item in later if item.list != "data.rows"] == [
        ("notices", "y"),
        ("data.alerts", "x"),
        ("", "value"),
    ]
    assert later[-1].fields["note"] == "Hello" and later[-1].fields["data"]["open"]


def test_a_key_that_is_given_out_anew_loses_to_one_that_lasts():
    def rows(seed):
        names = random.Random(seed).sample(NAMES, 6)
        return [
            Item({"id": 50 + n, "name": name, "size": len(name)}) for n, name in enumerate(names)
        ]

    assert find_key([rows(0)]) == ("id",)
    assert find_key([rows(seed) for seed in range(5)]) == ("name",)


def test_a_measure_is_no_key_but_a_pair_of_names_can_be():
    assert find_key([[Item({"price": n, "status": f"s{n}"}) for n in range(5)]]) == ()
    pairs = [Item({"city": city, "date": day, "seats": 1}) for city in "AB" for day in "xy"]
    assert find_key([pairs]) == ("city", "date")


@pytest.mark.parametrize(
    "body", ["", "[]", "{}", "null", "<html>", "[[1, 2], [3]]", "<ul><li><li>"]
)
def test_an_empty_or_odd_body_still_has_a_reading(body):
    assert survey(SPEC, look(body), "", None, True).readings


@pytest.mark.parametrize(
    ("source", "body"),
    [
        ({"monitor_path": "/data/out.CSV"}, "Outages\n\nArea;Customers\nMill;2400\n"),
        ({"monitor_url": "https://x.test/out.csv?v=2"}, "Area,Customers\nMill,2400\n"),
        ({"monitor_url": "https://x.test/out"}, "Area,Customers\nMill,2400\nQuay,3\n"),
    ],
)
def test_a_small_table_is_read_as_csv(source, body):
    document = Document(body.encode(), "text/plain", source.get("monitor_url"))
    assert survey(JobSpec(**source), [document], "", None, True).format == "csv"


def test_a_shell_that_states_its_product_needs_no_browser_and_stock_is_a_condition():
    offer = {"@type": "Offer", "price": "5", "availability": "OutOfStock"}
    data = json.dumps({"@type": "Product", "name": "Kettle", "offers": offer})
    page = f'<html><h1>Kettle</h1><script type="application/ld+json">{data}</script>'
    found = survey(SPEC, look(page), "Tell me when it is back in stock", None, True)
    assert not found.is_bare
    assert found.readings[found.best].usual == {"when": "in_stock"}
    assert "monitor_price" in chosen(page, "Tell me when a new size appears.").fields
    assert "monitor_price" not in chosen(page, "Tell me about each new review.").fields


def chosen(body, wish="Tell me about each new one."):
    found = survey(SPEC, look(body), wish, None, True)
    return found.readings[found.best]


def headlines(numbers):
    return "".join(f'<p><a href="/{n}">A headline with the number {n}</a></p>' for n in numbers)


def box(kind):
    def row(n):
        return (
            f'<li class="item"><h3><a href="/{n}">An old post that many people read, {n}</a></h3>'
        )

    return f'<div class="{kind}"><ul>{"".join(map(row, range(20)))}</ul></div>'


PROSE = "<h2>Today</h2>" + "A long post, which is in no list. " * 100


@pytest.mark.parametrize(
    "page",
    [
        lambda more: "".join(
            f"<div>{headlines(numbers)}</div>"
            for numbers in ([0], [1], [*range(2, 40), *more], [50])
        ),
        lambda more: f"<div>{PROSE}{headlines(more)}</div>{box('widget')}",
        lambda more: f"<div>A short post.{headlines(more)}</div>{box('popular-posts')}",
        lambda more: f"<div id=slider>{headlines([*range(90), *more])}</div>{box('questions')}",
    ],
    ids=["the parts of a layout", "a small box", "a box that says it is one", "news in a box"],
)
def test_a_page_is_not_narrowed_to_a_list_that_leaves_its_news_out(page):
    fields = chosen(f"<html>{page([])}").fields
    assert "A headline with the number 99" in [
        i.title for i in items(fields, f"<html>{page([99])}")
    ]


def test_a_list_within_each_item_is_not_taken_for_the_items():
    rows = [r | {"order_photos": [{"id": 90 + r["id"], "size": 1}]} for r in RECORDS]
    body = {"results": rows}
    assert chosen(body, "Tell me about each new order.").fields["monitor_json"] == "results"
    assert chosen(body, "Tell me about each new order.").usual["monitor_watch"] == ["order_photos"]
    assert "monitor_watch" not in chosen([*rows, RECORDS[0] | {"id": 9}], "Each new order").usual
    services = [r | {"incident_list": [{"id": 90 + r["id"], "size": 1}]} for r in RECORDS]
    assert "incident_list" in chosen(services, "Tell of each new incident.").fields["monitor_json"]
    assert "order_photos" in chosen(body, "Tell me about each new photo.").fields["monitor_json"]


@pytest.mark.parametrize(
    ("names", "wish", "when"),
    [
        (["Customers Served", "Customers Out"], "over 9 customers out", "`Customers Out` > 9"),
        (["OUTAGE_START", "EST_CUSTOMERS"], "an outage hits 9 customers", "EST_CUSTOMERS >= 9"),
        (["Customers Served", "Customers Out"], "over 9 customers", None),
        (["room", "temperature_celsius"], "the temperature in a room is over 9", None),
    ],
)
def test_a_limit_is_for_the_field_that_the_wish_names_best(names, wish, when):
    rows = [{"id": n} | dict.fromkeys(names, n) for n in range(3)]
    assert chosen(rows, wish).usual.get("when") == when


def test_a_map_services_row_number_is_no_key_and_no_news():
    rows = [{"OBJECTID": 700 + n, "SHELTER_ID": 9 - n, "status": "open"} for n in range(4)]
    reading = chosen(rows, "Tell me what changes.")
    assert (reading.key, reading.usual) == (["SHELTER_ID"], {"mute": ["field:OBJECTID"]})
    assert chosen([{"OBJECTID": n, "size": 1} for n in (7, 8, 9)], "").usual == {}
    for ids in (["7", "8", "9"], [7, 12, 30]):
        hits = [{"story_id": 50 - n, "objectID": each} for n, each in enumerate(ids)]
        assert chosen(hits).key == ["objectID"]


def test_a_long_tables_first_column_of_numbers_is_its_key_unless_it_ranks_the_rows():
    def key(numbers):
        return find_key([[Item({"Store": str(n), "Kind": "shop"}) for n in numbers]])

    numbers = random.Random(0).sample(range(90_000), 1500)
    assert key(numbers) == ("Store",)
    assert key(numbers[:150]) == key(sorted(numbers, reverse=True)) == key(range(1, 1501)) == ()


def test_a_day_that_is_written_as_an_ordinal_is_not_muted():
    rows = [{"id": n, "start": f"{n + 3}.", "nr": f"{n + 1}."} for n in range(4)]
    assert chosen(rows, "").usual == {"mute": ["field:nr"]}


def test_a_wrapped_record_has_its_own_title_and_link():
    named = {"title": "M 4.1, offshore", "url": "https://a.example/1"}
    nameless = {"at": "2026-08-18T12:15:27Z", "cause": "Wires down"}
    body = [{"type": "Feature", "properties": each} for each in (named, nameless)]
    found = items({"monitor_json": "@", "monitor_items": True}, body)
    assert [(item.title, item.link) for item in found] == [(*named.values(),), ("Wires down", "")]


def test_a_number_that_one_row_of_hundreds_repeats_is_still_the_key():
    rows = [Item({"Kind": "shop", "Registration_Number": n or 1}) for n in range(400)]
    assert (find_key([rows]), find_key([rows[:50]])) == (("Registration_Number",), ())


@pytest.mark.parametrize(
    ("wish", "only_new"),
    [
        ("Tell me about each new release or headline.", True),
        ("Tell me when a job is posted or a new team appears.", True),
        ("Tell me about each new story, and sum it up in a line.", True),
        ("Tell me when a new flat appears or one goes away.", False),
        ("Tell me when a job is posted or filled.", False),
        ("Tell me about new talks, and when one has a room.", False),
        ("Tell me of new and withdrawn papers.", False),
    ],
)
def test_a_wish_with_a_second_case_asks_for_more_than_new_items(wish, only_new):
    assert ("monitor_on" in chosen(RECORDS, wish).usual) == only_new


def test_given_flags_and_usual_keys_are_not_guarded_as_a_guess_is():
    posts = [{"author": name, "body": name * 2, "likes": 1, "": 2} for name in ("wren", "otter")]
    assert chosen(posts).usual == {"monitor_on": ["added", "changed"], "mute": ["field:likes"]}
    for given in ({"monitor_id": ("author",)}, {"monitor_on": ("changed",)}, {"mute": ("item:x",)}):
        spec = JobSpec(monitor_url=SPEC.monitor_url, **given)
        found = survey(spec, look(posts), "Tell me about each new post.", None, True)
        assert found.readings[found.best].usual == {"monitor_on": ["added"]}
    assert chosen([{"sha": sha, "ci": "pending"} for sha in "ab"]).usual == {
        "monitor_on": ["added"]
    }


def test_the_time_of_a_list_is_muted_but_not_that_of_a_backup():
    rows = [
        r | {"snapshot_utc": "2026-03-01 10:00", "last_snapshot": "2026-03-01"} for r in RECORDS
    ]
    assert chosen(rows, "").usual == {"mute": ["field:snapshot_utc"]}


@pytest.mark.parametrize(
    "wish", ["Each new editorial", "Sum up the latest updates", "Say what is new or has changed"]
)
def test_a_feeds_edits_count_only_if_the_wish_plainly_asks(wish):
    feed = '<rss version="2.0"><channel><item><title>Rye</title></item></channel></rss>'
    assert chosen(feed, wish).usual == {}


@pytest.mark.parametrize("wish", ["Say when the outage is over", "Say when the price drops"])
def test_a_wish_about_an_entrys_progress_counts_its_edits(wish):
    feed = '<rss version="2.0"><channel><item><title>Rye</title></item></channel></rss>'
    assert chosen(feed, wish).usual == {"monitor_on": ["added", "changed"]}
