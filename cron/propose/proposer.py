"""`propose`: survey the looks, fit the wish to each reading, and pick one that misses nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cron.definition.mutes import KINDS
from cron.definition.spec import JobSpec
from cron.formats import FilterError, Format
from cron.formats.detect import title_and_feeds
from cron.formats.html import check_selector
from cron.formats.kinds import detect, format_of
from cron.formats.price import has_product_data
from cron.formats.walls import new_wall
from cron.monitor.condition import Condition
from cron.monitor.fields import MISSING, field_of, folded
from cron.monitor.keys import key_fields
from cron.propose.candidate import Candidate
from cron.propose.fitting import fit, names_the_list
from cron.propose.grammar import Clause, parse
from cron.propose.noise.mutes import mutes_for
from cron.propose.options import Options, read_as
from cron.propose.page import pointed_at
from cron.propose.preview import columns_of, rows_for
from cron.propose.survey import Look, as_given, first_document, format_for, read, survey, try_out
from cron.propose.views import Column, Feed, Proposal, Reading
from cron.records.item import PAGE
from cron.sources.kinds import source_of
from cron.support.errors import Refusal

_OPENING, _HEAD = 2000, 300_000
_BARE = 150  # characters, as in a title and "Loading…"
# A page's list stands for the page with this share of its content, and no rival above the other.
_MAIN_LIST, _RIVAL = 0.6, 0.1


class _Fitted(NamedTuple):
    """`options` are None if the wish was not read, or does not fit."""

    found: Candidate
    columns: list[Column]
    options: Options | None


def propose(
    spec: JobSpec,
    looks: Sequence[Look],
    wish: str,
    *,
    point: str | None = None,
    is_new: bool = True,
) -> Proposal:
    """`looks` are oldest first. `spec` has the options that were given, and `point` is the
    selector of a part of the page. Raises FilterError or Refusal."""
    document, clause = first_document(looks[-1]), parse(wish)
    format = format_for(spec, document)
    is_page = format.KIND == "html" or (format.HAS_ITEMS and detect(document).KIND == "html")
    title, feeds = (
        title_and_feeds(replace(document, raw=document.raw[:_HEAD])) if is_page else ("", {})
    )
    if feeds and format.KIND == "feed":
        raise Refusal(f"That is a page. Its feed is {next(iter(feeds))}", field="monitor_url")
    found, fixed = _candidates(spec, format, looks, wish, point, is_new)
    fitted = [_fitted(each, clause, spec) for each in found]
    best = fitted[0] if fixed else _best(fitted, clause, wish, looks[-1])
    if is_new and not fixed:
        best = next((each for each in (best, *fitted) if _has_named_fields(spec, each.found)), best)
    readings = [
        _reading(spec, each, clause, wish, looks if each is best else looks[-1:]) for each in fitted
    ]
    wall = new_wall(document, None, spec.first_url) if format.KIND == "html" else None
    is_bare = b"<script" in document.raw and _is_bare(found) and best.found.role != "product"
    return Proposal(
        format.KIND,
        title,
        [Feed(*feed) for feed in feeds.items()],
        readings,
        next(place for place, each in enumerate(fitted) if each is best),
        is_bare and format.KIND == "html",
        wall.kind if wall else None,
    )


def _candidates(
    spec: JobSpec,
    format: type[Format],
    looks: Sequence[Look],
    wish: str,
    point: str | None,
    is_new: bool,
) -> tuple[list[Candidate], bool]:
    """With whether the first is the one to use, because its owner has chosen it."""
    bare, look, source = read_as(spec, {}), looks[-1], source_of(spec)
    if point:
        check_selector(point, "point")
        chosen = try_out(pointed_at(bare, look[0], point), bare, looks)
    else:
        try:
            chosen = as_given(spec, looks)
        except FilterError:  # A job's own options may have stopped fitting its source.
            if is_new:
                raise
            chosen = None
    if source and (source.is_log or (source.has_items and not spec.monitor_url)):
        name = f"Each new {source.RECORD or 'line'}" if source.is_log else "Its items"
        name = "The search's results" if source.IS_RANKING else name
        own = Candidate("The files" if spec.lists_files else name, "given", {})
        return [chosen or (own if spec.monitor_tail else read(own, bare, look))], True
    if chosen and format.HAS_ITEMS:  # which can be read in one way only
        return [chosen], True
    found = survey(bare, format, looks, wish)
    may_tail = is_new and not chosen and spec.monitor_path and found[0].role == "all"
    if may_tail and not format.WHOLE and _is_a_log(spec.monitor_path or "", look):
        chosen = replace(found[0], name="The log's new lines", options={"monitor_tail": True})
    # An existing job that has selected a part of its source has said what it is about.
    has_chosen = is_new or spec.monitor_css or spec.monitor_json not in (None, "@")
    if not (chosen and has_chosen):
        return found, False
    return [chosen, *(each for each in found if each.options != chosen.options)], True


def _is_a_log(path: str, look: Look) -> bool:
    from cron.propose.noise.logs import is_log  # Only a file needs the rules for noise.

    return path.endswith(".log") or is_log(look[0].raw[-100_000:].decode(errors="replace"))


def _fitted(found: Candidate, clause: Clause | None, spec: JobSpec) -> _Fitted:
    columns = columns_of(found.rows, found.language, spec.locale)
    may_fit = clause and (read_as(spec, found.options).has_items or found.role == "main")
    return _Fitted(found, columns, fit(clause, found, columns) if clause and may_fit else None)


def _best(fitted: list[_Fitted], clause: Clause | None, wish: str, look: Look) -> _Fitted:
    by_role = {each.found.role: each for each in reversed(fitted)}
    lists = [each for each in fitted if each.found.role == "list"]
    whole = next((each for each in lists if each.found.is_all), None)
    # Any page may show an amount. Only product data says that it is about a product.
    product = by_role.get("product")
    product = product if product and has_product_data(first_document(look)) else None
    if "links" in by_role and not (clause and clause.kind == "limit"):
        return by_role["links"]
    if clause and (fitting := _fitting(fitted, clause, product)):
        return fitting
    if not wish and (main := _main_list(lists) or product):
        return main
    if product and _is_bare([each.found for each in fitted]):  # A shell may state its product.
        return product
    # A table's row is a line that can be understood alone. Otherwise a diff says more.
    if not whole and (main := _main_list(lists)) and "monitor_field" not in main.found.options:
        whole = by_role.get("all")
    if not whole and (lines := by_role.get("all")) and _has_fields(lines):
        whole = lines  # They are records.
    return whole or by_role.get("text") or by_role.get("all") or fitted[0]


def _fitting(fitted: list[_Fitted], clause: Clause, product: _Fitted | None) -> _Fitted | None:
    """The one reading that the clause is about, or else one that holds all that it could be."""
    fits = [each for each in fitted if each.options is not None]
    by_role = {each.found.role: each for each in fits}
    if clause.kind in ("added", "removed"):
        lists = [each for each in fitted if each.found.role == "list"]
        named = [each for each in fits if names_the_list(clause, each.found)]
        main = named[0] if len(named) == 1 else _main_list(lists)
        whole = by_role.get("all")
        if not named and whole and "monitor_watch" in (whole.options or ()):
            return whole
        return main if main and main.options is not None else by_role.get("lists") or whole
    is_about_any = clause.what.lower().startswith(("a ", "an ", "any ", "each ", "one"))
    if product and product.options is not None and not is_about_any:
        return product
    parts = [each for each in fits if each.found.role in ("list", "inner", "figure")]
    if len(parts) == 1:
        return parts[0]
    return by_role.get("all") or (None if parts else by_role.get("product") or by_role.get("main"))


def _main_list(lists: list[_Fitted]) -> _Fitted | None:
    """In data, the only one, since a list that is empty today may be the one that matters."""
    if not lists or lists[0].found.share is None:
        return lists[0] if len(lists) == 1 else None
    first, *others = sorted(lists, key=lambda each: -(each.found.share or 0))
    has_rival = any((each.found.share or 0) > _RIVAL for each in others)
    return first if (first.found.share or 0) >= _MAIN_LIST and not has_rival else None


def _has_fields(fitted: _Fitted) -> bool:
    return any(column.name != "text" for column in fitted.columns)


def _is_bare(found: list[Candidate]) -> bool:
    return any(f.role == "text" and len(f.rows[0].fields["text"]) < _BARE for f in found if f.rows)


def _has_named_fields(spec: JobSpec, found: Candidate) -> bool:
    names = [*spec.monitor_id, *(name for name in spec.monitor_watch if name[0] != "!")]
    names += Condition(spec.when).names if spec.when else ()
    if spec.monitor_follow:
        names = ["link" if folded(name) == PAGE else name for name in (*names, PAGE)]
    has_items = found.role not in ("main", "text") or not (spec.monitor_items or spec.monitor_on)
    return has_items and all(any(field_of(i, n) is not MISSING for i in found.rows) for n in names)


def _reading(
    spec: JobSpec, fitted: _Fitted, clause: Clause | None, wish: str, looks: Sequence[Look]
) -> Reading:
    found, usual, reading = fitted.found, fitted.options, read_as(spec, fitted.found.options)
    if clause and usual is not None:
        adjectives = clause.what.split()[:-1] if clause.kind in ("added", "removed") else []
        unread = "; ".join(
            filter(None, (" ".join(adjectives) * ("or" not in adjectives), clause.rest))
        )
        is_default = [*format_of(reading).WAKES_ON] == usual.get("monitor_on")
        usual = {} if is_default else usual
        if "monitor_watch" in usual and format_of(reading).WAKES_ON:
            usual = {"monitor_on": ["added", "changed"]} | usual
    else:
        unread, usual = wish.strip(), {}
        if unread and format_of(reading).WAKES_ON:
            usual["monitor_on"] = list(KINDS)
        if reading.has_items and (mutes := mutes_for(reading, found, looks, wish)):
            usual["mute"] = mutes
    is_text = bool(found.rows) and not reading.has_items
    lists = Counter(item.list for item in found.rows)
    page = Column(PAGE, "text", ["(the text behind the item's link)"], filled=len(found.rows))
    columns = fitted.columns + [page] * spec.monitor_follow
    return Reading(
        *(found.name, found.role, found.count, key_fields(found.keys), found.options, usual),
        *(unread, columns, rows_for(found.rows, wish), reading.has_items, len(found.rows)),
        lists=dict(lists.most_common(20)) if lists.keys() - {""} else {},
        share=found.share,
        opening=str(found.rows[0].fields.get("text", ""))[:_OPENING] if is_text else "",
    )
