"""The options that a clause of the grammar comes to for one reading, if it fits that reading."""

import re
from collections.abc import Sequence

from cron import values
from cron.monitor.fields import as_text
from cron.monitor.keys import key_fields
from cron.propose.candidate import Candidate
from cron.propose.grammar import Clause
from cron.propose.options import Options
from cron.propose.views import Column
from cron.propose.words import stems

_MONEY = re.compile(r"[$€£¥]|dollars?|euros?|pounds?", re.I)
# A subject that stands for any item, and so needs no field.
_ANY_ITEM = re.compile(r"(?:an?|any|each|every) \S+|one|it|those|", re.I)
_COUNTING = {*stems("number num count total list amount figure value")}
_A_DOCUMENT = {*stems("document text wording article content")}
_AN_EDIT = {*stems("update edit revision status value price")}


def fit(clause: Clause, found: Candidate, columns: Sequence[Column]) -> Options | None:
    """None if the reading could miss something that the clause asks for."""
    has_key, said = bool(key_fields(found.keys)), {*stems(clause.what)}
    if found.role in ("main", "text", "bytes", "links") or not columns:
        is_named = said and said <= {*stems(found.name.partition(":")[2]), *_A_DOCUMENT}
        if found.role == "main" and clause.kind == "changes" and is_named:
            return {}
        is_empty_list = found.role not in ("main", "text", "bytes", "links")
        return {"monitor_on": ["added"]} if is_empty_list and clause.kind == "added" else None
    once = {"once": True} if clause.once else {}
    match clause.kind:
        case "limit" if name := _limited(clause, found, columns):
            only: Options = {"monitor_on": ["added"]} if clause.once or clause.is_new else {}
            only |= {"first_run": "record"} if clause.is_new else {}
            return {"when": f"{spelled(name)} {clause.sign} {as_text(clause.amount)}"} | only | once
        case "falls" | "rises" if has_key and (name := _named(said, found, columns, "number")):
            old = f"old.{name}" if spelled(name) == name else f"old[{name!r}]"
            return {
                "when": f"{spelled(name)} {'<' if clause.kind == 'falls' else '>'} {old}"
            } | once
        case "changes" if has_key and (name := _named(said, found, columns)):
            return {"monitor_watch": [name]} if name not in key_fields(found.keys) else None
        case "stock" if any(column.name == "in_stock" for column in columns):
            return {"when": "in_stock"} | once
        case "removed" if found.role != "figure" and not _holding(clause, found, columns):
            return {"monitor_on": ["removed"]}
        case "added" if found.role not in ("figure", "product"):
            return _for_new_items(clause, found, columns)
    return None


def spelled(name: str) -> str:
    """As a condition has to write it."""
    is_plain = re.fullmatch(r"(?!(?:old|first|in|is|if|from|class)\b)[A-Za-z_][\w.]*", name)
    return name if is_plain else f"`{name}`"


def names_the_list(clause: Clause, found: Candidate) -> bool:
    """A list within each item goes by its last word: `order_photos` are photos, not orders."""
    own = [stem for stem in stems(found.name.rpartition(".")[2]) if stem not in _COUNTING]
    own = own[-1:] if found.role == "inner" else own
    is_named = found.role in ("list", "inner") and found.name != found.options.get("monitor_css")
    return is_named and " or " not in clause.what and bool({*stems(clause.what)[-1:]} & {*own})


def _for_new_items(clause: Clause, found: Candidate, columns: Sequence[Column]) -> Options | None:
    key, holding = key_fields(found.keys), _holding(clause, found, columns)
    if holding and key:  # A new comment is a change in a post's `comments`.
        return {"monitor_on": ["added", "changed"], "monitor_watch": holding}
    if holding or ({*stems(clause.what)[-1:]} <= _AN_EDIT and not names_the_list(clause, found)):
        return None
    # In "new office closures", the first word does not pick among the items.
    picking = [] if " or " in clause.what else stems(clause.what)[:-1]
    known = " ".join((found.name, *(item.words[:500] for item in found.rows[:300]))).lower()
    if not (all(stem in known for stem in picking) or names_the_list(clause, found)):
        return None
    # A page may show its latest edition under a link that stays.
    is_card = key == ["link"] and any(column.name == "title" for column in columns)
    is_card = is_card and "monitor_css" in found.options and found.role != "given"
    return {"monitor_on": ["added"]} | ({"monitor_id": ["title", "link"]} if is_card else {})


def _holding(clause: Clause, found: Candidate, columns: Sequence[Column]) -> list[str]:
    """The fields that are, count or list the things that the clause is about."""
    things = {stem for each in clause.what.split(" or ") for stem in stems(each)[-1:]}
    names = (each.name for each in columns if each.name not in key_fields(found.keys))
    return [
        name
        for name in ([] if names_the_list(clause, found) else names)
        if "," not in name and things & {*[s for s in stems(name) if s not in _COUNTING][-1:]}
    ]


def _limited(clause: Clause, found: Candidate, columns: Sequence[Column]) -> str | None:
    is_any = clause.is_new or _ANY_ITEM.fullmatch(clause.what)
    said = {*stems(clause.field), *stems("" if is_any else clause.what)}
    if _MONEY.fullmatch(clause.unit):
        if clause.sign == ">=":  # A price may reach a limit from either side.
            return None
        priced = [c for c in columns if c.values and values.currency_in(as_text(c.values[0]))]
        if not said and len(priced) == 1 and priced[0].kind == "number":
            return priced[0].name
        said = said or {*stems("price")}
    elif clause.unit == "%":
        columns = [c for c in columns if re.search("%|percent|pct", f"{c.name}{c.values}", re.I)]
    else:
        said.update(stems(clause.unit))
    # In "a CRS cut-off", some words may be those of a field that is no number.
    others = {stem for c in columns if c.kind != "number" for stem in stems(c.name)}
    if clause.field and not any(said <= {*stems(column.name)} for column in columns):
        said -= others - {stem for c in columns if c.kind == "number" for stem in stems(c.name)}
    return _named(said, found, columns, "number")


def _named(
    said: set[str], found: Candidate, columns: Sequence[Column], kind: str | None = None
) -> str | None:
    """The one field whose name has all of these words. A figure goes by its label."""
    if found.role == "figure":
        is_it = found.count == 1 and {*stems(found.name)} - _COUNTING == said - _COUNTING != set()
        return "value" if is_it else None
    fit = [c.name for c in columns if kind in (None, c.kind) and said and said <= {*stems(c.name)}]
    fit = [name for name in fit if not re.search(r"[`,]|(?:_id|Id|ID|\bid)$", name)]
    fit = [name for name in fit if {*stems(name)} == said] or (fit if kind else [])
    return fit[0] if len(fit) == 1 else None
