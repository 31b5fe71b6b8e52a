"""The five rules of the step, each over seeded histories of a source."""

import html
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.watcher import Watcher

NAMES = ["Ash Lane", "Birch Row", "Cedar Mews", "Dove Street", "Elm Court"]
PRICES = st.sampled_from([400, 650, 800, 950])
SHOPS = st.dictionaries(st.sampled_from(NAMES), PRICES, min_size=2)
few = settings(max_examples=60)


def flats(shop, field="price", link="/flat/{}"):
    return [
        {"name": name, "url": link.format(NAMES.index(name)), field: price}
        for name, price in shop.items()
    ]


def cheap(shop, limit=700):
    return {name for name, price in shop.items() if isinstance(price, int) and price < limit}


def added(news):
    return sorted(each.removeprefix("added ") for each in news if each.startswith("added "))


@few
@given(SHOPS, st.data(), st.sampled_from(["renamed", None, "Sold out"]))
def test_doubt_is_told_exactly_when_a_field_is_renamed_or_no_value_can_be_read(shop, data, gap):
    watcher = Watcher(flats(shop), when="price < 700")
    hit = data.draw(st.sets(st.sampled_from(sorted(shop)), min_size=1))
    rows = flats({name: gap if name in hit else price for name, price in shop.items()})
    for row in rows if gap == "renamed" else ():
        if row["name"] in hit:
            del row["price"]
            row["rent"] = shop[row["name"]]
    news = watcher.sees(rows)
    if hit == shop.keys():
        assert watcher.doubts == ["no_number price" if gap == "Sold out" else "field_lost price"]
        assert news == [] == watcher.sees()  # Nothing is called clear.
        assert watcher.doubts
    elif gap == "renamed":
        assert (news, watcher.doubts) == ([], ["field_renamed price"])
    else:
        assert watcher.doubts == []
        assert sorted(news) == sorted(f"removed {name}" for name in cheap(shop) & hit)
    watcher.sees(flats(shop))
    assert watcher.doubts == []


@few
@given(
    st.lists(st.tuples(st.dictionaries(st.sampled_from(NAMES), PRICES), PRICES), max_size=8),
    st.sampled_from([(), ("added",)]),
    st.booleans(),
)
def test_whatever_starts_to_match_is_reported_each_time(history, on, once):
    watcher = Watcher([], when="price < 1", monitor_on=on, once=once)
    before, last, told, repeats = set(), {}, set(), set()
    for shop, limit in history:
        watcher.edit(when=f"price < {limit}")
        news, now = watcher.sees(flats(shop)), cheap(shop, limit)
        before &= cheap(last, limit)  # What the edit itself ended is no news.
        assert added(news) == sorted(now - before - (told if once else set()))
        assert len(news) - len(added(news)) == (0 if on else len(before - now - repeats))
        repeats |= (now - before) & told if once else set()
        before, last, told = now, shop, told | now


@few
@given(
    st.lists(st.lists(st.sampled_from(NAMES), min_size=1, unique=True), min_size=2, max_size=6),
    st.sampled_from([0, 1, 100]),
    st.sampled_from([{}, {"monitor_id": ("id",)}]),
)
def test_what_comes_and_goes_is_told_whatever_becomes_of_the_keys(history, drift, options):
    def rows(turn):
        return [{"id": drift * turn + n, "name": name} for n, name in enumerate(history[turn])]

    adds, ends = (Watcher(rows(0), monitor_on=(on,), **options) for on in ("added", "removed"))
    for turn in range(1, len(history)):
        before, now = set(history[turn - 1]), set(history[turn])
        known = set().union(*history[:turn])
        assert {f"added {name}" for name in now - known} <= set(adds.sees(rows(turn)))
        assert {f"removed {name}" for name in before - now} <= set(ends.sees(rows(turn)))


@few
@given(st.permutations(NAMES), st.integers(3, 4), st.sampled_from(["link", "field", "markup"]))
def test_an_edit_or_a_new_form_of_key_makes_only_the_new_item_new(names, known, change):
    shop = {name: 400 + 50 * NAMES.index(name) for name in names[: known + 1]}
    old = dict(list(shop.items())[:known])

    def page(shop, kind):
        cards = (f"<li class={kind}><h3>{n}</h3><b>{p} €</b></li>" for n, p in shop.items())
        return f"<ul>{''.join(cards)}</ul>"

    if change == "link":
        watcher = Watcher(flats(old))
        news = watcher.sees(flats(shop, link="/listing?id={}"))
    elif change == "field":
        watcher = Watcher({"flats": flats(old)}, monitor_json="flats")
        watcher.edit(monitor_json="homes")
        news = watcher.sees({"homes": flats(shop, field="rent")})
    else:
        watcher = Watcher(page(old, "flat"), monitor_css="li.flat")
        watcher.edit(monitor_css="li.home", monitor_field=("name=h3", "rent=b"))
        news = watcher.sees(page(shop, "home"))
    assert news == [f"added {names[known]}"]


@few
@given(
    st.lists(st.integers(1, 5000), min_size=1, max_size=6, unique=True),
    st.sampled_from([",.", ".,"]),
    st.booleans(),
)
def test_a_value_is_read_as_its_column_writes_numbers(amounts, marks, is_settled):
    def written(amount, cents=""):
        return f"{amount:,}{cents}".translate(str.maketrans(",.", marks))

    rows = [{"id": amount, "guests": written(amount)} for amount in amounts]
    settling = [{"id": 0, "guests": written(1_250_000, ".50")}] * is_settled
    watcher = Watcher(rows + settling, when="guests < 1000")
    is_shown_whole = sum(10 <= amount < 1000 for amount in amounts) > 1 and (
        marks[0] == "," or any(amount >= 1000 and amount % 10 == 0 for amount in amounts)
    )
    is_unclear = not (is_settled or is_shown_whole) and max(amounts) >= 1000
    assert watcher.doubts == ["ambiguous guests"] * is_unclear
    small = sorted(str(amount) for amount in amounts if amount < 1000)
    assert is_unclear or added(watcher.first) == small
    watcher.edit(locale="de" if marks[0] == "." else "en")
    assert (added(watcher.sees()), watcher.doubts) == ([], [])
    assert sorted(row.item.key for row in watcher.monitor.rows.values() if row.matches) == small


@few
@given(st.integers(0, 400), st.sampled_from(["feed", "page", "json"]))
def test_the_gate_sees_a_word_however_deep_in_the_text(depth, kind):
    def body(word):
        text = f"{'filler ' * depth}{word}"
        if kind == "feed":
            entry = f"<guid>1</guid><description>{html.escape(f'<p>{text}')}</description>"
            return f"<rss version='2.0'><channel><item>{entry}</item></channel></rss>"
        page = f"<li id=1><h3>One</h3><details><summary>More</summary>{text}</details></li>"
        return page if kind == "page" else json.dumps([{"id": 1, "notes": {"long": text}}])

    reading = {"feed": {"monitor_feed": True}, "page": {"monitor_css": "li"}}
    options = reading.get(kind, {"monitor_json": "@"})
    watcher = Watcher(body("fine"), when="'recall' in text", **options)
    assert (watcher.first, len(watcher.sees(body("recall")))) == ([], 1)
    assert "recall" in watcher.text
