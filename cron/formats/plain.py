"""A body as it is, for a job that names no format."""

from msgspec.structs import replace

from cron.formats import Document, FilterError, Format, Table, View
from cron.formats.binary import describe_binary
from cron.formats.charset import decode_body
from cron.formats.html import Html
from cron.formats.lines import line_items
from cron.formats.sitemap import sitemap_root
from cron.records.item import Item
from cron.support.urls import absolute_link


class Plain(Format):
    KIND, TITLE = "text", "Every line"

    def text(self, document: Document) -> View:
        raw, kind = document.raw, document.content_type
        if binary := describe_binary(raw, kind):
            return View(binary)
        return View(self.filters.tidy(decode_body(raw, kind, is_html=_is_a("html", document))))

    def table(self, document: Document) -> Table:
        if self.spec.monitor_follow and sitemap_root(document.raw):
            return Html(replace(self.options, monitor_css="urlset > url")).table(document)
        items = line_items(self.text(document).text)
        if self.spec.monitor_follow:
            return Table(_with_links(items))
        are_lines = self.spec.monitor_items and all(list(item.fields) == ["text"] for item in items)
        hints = tuple(
            f"Each line of this {kind.upper()} is an item. {flag} selects a list in it."
            for kind, flag in (("json", "--monitor-json"), ("html", "--monitor-css"))
            if items and are_lines and _is_a(kind, document)
        )
        return Table(items, hints=hints)

    def whole(self, document: Document) -> Table:
        hint = "--when reads this page's markup. With --monitor-text it reads the page's words."
        return replace(super().whole(document), hints=(hint,) * _is_a("html", document))


def _with_links(items: list[Item]) -> list[Item]:
    """A sitemap may be a link on each line. An error page in its place is no list of pages."""
    lines = [item.fields["text"] if [*item.fields] == ["text"] else None for item in items]
    links = [absolute_link(line, None) if isinstance(line, str) else "" for line in lines]
    if items and None not in lines and not any(links):
        raise FilterError.of(
            "{--monitor-follow} needs links, and this is no sitemap or list of them. Select its "
            "items with {--monitor-css}, {--monitor-json} or {--monitor-feed}."
        )
    return [replace(item, link=link) for item, link in zip(items, links, strict=True)]


def _is_a(kind: str, document: Document) -> bool:
    return kind in (document.content_type or "").lower()
