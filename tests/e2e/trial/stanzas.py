"""A trial format: records of `name: value` lines, with an empty line between them."""

from typing import Annotated

from cron.definition.declare import Declared, Text, option
from cron.formats import SIGNED, Clues, Document, FilterError, Format, Table
from cron.formats.charset import decode_body
from cron.records.item import Item


class Stanzas(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_stanzas: Annotated[
            Text | None,
            option("filter", "read stanzas, or those with this field", "NAME", bare="*"),
        ] = None

    options: Options
    KIND, TITLE, WHOLE = "stanzas", "The stanzas", {"monitor_stanzas": "*"}
    HAS_ITEMS = MAY_BE_EMPTY = True

    @classmethod
    def fit(cls, clues: Clues) -> float:
        return SIGNED * clues.text.startswith("%stanzas")

    def table(self, document: Document) -> Table:
        mark, *stanzas = decode_body(document.raw, document.content_type).strip().split("\n\n")
        if mark != "%stanzas":
            raise FilterError("--monitor-stanzas needs a body that starts with %stanzas.")
        records = (dict(line.partition(": ")[::2] for line in s.splitlines()) for s in stanzas)
        wanted = (r for r in records if self.options.monitor_stanzas in ("*", *r))
        return Table([Item(self.filters.blank_values(record)) for record in wanted])
