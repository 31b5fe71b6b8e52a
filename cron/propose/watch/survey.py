"""The ways to watch a source, and the one that suits it best, with no model. Runs in a worker."""

import re
from typing import Any

from cron.definition.define import fields_of
from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError, Format
from cron.formats.detect import title_and_feeds
from cron.formats.html import check_selector, parse_page
from cron.formats.kinds import detect
from cron.formats.price import has_product_data
from cron.monitor.condition import Condition
from cron.monitor.fields import MISSING, field_of
from cron.monitor.keys import key_fields
from cron.monitor.scan import read_items
from cron.monitor.walls import new_wall
from cron.propose.lists.candidate import WHOLE_TEXT, Candidate
from cron.propose.lists.find import (
    Found,
    content_lists,
    kind_for,
    lists_in,
    main_list,
    try_out,
    whole_of,
)
from cron.propose.lists.html_lists import list_around
from cron.propose.lists.meaning import asks_for_edits, asks_only_for_new, mentions, words
from cron.propose.lists.options import FORMAT_OPTIONS, read_as
from cron.propose.noise.logs import ends_as_a_log
from cron.propose.watch.heuristics import usual_options
from cron.propose.watch.preview import columns_of, row_of
from cron.propose.watch.views import Feed, Reading, Survey
from cron.sources.kinds import source_of
from cron.support.errors import Refusal

_ROWS_SHOWN = 10
_BARE = 150  # characters, as in a title and "Loading…"
_ABOUT_BUYING = re.compile(
    r"price|cheap|cost|stock|availab|sale|discount|\bsize|colou?r|variant|[$€£¥]", re.I
)
_ANY_LIST = {"list", "array", "items", "entries", "records", "details", "data", "info", "history"}

Look = list[Document]


def survey(spec: JobSpec, look: Look, wish: str, point: str | None, is_new: bool) -> Survey:
    """`spec` has the options that were given. `point` is the selector of a part of the page.

    Raises FilterError or Refusal.
    """
    document = next((each for each in look if not each.error), Document(b""))
    format, bare, source = kind_for(spec, document), read_as(spec, {}), source_of(spec)
    kind = format.KIND
    is_page = kind == "html" or (spec.monitor_feed and detect(document).KIND == "html")
    title, feeds = title_and_feeds(document) if is_page else ("", {})
    if spec.monitor_feed and feeds:
        raise Refusal(f"That is a page. Its feed is {next(iter(feeds))}", field="monitor_url")
    chosen = _pointed_at(point, bare, look) if point else _as_given(spec, look)
    if source and (source.is_log or (source.has_items and not spec.monitor_url)):  # its own items
        found = [best := chosen or _of_the_source(spec, look)]
    elif chosen and format.HAS_ITEMS:  # which can be read in one way only
        found = [best := chosen]
    else:
        found, best = _readings(bare, format, look, wish, may_tail=is_new)
        if is_new:
            best = next((each for each in (best, *found) if _has_named_fields(spec, each)), best)
        # An existing job that has selected a part of its source has said what it is about.
        if chosen and (is_new or spec.monitor_css or spec.monitor_json not in (None, "@")):
            best = chosen
        if chosen and all(each.options != chosen.options for each in found):
            found.insert(0, chosen)
    place = next(n for n, each in enumerate(found) if each.options == best.options)
    readings = [_reading(spec, each, wish, is_new) for each in found]
    wall = new_wall(document, None, spec.first_url) if kind == "html" else None
    is_bare = kind == "html" and b"<script" in document.raw and found[-1].size < _BARE
    is_bare = is_bare and "monitor_price" not in best.options  # A shell may state its product.
    named = [Feed(*feed) for feed in feeds.items()]
    return Survey(kind, title, named, readings, place, is_bare, wall.kind if wall else None)


def _readings(
    spec: JobSpec, format: type[Format], look: Look, wish: str, *, may_tail: bool
) -> tuple[list[Found], Found]:
    """All of them, and the best."""

    def attempt(name: str, options: dict[str, Any] | None) -> Found | None:
        return None if options is None else try_out(Candidate(name, options, 0), spec, [look])

    lists, kind = lists_in(spec, look, format), format.KIND
    may_sell = kind == "html" and not spec.monitor_exclude
    product = attempt("Price and availability", {"monitor_price": True} if may_sell else None)
    text = attempt("The whole of it, as one text", None if format.HAS_ITEMS else format.WHOLE)
    if not (found := [each for each in (*lists, product, text) if each]):
        # A body of this kind that its format cannot read: the format says why.
        read_items(read_as(spec, format.WHOLE), look)
        raise FilterError("Nothing in the source can be watched. Give a format's flag.")
    path = spec.monitor_path if may_tail and kind == "text" and lists else None
    if path and (path.endswith(".log") or ends_as_a_log(look[0].raw)):
        new_lines = Candidate("The log's new lines", {"monitor_tail": True}, 0)
        tail = Found(new_lines, lists[0].items, {})
        return [tail, *found], tail
    is_about_a_list = main_list(lists) or asks_only_for_new(wish)
    # Any page may show an amount. Only product data says that it is about a product.
    is_about_a_product = product and not is_about_a_list and has_product_data(look[0])
    if product and (_ABOUT_BUYING.search(wish) or is_about_a_product):
        return found, product
    best = _best_of_json(lists, wish) if kind == "json" else _best_of_text(lists, text, wish)
    return found, best or found[0]


def _has_named_fields(spec: JobSpec, found: Found) -> bool:
    names = [*spec.monitor_id, *(name for name in spec.monitor_watch if name[0] != "!")]
    names += Condition(spec.when).names if spec.when else ()
    return all(any(field_of(item, name) is not MISSING for item in found.items) for name in names)


def _best_of_json(lists: list[Found], wish: str) -> Found | None:
    """One list only if it is plainly the one that is meant, since the rest would go unseen."""
    arrays = [each for each in lists if each.candidate.score]
    named = [each for each in arrays if _is_named(each, wish)]
    if len(named) == 1:
        return named[0]
    # An empty list may be the one that matters, as with a status page's incidents.
    is_open = len(named) > 1 or any(not each.items for each in arrays)
    return (None if is_open else main_list(lists)) or whole_of(lists)


def _is_named(found: Found, wish: str) -> bool:
    """A list within each item goes by its last word: `order_photos` are photos, not orders."""
    name = found.candidate.name.split(".")[-1]
    telling = [word for word in words(name) if word not in _ANY_LIST]
    is_within = re.search(r"\[\]\..*\[\]", found.options["monitor_json"])
    return mentions(wish, "".join(telling[-1:]) if is_within else name)


def _best_of_text(lists: list[Found], text: Found | None, wish: str) -> Found | None:
    """Without a list, a diff says more than single lines do."""
    lines = whole_of(lists)
    is_listing = content_lists(lists) or asks_only_for_new(wish) or not (text and text.options)
    return main_list(lists) or (lines if is_listing else text)


def _of_the_source(spec: JobSpec, look: Look) -> Found:
    if spec.monitor_tail:
        return Found(Candidate("The log's new lines", {}, 1), [], {})
    record = source.RECORD if (source := source_of(spec)) else ""
    label = f"Each new {record}" if record else "The files" if spec.lists_files else "Its items"
    return Found(
        Candidate(label, {}, 1),
        *read_items(read_as(spec, {}), look),
    )


def _as_given(spec: JobSpec, look: Look) -> Found | None:
    """The format that was asked for, as items if it holds several. Raises FilterError."""
    given = fields_of(spec)
    if not (options := {name: given[name] for name in FORMAT_OPTIONS if name in given}):
        return None
    options |= {name: given[name] for name in ("monitor_items", "monitor_id") if name in given}
    if spec.monitor_field or spec.monitor_id:
        options["monitor_items"] = True
    if not read_as(spec, options).has_items and (spec.monitor_css or spec.monitor_json):
        listed = try_out(Candidate("As given", options | {"monitor_items": True}, 1), spec, [look])
        # One element, or one JSON value that is no array, is better told as a text.
        if listed and (
            len(listed.items) != 1 or (spec.monitor_json and listed.items[0].key != "value")
        ):
            return listed
    candidate = Candidate("As given", options, 1)
    found = try_out(candidate, spec, [look])
    return found or Found(candidate, *read_items(read_as(spec, options), look))


def _pointed_at(point: str, spec: JobSpec, look: Look) -> Found:
    check_selector(point, "point")
    page = parse_page(look[0].raw, look[0].content_type)
    candidate = list_around(page, element) if (element := page.css_first(point)) else None
    if not (found := candidate and try_out(candidate, spec, [look])) or not found.items:
        raise Refusal("That part of the page has no text to watch. Pick another.", field="point")
    return found


def _reading(spec: JobSpec, found: Found, wish: str, is_new: bool) -> Reading:
    columns, items, key = columns_of(found.items), found.items, key_fields(found.keys)
    read = read_as(spec, found.options)
    is_card, usual = WHOLE_TEXT in read.monitor_field, dict[str, Any]()
    if read.monitor_feed:
        usual = {"monitor_on": ["added", "changed"]} if asks_for_edits(wish) else {}
    elif read.has_items:
        # Whoever names the key, or says which changes count, needs no guard against a guess.
        trusts_key = is_new and bool(spec.monitor_id or spec.monitor_on or spec.mute)
        usual = usual_options(wish, items, columns, key, is_card=is_card, trusts_key=trusts_key)
    rows = [row_of(item) for item in items[:_ROWS_SHOWN]]
    name = found.candidate.name
    return Reading(name, len(items), key, found.options, usual, columns, rows, read.has_items)
