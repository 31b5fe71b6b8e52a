"""What is repaired, and what must never be taken for the watched list, figure or document."""

import json

import pytest

from cron.definition.spec import JobSpec
from cron.formats import Document
from cron.monitor.rules import Rules
from cron.records.repair import Selectors
from cron.repair.candidate import Candidate
from cron.repair.proof import Reading
from cron.repair.search import search

FLATS = [
    ("Ash Street", "900 €"),
    ("Elm Road", "850 €"),
    ("Oak Lane", "1200 €"),
    ("Yew Way", "640 €"),
]
OTHERS = [("Birch Hill", "700 €"), ("Pine Close", "1500 €"), ("Fir Square", "980 €")]
NEW = ("Lime Yard", "555 €")
CARD = '<li class="flat"><a href="/{0}"><h3>{0}</h3></a><b class="price">{1}</b></li>'
TILE = '<div class="tile"><p><i>Rent</i> <span>{1}</span></p><a href="/{0}">{0}</a></div>'
ROW = "<tr><td>{0}</td><td>{1}</td></tr>"
CARDS = {"monitor_css": "li.flat", "monitor_field": ("name=h3", "price=.price")}


def page(body, title="Flats in Ely"):
    return f"<html><head><title>{title}</title></head><body><nav>Home</nav>{body}</body></html>"


def rows(form, flats=FLATS):
    return "".join(form.format(*flat) for flat in flats)


def table(flats=FLATS, head=("Street", "Rent"), row=ROW):
    return f"<table><tr>{rows('<th>{0}</th>', zip(head))}</tr>{rows(row, flats)}</table>"


def look(body):
    raw = body if isinstance(body, str) else json.dumps(body)
    return [Document(raw.encode(), url="https://x.test/")]


class Case:
    def __init__(self, old, new, given=(), items=True, **options):
        self.spec = JobSpec(monitor_command="true", monitor_items=items, **options)
        self.found, self.new = search(self.spec, look(old), look(new), given), new
        self.offer = self.found.repair
        self.applies = bool(self.offer and not self.offer.flaw)

    def reads(self, body=None):
        assert self.applies, self.offer
        found = Reading.of(Rules(self.offer.new.given_to(self.spec)), look(body or self.new))
        return [item.fields for item in found.items] or found.text


def named(flats, names=("name", "price")):
    return [dict(zip(names, flat, strict=True)) for flat in flats]


OLD_CARDS = page(f"<h2>To let</h2><ul>{rows(CARD)}</ul>")


def test_cards_are_found_with_their_fields_and_with_those_that_arrived():
    def tiles(flats):
        return page(f"<main><h2>To let</h2><section>{rows(TILE, flats)}</section></main>")

    case = Case(OLD_CARDS, tiles([NEW, *FLATS[:3]]), **CARDS)
    assert case.reads() == named([NEW, *FLATS[:3]])
    assert case.reads(tiles(OTHERS)) == named(OTHERS)


def test_a_list_of_one_gets_a_selector_that_takes_later_rows():
    old, new = (page(f"<div id=x>{rows(form, FLATS[:1])}</div>") for form in (CARD, TILE))
    later = page(f"<div id=x>{rows(TILE, OTHERS)}</div>")
    assert Case(old, new, **CARDS).reads(later) == named(OTHERS)


def test_cards_in_the_rows_of_a_grid():
    def grid(flats):
        pairs = (flats[at : at + 2] for at in range(0, len(flats), 2))
        return page("".join(f"<div class=row>{rows(TILE, pair)}</div>" for pair in pairs))

    assert Case(OLD_CARDS, grid(FLATS), **CARDS).reads(grid(FLATS + OTHERS)) == named(
        FLATS + OTHERS
    )


def test_classes_that_no_selector_can_spell_are_passed_over():
    odd = TILE.replace('"tile"', '"-1 md:w-1/2"').replace("<span>", '<span class="- 9x">')
    assert Case(OLD_CARDS, page(f'<div id="-">{rows(odd)}</div>'), **CARDS).reads() == named(FLATS)


def test_one_lost_field_is_all_that_changes():
    case = Case(OLD_CARDS, OLD_CARDS.replace('"price"', '"rent"'), **CARDS)
    assert case.offer.new == Selectors("li.flat", ("name=h3", "price=.rent"))


def test_a_table_that_becomes_boxes_keeps_its_column_names_and_leaves_out_its_header():
    line = "<div><span>{1}</span><span>{0}</span></div>"
    new = page(f"<div id=flats>{rows(line, [('Street', 'Rent'), *FLATS])}</div>")
    assert Case(page(table()), new, monitor_css="tr").reads() == named(FLATS, ("Street", "Rent"))


def test_a_selector_that_counts_places_follows_its_table():
    old = page(f"<h2>To let</h2>{table()}")
    new = page(f"<h2>Garages</h2>{table(OTHERS)}<h2>To let</h2>{table()}")
    case = Case(old, new, monitor_css="table:nth-of-type(1) tr")
    assert case.reads() == named(FLATS, ("Street", "Rent"))


def test_tables_that_change_places_are_followed():
    flats, garages = f"<h2>To let</h2>{table()}", f"<h2>Garages</h2>{table(OTHERS)}"
    case = Case(page(flats + garages), page(garages + flats), monitor_css="table:first-of-type tr")
    assert case.reads() == named(FLATS, ("Street", "Rent"))


@pytest.mark.parametrize(
    ("css", "items"),
    [
        ("article:first-of-type p", False),
        ("article:nth-of-type(1) b", False),
        ("article:first-of-type li", True),
    ],
)
def test_the_latest_of_a_series_is_meant_to_give_way(css, items):
    def posts(*names):
        texts = (" ".join(f"{name}{n}" for n in range(20)) for name in names)
        post = (
            "<article><h2>{0}</h2><b>{0} 1999</b><p>{1}</p><ul><li>{1} a<li>b {0}s</ul></article>"
        )
        return page("".join(map(post.format, names, texts)))

    old, new = posts("March", "February"), posts("April", "March", "February")
    assert not Case(old, new, items=items, monitor_css=css).applies


def test_the_top_of_a_list_is_meant_to_give_way():
    old, new = (page(f"<ul>{rows(CARD, each)}</ul>") for each in (FLATS, OTHERS + FLATS))
    assert not Case(old, new, **CARDS | {"monitor_css": "li:nth-child(-n+3)"}).applies


def test_fields_that_count_places_follow_their_columns():
    new = table(head=("Rent", "Street"), row="<tr><td>{1}</td><td>{0}</td></tr>")
    fields = ("name=td:nth-child(1)", "price=td:nth-child(2)")
    found = Case(page(table()), page(new), monitor_css="tr", monitor_field=fields).reads()
    assert [(each["name"], each["price"]) for each in found] == FLATS


def test_figures_that_moved_with_the_redesign_are_known_by_their_heading():
    moved = [(name, f"{int(rent[:-2]) + 10} €") for name, rent in FLATS]
    line = "<p><span>{0}</span><span>{1}</span></p>"
    options = {"monitor_css": "tr", "monitor_watch": ("Rent",)}
    for head, applies in (("Rent", True), ("Deposit", False)):
        new = page(f"<div id=flats>{rows(line, [('Street', head), *moved])}</div>")
        assert Case(page(table()), new, **options).applies is applies


def test_values_that_pass_to_the_next_column_are_news():
    def days(*columns):
        cells = zip([name for name, _ in FLATS], *columns, strict=True)
        return page(table(cells, ("Street", "Today", "Before"), ROW[:-5] + "<td>{2}</td></tr>"))

    one, two, three = ([f"{day}{n}00" for n in range(4)] for day in (1, 5, 90))
    assert not Case(days(two, one), days(three, two), monitor_css="tr").applies


def test_rows_that_the_old_selector_left_out_stay_out():
    let = CARD.replace("flat", "gone")
    old = page(f"<ul>{rows(CARD)}{rows(let, OTHERS)}</ul>")
    free, taken = (TILE.replace("tile", f"tile {state}") for state in ("vacant", "taken"))
    new = page(f"<div>{rows(free)}{rows(taken, OTHERS)}</div>")
    assert Case(old, new, **CARDS).reads() == named(FLATS)


@pytest.mark.parametrize(
    "new",
    [
        page("<h1>Service unavailable</h1>", "503"),
        page("<form><input name=user><input type=password></form>", "Sign in"),
        page(f"<h2>To let</h2><div>{rows(TILE, OTHERS)}</div>"),
        page(f"<h1>Not found</h1><h2>You may like</h2><div>{rows(TILE)}</div>", "Not found"),
        page(f"<h2>To let</h2><p>None</p><h2>Already let</h2><div>{rows(TILE)}</div>"),
        page(f"<h2>To let</h2><div>{rows(TILE, FLATS[:1])}</div>"),
        page(f"<h2>To let</h2><div>{rows('<p><a>{0}</a></p>')}</div>"),
    ],
    ids=["error", "login", "other items", "on an error page", "moved", "too few", "no prices"],
)
def test_what_is_not_the_old_list(new):
    assert not Case(OLD_CARDS, new, **CARDS).applies


def test_rows_that_move_to_a_list_with_no_heading_have_moved():
    old = page(f"<ul id=open>{rows(CARD)}</ul><ul id=done>{rows(CARD, OTHERS)}</ul>")
    for still in ("", rows(CARD, [NEW])):
        new = page(f"<ul id=open>{still}</ul><ul id=done>{rows(CARD, FLATS + OTHERS)}</ul>")
        assert not Case(old, new, **CARDS | {"monitor_css": "#open li"}).applies
    old = page(f"<ul id=open>{rows(CARD)}</ul><ul id=done></ul>")
    new = page(f"<ul id=open></ul><ul id=done>{rows(CARD)}</ul>")
    assert not Case(old, new, **CARDS | {"monitor_css": "#open li"}).applies


def test_an_error_page_is_worth_no_question():
    assert not Case(OLD_CARDS, page("<h1>Back soon</h1>"), **CARDS).found.question


SHOP = page("<h1>Kettle</h1><p>Price <b id=price>49.90 €</b></p><p>Postage <b>4.90 €</b></p>")


@pytest.mark.parametrize(
    ("new", "reads"),
    [
        ("<dl><dt>Postage<dd>4.90 €<dt>Price<dd>49.90 €</dl>", "49.90 €"),
        ("<dl><dt>Postage<dd>4.90 €<dt>Price<dd>44.90 €</dl>", "44.90 €"),
        ("<dl><dt>Was<dd>49.90 €<dt>Price<dd>44.90 €</dl>", "44.90 €"),
        ("<div class=buy><span class=amount>49,90 €</span></div>", "49,90 €"),
        ("<dl><dt>Price<dd>Sold out</dl>", None),
        ("<p>Price <b>on request</b></p><p>Postage <b>49.90 €</b></p>", None),
        ("<p>Sold out</p><h2>Others</h2><p>Toaster <b>49.90 €</b></p>", None),
        ("<p>Price <b id=price>39.90 €</b></p><p>Was <b>49.90 €</b></p>", None),
    ],
)
def test_a_figure(new, reads):
    case = Case(SHOP, page(f"<h1>Kettle</h1>{new}"), items=False, monitor_css="#price")
    assert (case.reads() if case.applies else None) == reads


def test_another_products_price_is_not_the_figure():
    new = page("<h1>Toaster</h1><dl><dt>Price<dd>49.90 €</dl>")
    assert not Case(SHOP, new, items=False, monitor_css="#price").applies


TERMS = "".join(
    f"<p>Clause {n} binds party {n * 7} to duty number {n * 13}.</p>" for n in range(20)
)


def test_a_document():
    old, edited = page(f"<div id=terms>{TERMS}</div>"), TERMS.replace("duty number 13.", "nothing.")
    new = page(f"<main><aside>Share this</aside><article>{edited}</article></main>")
    text = Case(old, new, items=False, monitor_css="#terms").reads()
    assert text.startswith("Clause 0") and "to nothing." in text
    other = page(f"<article>{'<p>We store cookies on your device.</p>' * 30}</article>")
    assert not Case(old, other, items=False, monitor_css="#terms").applies


RECORDS = [{"id": 7001 + n, "name": name, "price": p} for n, (name, p) in enumerate(FLATS)]


RENAMED = "id: ref, name: info.title, price: info.rent"


def renamed(records=RECORDS):
    return [{"ref": r["id"], "info": {"rent": r["price"], "title": r["name"]}} for r in records]


@pytest.mark.parametrize(
    ("path", "new", "mended"),
    [
        ("flats", {"data": {"rows": RECORDS}}, "data.rows"),
        ("flats[?id > `7001`]", {"data": {"flats": RECORDS}}, "data.flats[?id > `7001`]"),
        ("flats", {"a-b": renamed()}, '"a-b"[].rename(@, &{' + RENAMED + "})"),
        ("flats", {"edges": [{"node": each} for each in RECORDS]}, "edges[].node"),
        ("flats", {"byId": {f"k{each['id']}": each for each in RECORDS}}, "byId.*"),
        ("flats", [{"rows": RECORDS[:1]}, {"rows": RECORDS[1:]}], "[].rows[]"),
    ],
)
def test_a_json_list(path, new, mended):
    case = Case({"flats": RECORDS}, new, monitor_json=path)
    assert case.applies and case.offer.new.monitor_json == mended


def test_a_list_of_names_that_has_also_changed():
    names = [name for name, _ in FLATS]
    case = Case({"names": names}, {"data": {"all": [*names[1:], "Lime"]}}, monitor_json="names")
    assert case.applies and case.offer.new.monitor_json == "data.all"


def test_links_in_a_new_form_are_the_same_links():
    def site(form, folder):
        return page(
            rows(form.replace("/{0}", folder + "{1}"), [(n, p[:-2] + "1") for n, p in FLATS])
        )

    fields = {"monitor_field": ("name=h3", "link=h3, a@href"), "monitor_id": ("link",)}
    case = Case(site(CARD, "/flats/"), site(TILE, "/en/to-let/"), **CARDS | fields)
    assert case.reads()[0] == {"name": "Ash Street", "link": "https://x.test/en/to-let/9001"}


def test_one_renamed_key_leaves_the_others_to_come_and_go():
    new = [{"id": r["id"], "name": r["name"], "rent": r["price"]} for r in RECORDS]
    case = Case(RECORDS, new, monitor_json="@", when="price < 700")
    assert case.reads([new[0] | {"floor": 2}]) == [RECORDS[0] | {"floor": 2}]


def test_a_step_that_could_not_be_tested_gives_way_to_more():
    path = "{flats: flats[].{id: id, name: name}, notes: notices[].parts[].{text: text}}"
    new = {"homes": renamed(), "alerts": []}
    case = Case({"flats": RECORDS, "notices": []}, new, monitor_json=path)
    assert "Flood" in str(case.reads(new | {"alerts": [{"pieces": [{"words": "Flood"}]}]}))


@pytest.mark.parametrize(
    "new",
    [
        {"error": "rate limited"},
        {"active": [], "resolved": RECORDS},
        {"resolved": RECORDS},
        {"rows": [each | {"name": "x", "price": "y"} for each in RECORDS]},
        "<html>Bad gateway</html>",
    ],
)
@pytest.mark.parametrize("path", ["active", "@"])
def test_what_is_not_the_old_json_list(path, new):
    assert not Case({"active": RECORDS, "resolved": []}, new, monitor_json=path).applies


@pytest.mark.parametrize(
    ("new", "reads"),
    [
        ({"repo": "kettle", "counts": {"stargazers": 1520, "forks": 31}}, "1520"),
        ({"repo": "kettle", "counts": {"stars": 1533, "forks": 31}}, "1533"),
        ({"repo": "kettle", "counts": {"forks": 31}}, None),
        ({"error": "slow down", "retry_in": 1520}, None),
    ],
)
def test_a_json_figure(new, reads):
    old = {"name": "kettle", "stats": {"stars": 1520, "forks": 31}}
    case = Case(old, new, items=False, monitor_json="stats.stars")
    assert (case.reads() if case.applies else None) == reads


@pytest.mark.parametrize("css", ["nav", "div:::", "p" * 5000])
def test_a_models_answer_meets_the_same_test(css):
    new = page("<h1>Back soon</h1>")
    assert not Case(OLD_CARDS, new, [Candidate(Selectors(css), by_model=True)], **CARDS).offer


def test_keys_that_come_after_a_repair_are_watched_and_it_can_be_mended_again():
    case = Case({"flats": RECORDS}, {"rows": renamed()}, monitor_json="flats")
    later = renamed()[0] | {"pets": True}
    later["info"]["floor"] = 2
    assert case.reads({"rows": [later]}) == [RECORDS[0] | {"pets": True, "info": {"floor": 2}}]
    third = [{"uid": each["ref"], "info": each["info"]} for each in renamed()]
    again = Case({"rows": renamed()}, {"all": third}, monitor_json=case.offer.new.monitor_json)
    assert again.reads({"all": [third[0] | {"pets": True}]}) == [RECORDS[0] | {"pets": True}]


def test_an_object_that_is_flattened_is_read_once():
    old = [{"id": r["id"], "info": {"name": r["name"], "price": r["price"]}} for r in RECORDS]
    assert Case({"flats": old}, {"rows": RECORDS}, monitor_json="flats").reads() == old


CASES = {"Borders": 149, "Fife": 296, "Lothian": 730, "Shetland": 42, "Tayside": 516}
HEAD = ("Health board", "Positive cases")
PASTED = "<td><p><span><span><span><span><b>{}</b></span></span></span></span></p>"


def boards(head=HEAD, *columns, cell="<th>{}"):
    lines = zip(CASES, *(columns or [CASES.values()]), strict=True)
    body = "".join("<tr>" + rows(PASTED.replace("b>", "i>"), zip(line)) for line in lines)
    return f"<table><tr>{rows(cell, zip(head))}{body}</table>"


def as_csv(head, *columns):
    lines = (head, *zip(CASES, *columns, strict=True))
    return "\n".join(",".join(map(str, line)) for line in lines)


RISEN = [count + count // 20 for count in CASES.values()]
IN_HOSPITAL = [count // 4 for count in CASES.values()]
WATCHED = {"monitor_id": HEAD[:1], "monitor_watch": HEAD[1:]}
TABLES = {
    "html": (lambda *given: page(boards(*given)), {"monitor_css": "tr"}),
    "pasted": (lambda *given: page(boards(*given, cell=PASTED)), {"monitor_css": "tr"}),
    "csv": (as_csv, {"monitor_csv": True}),
}


def table_case(kind, head, *columns):
    write, options = TABLES[kind]
    old = as_csv(HEAD, CASES.values()) if kind == "csv" else page(boards())
    return Case(old, write(head, *columns), **options, **WATCHED)


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    ("head", "figures"),
    [
        (("Health Board", "Cases in hospital", "Total confirmed cases"), RISEN),
        (("Health board", "In hospital", "Count"), [*CASES.values()]),
    ],
)
def test_a_table_is_known_by_its_labels_when_its_columns_are_renamed(kind, head, figures):
    found = table_case(kind, head, IN_HOSPITAL, figures).reads()
    assert [(row[HEAD[0]], int(row[HEAD[1]])) for row in found] == [
        *zip(CASES, figures, strict=True)
    ]
    assert len(found[0]) == 3


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(
    ("heading", "figures", "is_offered"),
    [("Tests", RISEN, True), ("Cases in hospital", IN_HOSPITAL, False), ("Cases", "?????", False)],
)
def test_another_figure_for_the_same_rows_is_not_taken(kind, heading, figures, is_offered):
    case = table_case(kind, (HEAD[0], heading), figures)
    assert not case.applies
    assert not is_offered or "'Tests' may be another column" in case.offer.flaw


def test_the_next_day_is_another_column():
    old, new = as_csv(("Board", "3 April"), CASES.values()), as_csv(("Board", "4 April"), RISEN)
    assert not Case(old, new, monitor_csv=True).applies


def test_a_table_that_was_there_before_is_not_the_one_that_went():
    other = boards((HEAD[0], "Suspected cases"), RISEN)
    old = page(f"<div id=cases>{boards()}</div>{other}")
    case = Case(old, page(other), monitor_css="#cases tr", **WATCHED)
    assert case.offer.flaw == "they are now in a list that was there before"


def test_the_whole_town_is_not_the_district_that_went():
    town = f"<div id=town>{table(FLATS + OTHERS)}</div>"
    case = Case(page(f"{town}<div id=north>{table()}</div>"), page(town), monitor_css="#north tr")
    assert case.offer.flaw == "they are now in a list that was there before"


def test_a_garbled_export_is_no_renaming():
    old = as_csv((*HEAD, "In hospital", "Tests"), CASES.values(), IN_HOSPITAL, RISEN)
    new = "\n".join(
        f"{a}000,{a},{b},,{c}" for a, b, c in zip(CASES.values(), IN_HOSPITAL, RISEN, strict=True)
    )
    case = Case(old, new, monitor_csv=True)
    assert case.offer and not case.applies


def test_a_summary_that_repeats_a_value_is_not_taken_for_its_table():
    def site(name, lothian):
        return page(f"<table><tr><td>Lothian<td>{lothian}</table><div id={name}>{boards()}</div>")

    case = Case(site("old", 730), site("new", 730), monitor_css="#old tr")
    assert [int(row[HEAD[1]]) for row in case.reads(site("new", 731))] == [*CASES.values()]


def test_figures_that_moved_in_cards_or_json_are_known_by_their_label():
    card = '<li class="flat"><h3>{0}</h3><i>Rent</i> <b class="price">{1}</b></li>'
    moved = [(name, f"{int(rent[:-2]) + 10} €") for name, rent in FLATS]
    for label, applies in (("Rent", True), ("Deposit", False)):
        new = rows(card.replace("price", "sum").replace("Rent", label), moved)
        assert Case(page(rows(card)), page(new), **CARDS).applies is applies
    for key, applies in (("priceEur", True), ("deposit", False)):
        new = [each | {"floor": 1} for each in named(moved, ("name", key))]
        assert Case(named(FLATS), new, monitor_json="@", when="price < 700").applies is applies


EMPTY = page("<h2>To let</h2><ul id=flats></ul><h2>Links</h2><ul><li>Council<li>Buses</ul>")


@pytest.mark.parametrize(
    ("new", "offered"),
    [
        (EMPTY.replace("id=flats", "id=homes"), "#homes li"),
        (EMPTY.replace("flats></ul>", f"homes>{rows(CARD, FLATS[:1])}</ul>"), "#homes > li"),
        (EMPTY.replace("<ul id=flats></ul>", f"<div id=homes>{rows(TILE)}</div>"), "#homes > div"),
        (EMPTY.replace("<ul id=flats></ul>", "<p>Nothing today.</p>"), None),
        (page(f"<h2>To let</h2><ul id=x>{rows(CARD)}</ul>", "Not found"), None),
    ],
    ids=["still empty", "one row", "cards", "gone", "error"],
)
def test_a_list_that_was_empty_gets_only_an_offer(new, offered):
    case = Case(EMPTY, new, monitor_css="#flats li")
    assert not case.applies and (case.offer and case.offer.new.monitor_css) == offered


@pytest.mark.parametrize(
    ("new", "offered"),
    [
        ({"data": {"flats": RECORDS, "links": []}}, "data.flats"),
        ({"homes": []}, "homes"),
        ({"town": "Ely", "homes": RECORDS}, "homes"),
        ({"errors": [{"code": 429}]}, None),
    ],
)
def test_a_json_list_that_was_empty_gets_only_an_offer(new, offered):
    case = Case({"town": "Ely", "flats": []}, new, monitor_json="flats")
    assert not case.applies and (case.offer and case.offer.new.monitor_json) == offered
