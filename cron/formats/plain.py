"""A body as it is, for a job that names no format."""

from msgspec.structs import replace

from cron.formats import Document, Format, Table, View
from cron.formats.binary import describe_binary
from cron.formats.charset import decode_body
from cron.formats.html import Html
from cron.formats.lines import line_items
from cron.formats.sitemap import sitemap_root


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


def _is_a(kind: str, document: Document) -> bool:
    return kind in (document.content_type or "").lower()
