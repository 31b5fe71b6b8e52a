"""A watch's filters and triggers, as a format, ignore patterns and a condition."""

import re

from gateway.importers.changedetection.records import Entry, Rule
from gateway.importers.selectors import (
    jmespath_of,
    lines_with,
    lines_without,
    spans_lines,
)
from gateway.importers.watch import WIDER, Watch

_FEED = re.compile(r"rss|atom|feed", re.I)
_TEXT_TESTS = {
    "in": "{literal} in {subject}",
    "!in": "{literal} not in {subject}",
    "==": "{subject} == {literal}",
    "!=": "{subject} != {literal}",
    "starts_with": "startswith({subject}, {literal})",
    "ends_with": "endswith({subject}, {literal})",
    "contains_regex": "matches({subject}, {literal})",
    "!contains_regex": "not matches({subject}, {literal})",
}


def carry_filters(watch: Watch, entry: Entry) -> None:
    if entry.include_filters:
        _select(watch, entry.include_filters)
    elif not entry.url.startswith("source:") and (whole := _whole_body(entry)):
        watch.fields |= whole
    if "monitor_json" in watch.fields and "html" in entry.content_type.lower():
        fix = "For a shop's data, use --monitor-price in place of --monitor-json."
        watch.needs("Reading JSON out of a page", fix)
    if entry.url.startswith("source:") and "monitor_css" in watch.fields:
        watch.needs("source:", "The selected elements' text is compared, and not their markup.")
    for selector in entry.subtractive_selectors:
        xpath = re.fullmatch(r"xpath1?:(.*)|(/.*)", selector, re.S)
        text = xpath[1] or xpath[2] or "" if xpath else selector
        ours = watch.selector(text, is_xpath=bool(xpath), hides=True)
        if ours and watch.fields.keys() & {"monitor_css", "monitor_text"}:
            watch.add("monitor_exclude", ours)
        else:
            watch.needs(f"subtractive_selectors `{selector}`")
    _keep_lines(watch, entry)
    if entry.sort_text_alphabetically:
        watch.fields["monitor_sort"] = True
    _condition(watch, entry)
    _kinds_of_change(watch, entry)
    if "monitor_feed" in watch.fields:
        _follow_entries(watch)


def _follow_entries(watch: Watch) -> None:
    """It compares a feed's whole text, so an edit counts too."""
    if "monitor_only" in watch.fields:
        watch.notes.differs("An edit of a feed's entry is not reported.")
    else:
        watch.fields["monitor_on"] = ["added", "changed"]
        watch.notes.differs(
            "A feed reports new and edited entries. Entries that leave it are not reported."
        )


def _whole_body(entry: Entry) -> dict[str, object]:
    """By the type of its last answer. One that was never fetched is taken for a page."""
    kind = entry.content_type.lower()
    if "json" in kind:
        return {"monitor_json": "@"}
    if "xml" in kind and "html" not in kind and _FEED.search(f"{kind} {entry.url}"):
        return {"monitor_feed": True}
    if "pdf" in kind:
        return {"monitor_pdf": True}
    return {"monitor_text": True} if not kind or "ml" in kind else {}


def _select(watch: Watch, filters: list[str]) -> None:
    css: list[str | None] = []
    paths: list[str | None] = []
    for text in filters:
        prefix, _, rest = text.partition(":")
        if is_json := prefix in ("json", "jq", "jqraw"):
            ours = jmespath_of(rest)
        elif prefix in ("xpath", "xpath1"):
            ours = watch.selector(rest, is_xpath=True)
        else:
            ours = watch.selector(text, is_xpath=text[0] == "/")
        if not ours:
            flag = "--monitor-json" if is_json else "--monitor-css"
            watch.needs(f"include_filters `{text}`", f"Write it as a {flag}.")
        (paths if is_json else css).append(ours)
    if paths:
        known = list(filter(None, paths)) or ["@"]
        watch.fields["monitor_json"] = known[0] if len(known) == 1 else f"[{', '.join(known)}]"
    if css:
        selector = ", ".join(filter(None, css))
        watch.fields |= {"monitor_css": selector} if selector else {"monitor_text": True}


def _keep_lines(watch: Watch, entry: Entry) -> None:
    for text in entry.ignore_text:
        watch.add("monitor_ignore", lines_with(_pattern(text)))
    if wanted := entry.extract_lines_containing:
        watch.add("monitor_ignore", lines_without([f"(?i){re.escape(text)}" for text in wanted]))
    patterns = [_pattern(text) for text in entry.extract_text]
    if any(map(spans_lines, patterns)):
        watch.needs(f"extract_text `{'`, `'.join(entry.extract_text)}`")
    elif patterns:
        watch.add("monitor_ignore", lines_without(patterns))
        watch.notes.differs("extract_text keeps each whole line that matches, not just the match.")


def _pattern(text: str) -> str:
    """Its rule: /this/flags is a regular expression, and anything else is text in any case."""
    regex = re.fullmatch(r"/(.*)/([a-z]*)", text)
    return f"(?{regex[2] or 'i'}){regex[1]}" if regex else f"(?i){re.escape(text)}"


def _condition(watch: Watch, entry: Entry) -> None:
    subject = "value" if "monitor_json" in watch.fields else "text"
    tests = [f"not {_has(subject, text)}" for text in entry.text_should_not_be_present]
    tests += _joined([_has(subject, text) for text in entry.trigger_text], "or")
    rules = [rule for rule in entry.conditions if rule.operator not in ("", "None")]
    ours = [_test(rule, subject) for rule in rules]
    if all(ours):
        tests += _joined(ours, "or" if entry.conditions_match_logic == "ANY" else "and")
    else:
        said = ", ".join(f"{rule.field} {rule.operator} {rule.value}" for rule in rules)
        watch.needs(f"conditions `{said}`", f"{WIDER} See --when and --if.")
    if tests:
        if watch.fields.pop("monitor_feed", None):  # Its rule is about the whole feed's text.
            watch.fields["monitor_text"] = True
        watch.fields |= {"when": " and ".join(tests), "monitor_on": ["added", "changed"]}


def _has(subject: str, text: str) -> str:
    if subject == "text" and not re.fullmatch(r"/.*/[a-z]*", text):
        return f"({text!r} in text)"
    # It tests each line on its own, unless the flag s lets a match span them.
    pattern = re.sub(r"^\(\?([^sm)]*)\)(?=.*[$^])", r"(?m\1)", _pattern(text))
    return f"matches({subject}, {pattern!r})"


def _joined(tests: list[str], word: str) -> list[str]:
    return [f"({f' {word} '.join(tests)})"] if len(tests) > 1 else tests


def _test(rule: Rule, subject: str) -> str:
    """Empty if it has no equal here."""
    value = str(rule.value).strip()
    if rule.field == "extracted_number" and rule.operator in ("<", "<=", ">", ">=", "==", "!="):
        is_number = re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", value)
        return f"number({subject}) {rule.operator} {value}" if is_number else ""
    template = _TEXT_TESTS.get(rule.operator, "") if rule.field == "page_filtered_text" else ""
    return template.format(subject=subject, literal=repr(value))


def _kinds_of_change(watch: Watch, entry: Entry) -> None:
    added, removed = entry.filter_text_added, entry.filter_text_removed
    if entry.check_unique_lines:
        watch.notes.differs("check_unique_lines became added lines: one that returns is new again.")
        added, removed = True, False
    if not entry.filter_text_replaced:
        watch.drops("filter_text_replaced", "An edited line is both added and removed.")
    if added != removed and "when" not in watch.fields:
        watch.fields["monitor_only"] = "added" if added else "removed"
    elif added != removed or (not added and entry.filter_text_replaced):
        watch.drops("filter_text_added or filter_text_removed", "Every kind of change counts.")
