"""A way to read a body, before and after it has been tried."""

from msgspec import Struct

from cron.monitor.keys import Keys
from cron.propose.options import Options
from cron.propose.views import Role
from cron.records.item import Item

MAX_LISTS = 8


class Candidate(Struct, frozen=True):
    """A survey that has the body parsed gives some `items` of `count`, to spare reading it anew."""

    name: str
    role: Role
    options: Options
    items: list[Item] | None = None
    count: int = 0
    keys: Keys = {}
    language: str = ""
    # In a page: its share of the content, and whether there is nothing else but headings.
    share: float | None = None
    is_all: bool = False

    @property
    def rows(self) -> list[Item]:
        return self.items or []
