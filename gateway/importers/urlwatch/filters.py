"""A job's chain of filters. Here the order is fixed: the format, ignore patterns, the sort."""

import re
from typing import Any

from gateway.importers.selectors import (
    jmespath_of,
    lines_with,
    lines_without,
    on_whole_text,
    spans_lines,
)
from gateway.importers.watch import WIDER, Watch

Scalar = str | int | float | bool | None
Options = dict[str, Scalar]
Chain = str | list[str | dict[str, Any]] | None

# The option that a bare value after a filter's name stands for.
_MAIN_OPTION = {
    "css": "selector",
    "xpath": "path",
    "jq": "query",
    "shellpipe": "command",
    "grep": "re",
    "grepi": "re",
    "re.sub": "pattern",
    "re.findall": "pattern",
    **{f"element-by-{word}": word for word in ("id", "class", "tag", "style")},
}
_ELEMENTS = {"id": '[id="{}"]', "class": '[class="{}"]', "style": '[style="{}"]', "tag": "{}"}
_FORMATS: dict[str, dict[str, Any]] = {
    "html2text": {"monitor_text": True},
    "format-json": {"monitor_json": "@"},
    "pdf2text": {"monitor_pdf": True},
}
_FORMAT_FIELDS = ("monitor_css", "monitor_text", "monitor_json", "monitor_pdf")
_LAYOUT_ONLY = ("strip", "striplines", "beautify", "pretty-xml", "reverse", "sha1sum", "hexdump")
# After these, its lines are not the ones that a pattern sees here.
_MOVES_LINES = ("striplines", "beautify", "pretty-xml", "sha1sum", "hexdump", "jq", "format-json")
_PATTERNS = ("grep", "grepi", "re.sub", "re.findall")
_HARMLESS_OPTIONS = {"method", "repl"}
_SHOW_ADDRESSES = ("pyhtml2text", "lynx", "html2text")


def steps(chain: Chain) -> list[tuple[str, str, Options]]:
    """Each filter's name, main value and other options."""
    if isinstance(chain, str):  # The old form, as in "css:p,html2text".
        pairs = (text.strip().partition(":") for text in chain.split(","))
        chain = [{name: value or None} for name, _, value in pairs]
    found = []
    for step in chain or ():
        for name, value in ({step: None} if isinstance(step, str) else step).items():
            kind = name.strip().lower()
            options = dict(value) if isinstance(value, dict) else {}
            main = options.pop(_MAIN_OPTION.get(kind, ""), None if options else value)
            found.append((kind, "" if main is None else str(main), options))
    return found


def carry_filters(watch: Watch, chain: Chain) -> None:
    moved_by = None
    for kind, value, options in steps(chain):
        # A command may hold a secret.
        name = f"The filter {kind}" + f" `{value}`" * bool(value and kind != "shellpipe")
        if kind in _LAYOUT_ONLY:
            watch.drops(f"The filter {kind}", "It changed only the layout.")
        elif kind in _PATTERNS and moved_by:
            watch.needs(name, f"It was written for the lines that {moved_by} gives. {WIDER}")
        elif not (_format(watch, kind, value, options) or _lines(watch, kind, value, options)):
            watch.needs(name)
        is_done_here = kind == "striplines" and "monitor_text" in watch.fields
        if kind == "html2text":
            moved_by = None
        elif (kind in _MOVES_LINES and not is_done_here) or options.get("repl"):
            moved_by = kind
    if "monitor_css" in watch.fields and not watch.fields.pop("monitor_text", None):
        watch.notes.differs("The selected elements' text is compared, and not their markup.")


def _format(watch: Watch, kind: str, value: str, options: Options) -> bool:
    """Whether it is a filter that picks a part of the body, and was carried over."""
    fields = watch.fields
    if fields.keys() & {"monitor_ignore", "monitor_sort"}:  # They ran on what came before.
        return False
    if kind == "shellpipe" and "monitor_command" in fields and not fields.keys() & _FORMAT_FIELDS:
        fields["monitor_command"] = f"({fields['monitor_command']}\n) | ({value}\n)"
    elif kind in _FORMATS:
        watch.fields = _FORMATS[kind] | fields if kind == "format-json" else fields | _FORMATS[kind]
        method = options.get("method") or value
        if method in _SHOW_ADDRESSES and not (options.get("ignore_links") or "nolist" in options):
            watch.drops(
                f"The method {method} of html2text",
                "A change only in a link's target or an image is not seen. To watch links, use "
                "--monitor-items with --monitor-field link=a@href.",
            )
        if "password" in options:
            watch.needs("The PDF's password", "A locked file cannot be read.")
    elif kind == "jq" and (path := jmespath_of(value)):
        earlier = fields.get("monitor_json", "@")
        fields["monitor_json"] = path if earlier == "@" else f"{earlier} | {path}"
    elif selector := _selector(watch, kind, value):
        outer = fields.get("monitor_css")
        fields["monitor_css"] = f":is({outer}) :is({selector})" if outer else selector
        fields |= {"monitor_text": True} if value.endswith("text()") else {}
        exclude = options.get("exclude")
        if excluded := exclude and _selector(watch, kind, str(exclude), hides=True):
            watch.add("monitor_exclude", excluded)
        carried = {"exclude"} if excluded else set()
        for name in sorted(options.keys() - _HARMLESS_OPTIONS - carried):
            watch.needs(f"The option {name} of the filter {kind}")
    else:
        return False
    return True


def _selector(watch: Watch, kind: str, value: str, *, hides: bool = False) -> str | None:
    if template := _ELEMENTS.get(kind.removeprefix("element-by-")):
        return template.format(value)
    is_xpath = kind == "xpath"
    return (
        watch.selector(value, is_xpath=is_xpath, hides=hides) if is_xpath or kind == "css" else None
    )


def _lines(watch: Watch, kind: str, value: str, options: Options) -> bool:
    """Whether it is a filter on text, and was carried over."""
    if kind == "sort" and not (value or options.get("separator")):
        watch.fields["monitor_sort"] = True
    elif "monitor_css" in watch.fields and "monitor_text" not in watch.fields:
        return False  # It was written for markup, and here might hide everything.
    elif kind == "grep" and value:
        _keep_lines(watch, value)
    elif kind == "grepi" and value:
        watch.add("monitor_ignore", lines_with(value))
    elif kind == "re.sub" and value and not re.search(r"\\[\dg]", str(options.get("repl"))):
        watch.add("monitor_ignore", on_whole_text(value))
        if options.get("repl"):
            watch.drops("The repl of the filter re.sub", "What matches is removed.")
    elif kind == "re.findall" and value and not spans_lines(value):
        _keep_lines(watch, value)
        watch.notes.differs("re.findall keeps each whole line that matches, not just the match.")
    else:
        return False
    return True


def _keep_lines(watch: Watch, pattern: str) -> None:
    watch.add("monitor_ignore", lines_without([pattern]))
    if watch.fields.keys() & {"monitor_text", "monitor_pdf"}:
        watch.notes.differs(
            "Lines break at other places here, and only those that match are watched. Check with "
            "`wakegate cron test` that they hold what you want."
        )


def carry_diff_filter(watch: Watch, chain: Chain) -> None:
    """Only the usual ways to keep a diff's added or removed lines."""
    for kind, value, _ in steps(chain):
        signs = re.fullmatch(r"\^(?:\[([@+\\-]+)\]|\\?([+-]))", value)
        named = set(signs[1] or signs[2]) & {"+", "-"} if signs else set()
        if kind in ("grep", "grepi") and len(named) == 1:
            is_added = ("+" in named) == (kind == "grep")
            watch.fields["monitor_only"] = "added" if is_added else "removed"
        else:
            watch.needs(f"The diff_filter {kind}")
