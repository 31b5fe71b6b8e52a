"""--monitor-next: the link to a list's next page, in JSON or in markup."""

from json import loads

from cron.formats import Document, feed, html, json
from cron.support.urls import absolute_link

HEADER = "header"


def check_next(expression: str | None, kind: str) -> None:
    """Raises Refusal. `kind` is the format's. A feed may be JSON or XML, so either form may fit."""
    if not expression or expression.lower() == HEADER or kind == feed.Feed.KIND:
        return
    if kind == json.Json.KIND:
        json.check_path(expression, "monitor_next")
    else:
        html.check_selector(expression.removesuffix("@href"), "monitor_next")


def next_link(document: Document, expression: str) -> str:
    """Empty on the last page. Raises FilterError."""
    if document.raw.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"["):
        return absolute_link(_in_json(document, expression), document.url)
    return absolute_link(_in_markup(document, expression), document.url)


def _in_json(document: Document, path: str) -> str | None:
    import jmespath

    try:
        data = loads(json.json_source(document.raw, document.content_type))
        link = jmespath.search(path, data)
    except (ValueError, TypeError, RecursionError):  # As when join() meets the last page's null.
        return None
    link = link[0] if link and isinstance(link, list) else link
    return link if isinstance(link, str) else None


def _in_markup(document: Document, selector: str) -> str | None:
    from selectolax.lexbor import SelectolaxError

    try:
        page = html.parse_page(document.raw, document.content_type)
        node = page.css_first(selector.removesuffix("@href"))
    except SelectolaxError:
        return None
    anchor = node.css_first("[href]") if node else None
    link = anchor.attrs.get("href") if anchor else None
    base = page.css_first("base[href]")
    start = absolute_link(base.attrs.get("href"), document.url) if base else ""
    return absolute_link(link, start) or link
