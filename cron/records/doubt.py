"""A doubt is something that a monitor cannot tell. The owner hears of each, once."""

from typing import Literal

from msgspec import Struct

DoubtCode = Literal[
    "field_lost",
    "field_renamed",
    "no_number",
    "no_date",
    "no_switch",
    "ambiguous",
    "rows_left_out",
    "list_cut",
    "part_unread",
    "pages_unread",
    "pages_behind",
    "keeps_nothing",
    "login",
    "item_unread",
    "unknown_zone",
    "unknown_charset",
]


class Doubt(Struct, frozen=True, omit_defaults=True):
    """`about` is the field or the URL in doubt, if there is one. `sample` is what was seen."""

    code: DoubtCode
    about: str = ""
    sample: str = ""

    @property
    def lacks_field(self) -> bool:
        return self.code in ("field_lost", "field_renamed")
