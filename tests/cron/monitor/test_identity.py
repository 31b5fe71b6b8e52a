"""Which item is which: under a key that is reused, guessed, edited or changed."""

import pytest

from tests.support.watcher import Watcher

ADDED = {"monitor_on": ("added",)}


def cards(kind="price", **flats):
    rows = (f"<li class=flat><h3>{n}</h3><b class={kind}>{p} €</b></li>" for n, p in flats.items())
    return f"<ul>{''.join(rows)}</ul>"


def test_a_new_thing_under_an_old_key_is_news_but_a_story_that_returns_is_not():
    files = Watcher([{"path": "export.csv", "sha256": "ab12"}], **ADDED)
    files.sees([{"path": "export.csv", "sha256": "cd34"}])
    assert files.sees([]) == []
    assert len(files.sees([{"path": "export.csv", "sha256": "ef56"}])) == 1
    stories = Watcher([{"id": 1, "title": "Rye", "age": "1 hour"}], **ADDED)
    stories.sees([{"id": 1, "title": "Rye", "age": "2 hour"}])
    assert stories.sees([]) == stories.sees([{"id": 1, "title": "Rye", "age": "5 hour"}]) == []


def test_a_unique_column_that_is_no_measure_is_the_key():
    table = "Last updated,Product,Price\n1 May 2027,Kettle,{}\n2 May 2027,Pan,30\n3 May 2027,Pot,9"
    watcher = Watcher(table.format(120), monitor_csv=True)
    assert watcher.sees(table.format(99)) == ["changed Kettle"]
    assert watcher.monitor.state.items.keys == {"": ("Product",)}


def test_under_a_guessed_key_other_words_wake_as_an_addition_would():
    def posts(body, likes):
        return [{"by": "wren", "body": body, "likes": likes}, {"by": "otter", "body": "Hi"}]

    watcher = Watcher(posts("Hello", 1), **ADDED)
    assert watcher.sees(posts("Hello", 2)) == []
    assert watcher.sees(posts("Thank you", 0)) and "Thank you" in watcher.text


def test_an_empty_new_column_changes_no_row():
    for options in ({}, ADDED):
        watcher = Watcher("town,guests\nAsh,1\nAsh,2", monitor_csv=True, **options)
        assert watcher.sees("town,guests,remark\nAsh,1,\nAsh,2,") == []


def test_a_renamed_item_is_one_change_and_wakes_as_an_addition():
    for options in ({}, ADDED):
        event = {"title": "Winter Hackaton Kiel", "start": "2027-02-01"}
        watcher = Watcher([event], monitor_id=("title", "start"), **options)
        assert len(watcher.sees([event | {"title": "Winter Hackathon Kiel"}])) == 1
        assert watcher.text.startswith("Changed: Winter Hackathon Kiel")
        assert "Hackaton Kiel → Winter" in watcher.text


def test_items_with_ids_of_their_own_are_never_taken_for_edits():
    watcher = Watcher([{"id": 1, "name": "Main Street outage"}])
    assert len(watcher.sees([{"id": 2, "name": "Main Street outage"}])) == 2
    assert "Changed" not in watcher.text


def test_a_removal_says_what_left():
    rows = [{"WebId": n, "Status": "Crew sent", "Area": f"{a} Hill"} for n, a in enumerate("ABC")]
    watcher = Watcher(rows, monitor_id=("WebId",), monitor_on=("removed",))
    watcher.sees(rows[1:])
    assert watcher.text == "Removed: A Hill (key 0)\n- Status: Crew sent"


def test_what_changes_alike_in_every_row_is_one_note():
    watcher = Watcher([{"id": n, "open": n % 2, "bikes": 3} for n in range(50)])
    watcher.sees([{"id": n, "open": bool(n % 2), "bikes": 3 - (n == 7)} for n in range(50)])
    assert watcher.text == (
        "Changed: 7\n- bikes: 3 → 2\n\nChanged alike in all 50 items, as in:\n- open: 0 → false"
    )


def test_what_changed_while_a_field_was_lost_is_told_once_it_is_mended():
    fields = {"monitor_css": "li", "monitor_field": ("name=h3", "price=.price")}
    watcher = Watcher(cards(Ash=650, Elm=900, Oak=800), when="price < 700", **fields)
    assert watcher.sees(cards("rent", Ash=650, Elm=690, Oak=800, Yew=600)) == []
    watcher.edit(monitor_field=("name=h3", "price=.rent"))
    assert (sorted(watcher.sees()), watcher.doubts) == (["added Elm", "added Yew"], [])


def test_rows_that_the_selector_leaves_out_are_a_doubt_and_then_news():
    page = cards(Ash=1, Elm=2, Oak=3)
    watcher = Watcher(page, monitor_css="li.flat")
    more = page.replace("<ul>", "<ul><li class=flat-new><h3>Yew</h3><b class=price>4 €</b></li>")
    assert (watcher.sees(more), watcher.doubts) == ([], ["rows_left_out"])
    watcher.edit(monitor_css="li")
    assert (watcher.sees(), watcher.doubts) == (["added Yew"], [])


def test_a_new_link_is_news_beside_a_change_that_is_hidden():
    page = "<li><a href=/{}.pdf>Timetable</a><i>{}</i></li>".format
    fields = {"monitor_field": ("name=a", "views=i"), "monitor_watch": ("!views",)}
    watcher = Watcher(page("v1", 1), monitor_css="li", **fields)
    assert watcher.sees(page("v2", 2)) and "v1.pdf → https://x.test/v2.pdf" in watcher.text


def test_the_next_run_of_the_same_checks_is_new_unless_its_date_is_old():
    def checks(key, first, **more):
        names = enumerate(("lint", "test", "build"), first)
        return [{"id": key.format(number), "name": name} | more for number, name in names]

    for key in ("{}", "https://x.test/v2/runs/{}", "3f{}a-beef-77c1"):
        assert len(Watcher(checks(key, 11), **ADDED).sees(checks(key, 14))) == 3
        dated = Watcher(checks(key, 11, day="2027-01-04"), **ADDED)
        assert dated.sees(checks(key, 14, day="2027-01-04")) == []
    assert Watcher(checks("/{}?s=1", 11), **ADDED).sees(checks("/{}?s=2", 11)) == []


def numbered(*names, **more):
    return [{"id": number, "name": name} | more for number, name in enumerate(names)]


@pytest.mark.parametrize(
    ("options", "news"),
    [
        (ADDED, "added Toaster"),
        ({"monitor_on": ("removed",)}, "removed Kettle"),
        ({"monitor_watch": ("price",)}, "added Toaster"),
        ({"when": "price < 5", "once": True}, "added Toaster"),
        ({}, "changed Toaster"),
    ],
)
def test_a_key_that_goes_to_another_thing_between_two_looks_is_news(options, news):
    watcher = Watcher(numbered("Kettle", "Pan", price=1), **options)
    assert watcher.sees([*numbered("Toaster", price=2), numbered("", "Pan", price=1)[1]]) == [news]


ISSUE = {"state": "open", "updated": "2027-01-04", "url": "https://x.test/1", "by": "wren"}


@pytest.mark.parametrize(
    "options", [ADDED, {"monitor_on": ("removed",)}, {"when": "state == 'open'"}]
)
@pytest.mark.parametrize(
    ("fields", "new", "is_other"),
    [
        (["state"], {}, False),
        (["state", "by"], {}, False),
        (["state", "updated"], {"updated": "2027-01-05"}, False),
        (["state", "by", "url"], {"by": "otter"}, False),
        (["state", "by", "url"], {"url": "https://x.test/9"}, True),
        (["state", "by"], {"by": "otter"}, True),
    ],
)
def test_a_new_title_is_another_thing_only_with_a_second_sign(options, fields, new, is_other):
    issue = {"id": 1, "title": "Crash on start"} | {name: ISSUE[name] for name in fields}
    other = {"id": 2, "title": "Add dark mode", "state": "open"}
    watcher = Watcher([issue, other], **options)
    retitled = issue | {"title": "Segfault when config is missing"} | new
    assert len(watcher.sees([retitled, other])) == is_other


def test_a_notice_that_is_rewritten_at_its_own_link_is_not_new():
    feed = "<rss><channel><item><title>{}</title><link>https://x.test/1</link>"
    feed += "<description>{}</description></item></channel></rss>"
    watcher = Watcher(feed.format("Line closed", "A tree fell."), monitor_feed=True)
    assert watcher.sees(feed.format("Trains run again", "All is clear.")) == []


def test_another_thing_is_named_with_the_old_one_although_only_its_price_is_watched():
    watcher = Watcher(numbered("Kettle", price=1), monitor_watch=("price",))
    assert watcher.sees(numbered("Toaster", price=2)) and "Kettle → Toaster" in watcher.text


def test_a_title_that_is_reworded_or_only_a_state_is_no_other_thing():
    watcher = Watcher(numbered("Kettle, steel", "Pan (3 left)"), **ADDED)
    assert watcher.sees(numbered("Steel kettle, 1.7 l", "Pan (2 left)")) == []
    stories = Watcher(numbered("Storm closes port", at="2027-01-04T09:12:40"), **ADDED)
    assert stories.sees(numbered("Ferries stay in harbour", at="2027-01-04T09:12:40")) == []
    hosts = Watcher([{"id": n, "state": "running"} for n in range(3)], **ADDED)
    assert hosts.sees([{"id": n, "state": "running" if n else "down"} for n in range(3)]) == []


def test_keys_that_count_the_rows_do_not_hide_which_row_came_or_went():
    watcher = Watcher(numbered("Ash Hall", "Birch Gym", "Cedar School"), monitor_on=("removed",))
    assert watcher.sees(numbered("Ash Hall", "Cedar School")) == ["removed Birch Gym"]
    watcher.edit(**ADDED)
    assert watcher.sees(numbered("Yew Barn", "Ash Hall", "Cedar School")) == ["added Yew Barn"]


def test_rows_that_are_numbered_anew_at_each_look_are_known_by_their_other_id():
    def shelters(first, guests):
        rows = enumerate(guests.items(), first)
        return [{"objectid": n, "site_id": ord(s[0]), "name": s, "guests": g} for n, (s, g) in rows]

    guests = {"Ash": 1, "Birch": 2, "Cedar": 3, "Dove": 4}
    watcher = Watcher(shelters(10, guests | {"Elm": 5}), monitor_on=("added", "removed"))
    assert watcher.sees(shelters(20, guests | {"Dove": 9})) == ["removed Elm"]


def test_new_items_that_say_what_the_old_ones_said_are_new():
    def files(*names):
        return [{"url": f"https://x.test/{name}", "kind": "pdf"} for name in names]

    def links(*names):
        return "".join(f"<li><a href=/{name}.pdf>Download</a></li>" for name in names)

    def tickets(*names):
        return [{"slug": name, "title": name.title(), "state": len(name)} for name in names]

    cases = {files: {}, links: {"monitor_css": "li"}, tickets: {"monitor_watch": ("state",)}}
    for body, options in cases.items():
        watcher = Watcher(body("north", "west", "top"), **ADDED, **options)
        assert len(watcher.sees(body("tolls", "port", "zoo"))) == 3


FLATS = [{"id": n, "price": 800 + n, "state": "free"} for n in range(3)]


@pytest.mark.parametrize(
    ("new", "when", "is_doubt"),
    [
        ({"rent": 600}, "price < 700", True),
        ({"rent": "900"}, "price < old.price", True),
        ({"price": {"amount": 600}}, "price < 700", True),
        ({"status": "reserved"}, "state == 'reserved'", True),
        ({"rent": 600}, "price != null and price < 700", False),
        ({"price": None, "floor": 2}, "price < 700", False),
        ({"sold_at": 1_799_999_999}, "price < 700", False),
        ({"sold": True, "note": "Sold out since May 3"}, "price < 700", False),
    ],
)
def test_a_field_that_only_new_rows_have_under_another_name_is_a_doubt(new, when, is_doubt):
    watcher = Watcher(FLATS, when=when)
    assert watcher.sees([*FLATS, {"id": 9} | new]) == []
    assert watcher.doubts == [f"field_renamed {when.split()[0]}"] * is_doubt


def test_a_field_that_many_rows_drop_is_a_doubt_unless_some_always_lacked_it():
    new = [{"id": number} for number in range(10, 15)]
    many = [{"id": number, "price": 800} for number in range(5)]
    watcher = Watcher(many, when="price < 700")
    assert (watcher.sees(many + new), watcher.doubts) == ([], ["field_renamed price"])
    assert (watcher.sees(many[:1] + new), watcher.doubts) == ([], ["field_renamed price"])
    watcher = Watcher(many, when="price < 700")
    for count in range(1, 6):
        assert (watcher.sees(many + new[:count]), watcher.doubts) == ([], [])
    watcher = Watcher(FLATS, when="price < 700")  # So few may all have had it by chance.
    assert (watcher.sees(FLATS + new), watcher.doubts) == ([], [])
    watcher = Watcher(FLATS + new[:1], when="price < 700")
    assert (watcher.sees([*FLATS, *new, {"id": 9, "floor": 2}]), watcher.doubts) == ([], [])


def test_a_class_that_only_new_rows_have_is_a_doubt_and_then_news():
    fields = {"monitor_css": "li", "monitor_field": ("name=h3", "price=.price")}
    page = cards(Ash=800, Elm=900) + "<li><h3>Flat 5</h3><b class=gone>Sold out</b></li>"
    watcher = Watcher(page, when="price < 700", **fields)
    assert (watcher.sees(page + page.replace("5", "6")), watcher.doubts) == ([], [])
    assert (watcher.sees(page + cards("rent", Yew=600)), watcher.doubts[0]) == (
        [],
        "field_renamed price",
    )
    watcher.edit(monitor_field=("name=h3", "price=.price, .rent"))
    assert (watcher.sees(), watcher.doubts) == (["added Yew"], [])


@pytest.mark.parametrize(
    ("row", "doubts"),
    [
        ("<h3>Yew</h3><b class=price></b><b class=now>€600</b>", ["field_renamed price"]),
        ("<h2>Yew</h2><b class=rent>600 €</b>", ["rows_left_out"]),
        ("<h3>Yew</h3><img width=300><i data-row=3>Sold out</i><time>12 May</time>", []),
        ("<h3>Yew</h3><i>Sold out</i><span class=waiting>12</span>", []),
    ],
)
def test_a_new_card_with_no_price_is_a_doubt_only_if_it_shows_one(row, doubts):
    fields = {"monitor_css": "li", "monitor_field": ("name=h3", "price=.price")}
    watcher = Watcher(page := cards(Ash=800, Elm=900), when="price < 700", **fields)
    assert (watcher.sees(f"{page}<li class=flat>{row}</li>"), watcher.doubts) == ([], doubts)


def test_what_items_share_does_not_make_a_new_one_pass_for_the_old():
    post, cook = numbered("Senior Python Developer", "Cook", terms="word " * 30)
    watcher = Watcher([post | {"firm": "Ash"}, cook], **ADDED)
    assert len(watcher.sees([post | {"name": "Senior Java Developer", "firm": "Elm"}, cook])) == 1
    faults = [
        {"id": 1, "title": "Outage", "area": "Ash Lane", "cause": "Tree down"},
        {"id": 2, "title": "Outage", "area": "Elm Court", "cause": "Works"},
    ]
    watcher = Watcher(faults, **ADDED)
    assert watcher.sees([faults[0] | {"cause": "Storm"}, faults[1]]) == []
    assert watcher.sees([faults[0] | {"area": "Birch Row", "cause": "Crash"}, faults[1]])


def test_another_thing_under_a_key_has_none_of_the_old_ones_values():
    watcher = Watcher(numbered("Kettle", price=100), when="price < first.price / 2")
    assert watcher.sees(numbered("Toaster", price=10)) == []
    assert watcher.sees(numbered("Toaster", price=4)) == ["added Toaster"]


def test_a_column_of_texts_that_empties_is_a_doubt_unless_it_began_so():
    blank = [flat | {"state": ""} for flat in FLATS]
    watcher = Watcher(FLATS, when="state == 'reserved'")
    assert (watcher.sees(blank), watcher.doubts) == ([], ["field_lost state"])
    assert Watcher(blank, when="state == 'reserved'").doubts == []


def test_a_feed_with_no_ids_may_publish_each_notice_under_the_same_link():
    feed = "<rss><channel><item><title>{}</title><link>https://x.test/s</link>"
    feed += "<pubDate>{} May 2027 10:00:00 GMT</pubDate></item></channel></rss>"
    watcher = Watcher(feed.format("Road shtu", 3), monitor_feed=True)
    assert watcher.sees(feed.format("Road shut", 4)) == []
    assert watcher.sees(feed.format("Water off", 5)) == ["added Water off"]


def test_a_feed_with_no_ids_or_links_may_publish_each_notice_under_the_same_title():
    feed = "<rss><channel><item><title>Daily report</title><description>{}</description>"
    feed += "<pubDate>{} May 2027 10:00:00 GMT</pubDate></item></channel></rss>"
    watcher = Watcher(feed.format("Road shtu", 3), monitor_feed=True)
    assert watcher.sees(feed.format("Road shut", 3)) == []
    assert watcher.sees(feed.format("Road shut", 4)) == []
    assert watcher.sees(feed.format("Water off", 5)) == ["added Daily report"]
