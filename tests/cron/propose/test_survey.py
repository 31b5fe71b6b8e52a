import json
import random

import pytest

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.monitor.offline import OfflineMonitor
from cron.monitor.scan import read_items
from cron.propose.keys import find_key
from cron.propose.options import read_as
from cron.propose.proposer import propose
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


def chosen(body, wish="Tell me about each new one.", **more):
    found = propose(SPEC, [look(body)], wish, **more)
    return found.readings[found.best]


def told(wish, *bodies):
    """What a watch that is set up on the first body says of each later one."""
    reading = chosen(bodies[0], wish)
    monitor = OfflineMonitor(read_as(SPEC, reading.fields | reading.usual))
    steps = [monitor.look(look(body), now) for now, body in enumerate(bodies)]
    return ["".join(finding.text for finding in step.comparison.found) for step in steps[1:]]


def readings(body, wish=""):
    return propose(SPEC, [look(body)], wish).readings


def policy(tag):
    clause = "We keep what you give us for as long as the law allows. " * 30
    sections = "".join(f"<{tag}><h3>{name}</h3><p>{name}: {clause}</p></{tag}>" for name in NAMES)
    return f"<html><main><h1>Privacy policy</h1>{sections}</main>"


def test_a_document_in_sections_is_watched_as_a_text():
    redesigned = policy("div").replace("Stock pot:", "Stock pots:")
    (change,) = told("Préviens-moi quand le texte change.", policy("section"), redesigned)
    assert [line[:11] for line in change.split("\n") if line[0] == "+"][1:] == ["+Stock pots"]


def test_a_wish_may_name_a_documents_wording_and_its_title_together():
    found = chosen(policy("section"), "Tell me when the wording of the privacy policy changes.")
    assert (found.fields, found.unread) == ({"monitor_css": "main"}, "")


def test_cards_in_a_grid_are_one_list_whatever_their_order_or_state():
    found = chosen(shop(NAMES))
    assert [row.title for row in found.rows] == NAMES
    assert (found.rows[0].key, found.rows[0].fields["price"]) == (
        "https://shop.example/p/Red",
        "$10.00",
    )
    later = random.Random(1).sample([*NAMES, "Tea towel"], 7)
    assert [item.title for item in items(found.fields, shop(later, "sold-out"))] == later


def test_a_cards_price_is_known_by_its_currency_whatever_its_class():
    def card(name, price):
        parts = (
            f'<div class="k--kopf--title">{name}</div><div class="k--fuss--wert">{price} €</div>'
        )
        return f'<div class="k"><div>{parts}<a href="/{name}">Mehr</a></div></div>'

    pages = [
        "<html>" + card("Klein", p) + card("Mittel", "14,50") + card("Gross", "30,00")
        for p in ("12,00", "11,00", "9,99")
    ]
    assert [bool(text) for text in told("When one costs under 10 euros", *pages)] == [False, True]


def test_pointing_at_a_part_of_a_card_gives_its_siblings():
    assert chosen(shop(NAMES), "", point=".row:nth-of-type(2) .price").count == len(NAMES)


def test_tables_with_other_headers_are_other_lists_and_may_swap_places():
    def table(header, names):
        rows = "".join(f"<tr><td>{name}<td>{n}" for n, name in enumerate(names))
        return f"<h2>{header}s</h2><table><tr><th>{header}<th>Count{rows}</table>"

    tools, towns = table("Tool", NAMES), table("Town", ["Ayr", "Ely"])
    found = readings(f"<html>{tools}{towns}")[:2]
    assert [(f.name, f.count, f.key) for f in found] == [
        ("Tools", 6, ["Tool"]),
        ("Towns", 2, ["Town"]),
    ]
    assert len(items(found[1].fields, f"<html>{towns}{tools}")) == 2


def test_an_item_of_several_rows_is_its_titled_row():
    def story(n):
        title = f'<td>{n + 1}.<td class="title"><a href="/{n}">The story with the number {n}</a>'
        return f'<tr class="thing">{title}<tr><td><small><b>{n} points</b></small><tr class="gap">'

    best = chosen(f"<html><table>{''.join(map(story, range(30)))}", "")
    assert (best.count, best.key) == (30, ["link"])


def test_a_sitemaps_children_are_its_fields():
    urls = "".join(
        f"<url><loc>https://a.example/{n}</loc><lastmod>1</lastmod></url>" for n in range(9)
    )
    [found, *_] = readings(f'<?xml version="1.0"?><urlset>{urls}</urlset>')
    assert found.rows[2].fields == {"loc": "https://a.example/2", "lastmod": "1"}


@pytest.mark.parametrize(
    "form",
    [
        "<div><p>{}</p><p>{}</p></div>",
        "<div><h3>{1}</h3><span>{0}</span></div>",
        "<dl><dt>{}<dd>{}</dl>",
        "<table><tr><th><b>{}</b><td>{}</table>",
    ],
)
def test_a_labelled_figure_is_watched_by_its_label_wherever_it_moves(form):
    def page(doses, tests, order=1):
        figures = [form.format("Total doses given", doses), form.format("Tests", tests)]
        head = "<html><script>'Total doses given'</script><h1>Data</h1>"
        return f"{head}{''.join(figures[::order])}<p>As of {tests} May"

    wish = "Tell me when the total number of doses given changes"
    quiet, news = told(wish, page("1,200", 5), page("1,200", 6, -1), page("1,350", 6, -1))
    assert not quiet and "Total doses given" in news and "1,200 → 1,350" in news
    assert chosen(page(1, 2), "When the tests go over 9").usual == {"when": "value > 9"}


@pytest.mark.parametrize("box", ["article", "main", 'div class="legal"'])
def test_a_document_is_watched_whole_and_without_its_banners(box):
    def page(banner="Sale", intro="Read this.", last="We may end it."):
        lists = "".join(f"<ol>{f'<li>A clause of the part {p}, at length.' * 4}</ol>" for p in "ab")
        terms = f"<{box}><h1>Terms of Service</h1><p>{intro}{lists}<p>{last}</{box.split()[0]}>"
        return f"<html><nav><ul>{MENU}</ul></nav><div>{banner}</div>{terms}"

    pages = page(), page("Offer"), page("Offer", "Obey."), page("Offer", "Obey.", "We won't.")
    news = told("Tell me when the terms of service change.", *pages)
    assert [bool(text) for text in news] == [False, True, True]


@pytest.mark.parametrize("wish", ["Tell me when the timetable link changes", "Neue Timetable?"])
def test_a_wish_about_a_link_sees_its_target_and_the_text_too(wish):
    def page(file, note="Daily"):
        return f'<html><h1>Buses</h1>{note}<p>See the <a href="/{file}.pdf">timetable</a>.'

    moved, noted = told(wish, page("v1"), page("v2"), page("v2", "Weekly"))
    assert "/v2.pdf" in moved and "Weekly" in noted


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
    assert RECORDS in [[row.fields for row in each.rows] for each in readings(body)]


def test_everything_includes_lists_and_values_that_come_later():
    def body(alerts, **more):
        return {"data": {"rows": RECORDS, "alerts": alerts, "open": True}, **more}

    whole = readings(body([]))[-1]
    later = items(whole.fields, body([{"id": "x"}], notices=[{"id": "y"}], note="Hello"))
    assert [(item.list, item.key) for item in later if item.list != "rows"] == [
        ("notices", "y"),
        ("alerts", "x"),
        ("", "value"),
    ]
    assert later[-1].fields["note"] == "Hello" and later[-1].fields["open"]


def test_a_key_that_is_given_out_anew_loses_to_one_that_lasts():
    def rows(seed):
        names = random.Random(seed).sample(NAMES, 6)
        return [
            Item({"id": 50 + 2 * n, "name": name, "size": len(name)})
            for n, name in enumerate(names)
        ]

    assert find_key([rows(0)]) == ("id",)
    assert find_key([rows(seed) for seed in range(5)]) == ("name",)


def test_a_measure_is_no_key_but_a_name_and_a_date_can_be():
    assert find_key([[Item({"price": n, "size": f"{n} m"}) for n in range(5)]]) == ()
    days = ("2027-01-01", "2027-01-02")
    pairs = [Item({"city": city, "date": day}) for city in ("Ayr", "Ely") for day in days]
    assert find_key([pairs]) == ("city", "date")


def test_a_number_that_counts_the_rows_gives_way_to_another_id():
    rows = [{"ROW_ID": 700 + n, "SHELTER_ID": 9 - n, "status": "open"} for n in range(4)]
    assert chosen(rows).key == ["SHELTER_ID"]


def test_a_number_that_one_row_of_hundreds_repeats_is_still_the_key():
    rows = [Item({"Kind": "shop", "Registration_Number": n or 1}) for n in range(400)]
    assert (find_key([rows]), find_key([rows[:50]])) == (("Registration_Number",), ())


@pytest.mark.parametrize(
    "body", ["", "[]", "{}", "null", "<html>", "[[1, 2], [3]]", "<ul><li><li>"]
)
def test_an_empty_or_odd_body_still_has_a_reading(body):
    assert readings(body)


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
    assert propose(JobSpec(**source), [[document]], "").format == "csv"


def test_a_shell_that_states_its_product_needs_no_browser_and_stock_is_a_condition():
    offer = {"@type": "Offer", "price": "5", "availability": "OutOfStock"}
    data = json.dumps({"@type": "Product", "name": "Kettle", "offers": offer})
    page = f'<html><h1>Kettle</h1><script type="application/ld+json">{data}</script>'
    assert not propose(SPEC, [look(page)], "Tell me when it is back in stock").is_bare
    assert chosen(page, "Tell me when it is back in stock").usual == {"when": "in_stock"}
    assert chosen(page, "Say when the price drops").usual == {"when": "price < old.price"}
    assert "monitor_price" in chosen(page, "Wenn es billiger wird").fields
    assert "monitor_price" not in chosen(page, "Tell me about each new review.").fields


def test_an_amount_with_no_product_data_is_not_taken_for_a_product_unasked():
    assert chosen("<html><h1>Annual dinner</h1><p>$40", "").fields == {"monitor_text": True}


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
    rows = [
        r | {"order_photos": [{"id": 90 + r["id"], "size": 1}], "num_notes": 1} for r in RECORDS
    ]
    body = {"results": rows}
    assert chosen(body, "Tell me about each new order.").fields["monitor_json"] == "results"
    assert "order_photos" in chosen(body, "Tell me about each new photo.").fields["monitor_json"]
    assert chosen(body, "Tell me about each new note.").usual["monitor_watch"] == ["num_notes"]


def test_new_items_are_sought_in_every_list_unless_the_wish_names_one():
    def body(alerts):
        return {"data": {"rows": RECORDS, "alerts": alerts}, "took": len(alerts)}

    assert "Flood" in told("Each new warning", body([]), body([{"name": "Flood"}]))[0]
    assert chosen(body([]), "Each new alert").fields["monitor_json"] == "data.alerts"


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


def test_a_wrapped_record_has_its_own_title_and_link():
    named = {"title": "M 4.1, offshore", "url": "https://a.example/1"}
    nameless = {"at": "2026-08-18T12:15:27Z", "cause": "Wires down"}
    body = [{"type": "Feature", "properties": each} for each in (named, nameless)]
    found = items({"monitor_json": "@", "monitor_items": True}, body)
    assert [(item.title, item.link) for item in found] == [(*named.values(),), ("Wires down", "")]


OFFICES = [
    {"name": name, "state": "open", "load": 1, "price": 9} for name in ("New York", "Oslo", "Rome")
]


@pytest.mark.parametrize(
    ("wish", "usual"),
    [
        ("Tell me about each new release or headline.", {"monitor_on": ["added"]}),
        ("New offices", {"monitor_on": ["added"]}),
        ("Let me know when a new office is added to the list.", {"monitor_on": ["added"]}),
        ("Tell me when an office is removed", {"monitor_on": ["removed"]}),
        ("Tell me when the load goes over 5", {"when": "load > 5"}),
        ("Only those that cost under $1,000.50", {"when": "price < 1000.5"}),
        ("Say if the load rises", {"when": "load > old.load"}),
        ("Say when the state changes", {"monitor_watch": ["state"]}),
    ],
)
def test_a_wish_that_the_grammar_covers_narrows_the_watch(wish, usual):
    reading = chosen(OFFICES, wish)
    assert (reading.usual, reading.unread) == (usual, "")


@pytest.mark.parametrize(
    "wish",
    [
        "Tell me when the New York office is shut",
        "Tell me about New York",
        "New York",
        "Tell me when the load goes over 5, and whenever a pump fails",
        "Tell me when the load goes over 5 or under 1",
        "Tell me when the load is not over 5",
        "Tell me when the load goes over 5 GB",
        "Tell me when the load goes over 1.000",
        "Tell me when the load rises by 5",
        "Tell me when the total goes over 5",
        "Tell me when the price hits $5",
        "Tell me when a new office appears or one goes away.",
        "Tell me when a new office closes",
        "Tell me about new office closures",
        "Tell me about new and closed offices.",
        "Tell me about new offices in Norway",
        "Tell me about each new update",
        "Tell me about each new office. Also closures.",
        "Sag mir, wenn ein Büro schließt",
    ],
)
def test_any_other_wish_gets_every_change_and_is_said_not_to_be_read(wish):
    reading = chosen(OFFICES, wish)
    assert (reading.usual, reading.unread) == ({}, wish)


def test_what_only_leaves_items_out_is_named_as_unread():
    reading = chosen(OFFICES, "Tell me about each new office. I don't care about small ones.")
    assert reading.usual == {"monitor_on": ["added"]} and "small ones" in reading.unread


def test_an_unread_wish_sees_what_stands_beside_a_pages_list():
    pages = (shop(NAMES).replace("<h1>", f"<p>We are {state}<h1>") for state in ("open", "shut"))
    assert "shut" in told("Tell me when it is shut", *pages)[0]


@pytest.mark.parametrize("wish", ["Tell me whenever anything changes", "Wenn es vorbei ist"])
def test_a_feeds_edits_count_unless_the_wish_is_for_new_entries(wish):
    def feed(state):
        entry = f"<item><guid>1</guid><title>Rye</title><description>{state}</description></item>"
        return f'<rss version="2.0"><channel>{entry}</channel></rss>'

    assert "Open → Closed" in told(wish, feed("Open"), feed("Closed"))[0]
    assert told("Each new editorial", feed("Open"), feed("Closed")) == [""]
