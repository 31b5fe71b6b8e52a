import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.monitor.offline import OfflineMonitor
from cron.monitor.scan import read_items
from cron.support.units import DAY
from tests.support.watcher import Watcher


def items_of(body, **options):
    spec = JobSpec(monitor_items=True, **options)
    return read_items(spec, [Document(body.encode(), url="https://x.test/a/")])


def outage(customers, number=1):
    return [{"id": number, "out": customers}]


@pytest.mark.parametrize(
    ("rows", "key"),
    [
        ([{"url": "a", "id": 1}, {"url": "b", "id": 2}], ("id",)),
        ([{"url": "a", "id": 1}, {"url": "b", "id": 1}], ("url",)),
        ([{"UniqueId": "a"}], ("UniqueId",)),
        ([{"regionId": 1, "id": None}], ()),
    ],
)
def test_the_default_key_is_a_unique_field_with_a_usual_name(rows, key):
    assert items_of(json.dumps(rows), monitor_json="@")[1] == {"": key}


def test_the_key_stays_and_items_that_share_it_are_kept_apart():
    rye, oat = {"id": 1, "name": "Rye", "n": 0}, {"id": 1, "name": "Oat", "n": 0}
    watcher = Watcher([rye])
    assert watcher.sees([oat, rye]) == ["added Oat"]
    assert "Several items have the key '1'" in watcher.outcome.warnings[0]
    assert watcher.sees([rye, oat]) == []
    assert watcher.sees([rye | {"n": 1}, oat | {"n": 1}]) == ["changed Rye", "changed Oat"]
    assert watcher.sees([rye | {"n": 1}, oat | {"name": "Corn"}]) == ["added Corn", "removed Oat"]


def test_a_repeated_line_is_counted():
    watcher = Watcher("start\nerror\n")
    assert watcher.sees("\ufeff error\r\n\r\nstart\r\n") == []
    assert watcher.sees("start\nerror\nerror\n") == ["added error"]
    assert watcher.text == "New: error"


def test_without_a_key_the_watched_fields_are_the_key():
    watcher = Watcher([{"name": "Rye", "votes": 1}], monitor_watch=("name",))
    assert watcher.sees([{"name": "Rye", "votes": 2}]) == []


def test_an_object_gives_named_lists_or_keyed_values():
    watcher = Watcher({"up": [{"id": 1}], "down": [], "state": "fine"})
    news = watcher.sees({"up": [], "down": [{"id": 1}], "state": "bad"})
    assert news == ["added 1", "changed bad", "removed 1"]
    assert "New: 1 (in down)" in watcher.text
    prices = Watcher({"rye": {"eur": {"now": 1}}})
    assert prices.sees({"rye": {"eur": {"now": 2}}}) == ["changed rye"]
    assert prices.text == "Changed: rye\n- eur.now: 1 → 2"


def test_order_and_spelling_of_values_are_no_change():
    watcher = Watcher('{"id": 1, "tags": ["a", "b"], "n": 1, "score": [1, 2]}')
    assert watcher.sees('{"n": 1.0, "id": 1, "tags": ["b", "a"], "score": [1, 2], "x": null}') == []
    assert watcher.sees('{"id": 1, "tags": ["a", "b"], "n": true, "score": [2, 1]}')
    assert watcher.text == "Changed: 1\n- n: 1 → true\n- score: 1, 2 → 2, 1"


def test_an_item_that_comes_back_is_news_only_if_its_leaving_was_or_long_ago():
    every, added = Watcher("a\nb"), Watcher("a\nb", monitor_on=("added",))
    assert (every.sees("a"), every.sees("a\nb")) == (["removed b"], ["added b"])
    assert (added.sees("a"), added.sees("a\nb", 89 * DAY)) == ([], [])
    assert (added.sees("a"), added.sees("a\nb", 91 * DAY)) == ([], ["added b"])


def test_an_item_whose_counter_moved_while_it_was_away_is_the_same_item():
    watcher = Watcher(outage(0), monitor_on=("added", "changed"))
    watcher.sees(outage(1))
    assert (watcher.sees([]), watcher.sees(outage(2))) == ([], ["changed 1"])


def test_a_condition_adds_once_and_gives_an_all_clear():
    watcher = Watcher(outage(1500) + outage(5, 2), when="out >= 1000")
    assert watcher.first == ["added 1"]
    assert watcher.sees(outage(2000)) == []
    watcher.sees(outage(900))
    assert watcher.text == "All clear: 1\n- out: 2000 → 900"
    assert watcher.sees(outage(1000)) == ["added 1"]
    assert watcher.sees([]) == ["removed 1"]
    assert watcher.text.startswith("All clear: 1 (no longer listed)")


@pytest.mark.parametrize("once", [False, True])
def test_with_no_all_clear_each_match_is_told_unless_once_is_asked_for(once):
    watcher = Watcher(outage(1), when="out >= 1000", monitor_on=("added",), once=once)
    looks = (outage(1000), outage(999), outage(1001), [], outage(1001))
    assert [len(watcher.sees(look)) for look in looks] == [1, 0, not once, 0, not once]


def test_clear_when_alone_ends_a_condition():
    watcher = Watcher(outage(1), when="out >= 1000", clear_when="out < 500")
    news = [watcher.sees(outage(n)) for n in (1000, 900, 1100, 400, 900)]
    assert news == [["added 1"], [], [], ["removed 1"], []]


@pytest.mark.parametrize("gap", [{"price": None}, {"price": ""}, {"price": "Sold out"}, {}])
def test_old_looks_across_looks_that_have_no_value(gap):
    def shop(**fields):
        return [{"id": 1, **fields}, {"id": 2, "price": 5}]

    watcher = Watcher(shop(price=1299), when="price < old.price * 0.9")
    assert watcher.sees(shop(**gap)) == watcher.sees(shop(**gap, views=1)) == []
    watcher.sees(shop(price=999, views=1))
    assert watcher.text == "Changed: 1\n- price: 1299 → 999"
    assert watcher.sees(shop(**gap)) == watcher.sees(shop(price=990)) == []


@pytest.mark.parametrize(
    ("when", "values", "wakes"),
    [
        ("out != old.out", ["error 500", "ok", None, "ok", None, "down"], [1, 0, 0, 0, 1]),
        ("out > 0 and old.out == null", [5, None, 5, 6], [0, 1, 0]),
        ("out == null and old.out != null", [5, None, "", None], [1, 0, 1]),
    ],
)
def test_a_gap_wakes_only_for_what_the_condition_asks(when, values, wakes):
    watcher = Watcher(outage(values[0]), when=when)
    assert [len(watcher.sees(outage(value))) for value in values[1:]] == wakes


def test_a_condition_on_old_wakes_each_time_it_is_true():
    watcher = Watcher(outage(100), when="out < old.out * 0.9")
    news = [watcher.sees(outage(n)) for n in (80, 60, 59, 100)]
    assert news == [["changed 1"], ["changed 1"], [], []]
    assert watcher.first == watcher.sees(outage(1, 2)) == []


@pytest.mark.parametrize("options", [{"when": "n < old.n"}, {"monitor_on": ("changed",)}])
def test_options_that_could_never_wake_without_a_key_are_an_error(options):
    with pytest.raises(FilterError, match="would never wake"):
        Watcher([{"n": 1}], **options)


def test_a_new_item_has_its_watched_fields_whole_and_the_others_short():
    watcher = Watcher([], monitor_watch=("body",))
    watcher.sees([{"id": 1, "body": "b" * 900, "notes": "n" * 900}])
    assert "b" * 900 in watcher.text and "n" * 199 + "…" in watcher.text


def test_an_optional_field_is_no_error_but_an_unknown_one_is():
    assert Watcher([{"id": 1}, {"id": 2, "n": None}], when="n > 1").first == []
    assert Watcher([], when="n > 1").first == []
    with pytest.raises(FilterError, match=r"--monitor-id names the field 'sku'.*fields are: id"):
        Watcher([{"id": 1}], monitor_id=("sku",))


@pytest.mark.parametrize(
    "body", ['[{"a": "\\ud800"}]', '[{"a": NaN}]', '[{"a": 1e999}]', f'[{{"a": {10**40}}}]']
)
def test_values_that_only_some_parsers_take_are_steady(body):
    watcher = Watcher(body, monitor_json="@")
    assert watcher.sees(body + " ") == []
    assert watcher.sees('[{"a": 1}]')


def test_rows_are_named_by_the_header_and_link_where_they_point():
    page = """<table><tr><th rowspan=2>Loaf<th colspan=2>Price<tr><th>Small<th>Large
    <tr><td><a href="#x"></a><a href="rye">Rye</a><td>$1<td>$2<td>new</table>"""
    [item], _ = items_of(page, monitor_css="tr")
    assert item.fields == {"Loaf": "Rye", "Small": "$1", "Large": "$2", "column4": "new"}
    assert (item.title, item.link) == ("Rye", "https://x.test/a/rye")


def test_a_tall_cell_belongs_to_each_row_that_it_spans():
    page = """<table><tr><th>Region<th>Town<th>Crew<th>Out
    <tr><td rowspan=3>North<td>Ash<td rowspan=2>A<td>5<tr><td>Elm<td>2,000
    <tr><td>Oak<td>B<td>7<tr><td>South<td>Yew<td>C<td>9</table>"""
    items, _ = items_of(page, monitor_css="tr")
    assert items[1].fields == {"Region": "North", "Town": "Elm", "Crew": "A", "Out": "2,000"}
    assert [item.fields["Region"] for item in items] == ["North", "North", "North", "South"]
    assert [item.fields["Out"] for item in items] == ["5", "2,000", "7", "9"]


def test_fields_of_an_element_are_text_or_attributes():
    page = '<li data-id=7><h2>Rye</h2><b>$1</b><a href="/rye">More</a>'
    rules = ("id=@data-id", "name=h2", "price = b", "url=a@href", "note=i")
    [item], _ = items_of(page, monitor_css="li", monitor_field=rules)
    assert list(item.fields.values()) == ["7", "Rye", "$1", "https://x.test/rye", None]
    assert item.key == "7"


def test_an_xml_element_has_its_children_as_fields():
    sitemap = "<?xml version='1.0'?><urlset><url><loc>https://x.test/1</loc></url></urlset>"
    assert items_of(sitemap, monitor_css="url")[0][0].key == "https://x.test/1"


def test_an_empty_list_is_no_error_but_a_missing_one_is():
    assert items_of("<table id=t><thead><tr><th>A</table>", monitor_css="#t tbody tr")[0] == []
    with pytest.raises(FilterError, match="matches nothing"):
        items_of("<p>Sign in", monitor_css="#t tbody tr")


def feed(*entries):
    body = "".join(
        f"<item><guid isPermaLink='false'>{guid}</guid><title>{title}</title>"
        f"<pubDate>{day} May 2026 09:00 GMT</pubDate></item>"
        for guid, title, day in entries
    )
    return f"<rss version='2.0'><channel>{body}</channel></rss>"


def test_entries_that_share_a_guid_are_different_entries():
    rye, spelt, oat, corn = (("bakery", name, 3) for name in ("Rye", "Spelt", "Oat", "Corn"))
    watcher = Watcher(feed(rye, spelt), monitor_feed=True)
    assert watcher.sees(feed(oat, rye, spelt)) == ["added Oat"]
    assert watcher.sees(feed(spelt, oat)) == watcher.sees(feed(rye)) == []
    assert watcher.sees(feed(corn)) == ["added Corn"]


def test_a_title_that_recurs_is_news_but_a_new_guid_alone_or_an_edit_is_not():
    watcher = Watcher(feed((41, "Oven down", 3)), monitor_feed=True)
    assert watcher.sees(feed((42, "Oven down", 8))) == ["added Oven down"]
    assert watcher.sees(feed((43, "Oven down", 8))) == []
    assert watcher.sees(feed((43, "Oven is down", 8))) == []


def test_guids_that_are_random_make_nothing_new():
    watcher = Watcher(feed(("a", "Rye", 1), ("b", "Spelt", 2)), monitor_feed=True)
    assert watcher.sees(feed(("c", "Oat", 3), ("d", "Rye", 1), ("e", "Spelt", 2))) == ["added Oat"]
    assert watcher.sees(feed(("f", "Oat", 3))) == watcher.sees(feed(("g", "Rye", 1))) == []


_ROWS = st.lists(
    st.fixed_dictionaries({"id": st.integers(0, 3), "n": st.integers(0, 2)}), max_size=6
)


@settings(max_examples=150)
@given(looks=st.lists(_ROWS, min_size=2, max_size=6))
def test_the_rows_mirror_the_source_and_only_a_difference_is_news(looks):
    def plain(rows):
        return sorted((row["id"], row["n"]) for row in rows)

    watcher = Watcher(looks[0], monitor_id=("id",))
    for last, rows in pairwise(looks):
        assert bool(watcher.sees(rows)) == (plain(rows) != plain(last))
        kept = [row.item.fields for row in watcher.monitor.rows.values() if row.left_at is None]
        assert plain(kept) == plain(rows)


def test_null_is_an_empty_list():
    watcher = Watcher({"outages": None}, monitor_json="outages", when="out > 5")
    assert watcher.sees({"outages": outage(9)}) == ["added 1"]
    assert watcher.sees({"outages": None}) == ["removed 1"]


def test_an_error_in_place_of_the_array_removes_nothing():
    watcher = Watcher(outage(9))
    with pytest.raises(FilterError, match="now gives 'error: rate limited'"):
        watcher.sees({"error": "rate limited"})
    assert watcher.sees(outage(9)) == []


def test_an_unwatched_field_may_be_inside_a_list():
    def release(*downloads):
        return [{"id": 1, "assets": [{"name": n, "downloads": d} for n, d in enumerate(downloads)]}]

    watcher = Watcher(release(1), monitor_watch=("!assets.downloads",))
    assert watcher.sees(release(2)) == []
    assert [change.hidden for change in watcher.outcome.changes] == ["unwatched"]
    assert watcher.sees(release(3, 0)) == ["changed 1"]


def test_a_needed_field_whose_selector_finds_nothing_is_a_doubt():
    fields = ("id=h2", "price=.price", "badge=.sale")
    page = "<li><h2>Rye</h2><b class={}>$9</b>".format
    watcher = Watcher(page("price"), monitor_css="li", monitor_field=fields, when="price < 5")
    assert watcher.doubts == []
    watcher.sees(page("cost"))
    assert watcher.doubts == ["field_lost price"]


def test_a_row_that_says_the_table_is_empty_gives_the_all_clear():
    page = "<table><tr><th>Area<th>Out<tr>{}</table>".format
    watcher = Watcher(page("<td>Mill<td>5"), monitor_css="tr", when="out > 1")
    assert watcher.sees(page("<td colspan=2>No outages")) == ["removed Mill"]


def test_a_header_may_have_an_empty_corner():
    page = "<table><tr><td><th>Out<tr><th>Mill<td>5<tr><th>Quay<td></table>"
    items, _ = items_of(page, monitor_css="tr")
    assert [item.fields["Out"] for item in items] == ["5", ""]


def test_a_null_among_named_objects_removes_only_that_one():
    watcher = Watcher({name: {"name": name} for name in "abc"})
    assert watcher.sees({"a": {"name": "a"}, "b": None, "c": {"name": "c"}}) == ["removed b"]


def test_text_that_lacks_its_quotes_is_pointed_out():
    with pytest.raises(FilterError, match="put it in quotes"):
        Watcher([{"state": "shut"}], when="state == open")


def test_a_list_that_is_tested_as_one_value_is_pointed_out():
    with pytest.raises(FilterError, match="add --monitor-items"):
        Watcher([{"price": 9}], monitor_json="@", monitor_items=False, when="price < 5")


def test_an_item_pushed_past_the_last_page_is_not_removed():
    table = OfflineMonitor(JobSpec(monitor_items=True, monitor_pages=2))

    def sees(letters, has_more=True):
        first, second = ("\n".join(page).encode() for page in (letters[:2], letters[2:]))
        news = table.look([Document(first), Document(second, has_more=has_more)], 1)
        return [f"{c.kind} {c.title}" for c in news.comparison.changes if not c.hidden]

    sees("dcba")
    assert sees("edcb") == ["added e"]
    assert sees("ecba") == ["removed d"]
    assert sees("gfeb") == ["added g", "added f", "removed c"]
    assert sees("gfe", has_more=False) == ["removed b"]
