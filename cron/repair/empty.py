"""Where a list that was empty may be now. It has no values to test, so this is only an offer."""

import re
from collections import defaultdict
from typing import Any

from selectolax.lexbor import LexborNode

from cron.formats import Document
from cron.formats.html_items import container_of, field_rule
from cron.formats.html_text import node_text
from cron.formats.json import select
from cron.formats.renames import split_rules
from cron.monitor.fields import folded
from cron.propose.page.cards import card_fields
from cron.propose.selectors import children, rows_selector, selector_of
from cron.records.repair import Selectors
from cron.repair.json_values import Path, at, key_paths, keys_in, leading_keys, marks_of, written
from cron.repair.page import Page, own_text
from cron.repair.values import bare, is_reworded

_SAMPLE = 20


def json_list(path: str, old: Document, new: Document) -> Selectors | None:
    """The one new list with a like name or, if it cannot be a list of errors, the only new one."""
    before, after = (select(each.raw, each.content_type, "@") for each in (old, new))
    keys, rest = leading_keys(path)
    if not isinstance(at(before, keys), list | None):
        return None
    existed = set(key_paths(before))
    lists = [p for p in key_paths(after) if isinstance(at(after, p), list) and p not in existed]
    has_rest = len(_words_of(before) & _words_of(after)) >= 2
    found = [each for each in lists if _is_named_alike(keys, each)]
    found = found or [each for each in lists if has_rest or not at(after, each)]
    return Selectors(monitor_json=f"{written(found[0])}{rest}") if len(found) == 1 else None


def _words_of(body: Any) -> set[str]:
    return marks_of(body) | keys_in(body)


def _is_named_alike(old: Path, new: Path) -> bool:
    return bool(old) and (folded(old[-1]) == folded(new[-1]) or is_reworded(old[-1], new[-1]))


def html_list(given: Selectors, old: Page, new: Page) -> Selectors | None:
    """Under the old heading: the most rows that are new, or else the one list that is empty."""
    box = container_of(old.tree, given.monitor_css or "")
    if box is None or not new.is_a_redesign_of(old):
        return None
    heading, said = old.headings_over(box)[-1:], {bare(own_text(node)) for node in old.elements}
    section = [node for node in new.elements if new.headings_over(node)[-1:] == heading]
    row = re.split(r"[\s>]+", given.monitor_css or "")[-1]
    runs: dict[tuple[int, str | None], list[LexborNode]] = defaultdict(list)
    for node in section:
        if node.parent is not None and any(bare(own_text(n)) not in said for n in node.traverse()):
            runs[node.parent.mem_id, node.tag].append(node)
    tag = row.partition(".")[0]
    lists = [rows for rows in runs.values() if rows[0].tag == tag or _are_cards(rows)]
    if rows := max(lists, key=len, default=None):
        selector = rows_selector(new.tree, rows)
        return Selectors(selector, _fields(given, rows)) if selector else None
    boxes = [node for node in section if node.tag == box.tag and not node_text(node)]
    if len(boxes) == 1 and (selector := selector_of(new.tree, boxes[0])):
        return Selectors(f"{selector} {row}", given.monitor_field)
    return None


def _are_cards(rows: list[LexborNode]) -> bool:
    shapes = {tuple(each.tag for each in children(row)) for row in rows[:_SAMPLE]}
    return len(rows) > 1 and len(shapes) == 1 and all(shapes)


def _fields(given: Selectors, rows: list[LexborNode]) -> tuple[str, ...]:
    """A rule that finds nothing gives way to the survey's for the same name, such as `price`."""
    usual = {field_rule(rule)[0]: rule for rule in card_fields(rows)}
    lost = {
        rule: usual.get(name, rule)
        for rule in split_rules(given.monitor_field)[1]
        for name, selector, _ in [field_rule(rule)]
        if selector and not any(row.css_first(selector) for row in rows[:_SAMPLE])
    }
    return tuple(lost.get(rule, rule) for rule in given.monitor_field)
