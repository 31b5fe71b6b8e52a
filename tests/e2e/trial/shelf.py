"""A trial source: the names in a folder of the home, as JSON Lines."""

import json
from typing import TYPE_CHECKING, Annotated

import anyio

from cron.definition.declare import OPEN, Declared, Text, option
from cron.records.look import Page
from cron.sources import Source

if TYPE_CHECKING:
    from cron.ports import SourceRequest


class Shelf(Source):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_shelf: Annotated[
            Text | None, option("monitor", "wake when this shelf changes", "shelf:NAME", chat=OPEN)
        ] = None
        monitor_shelf_glob: Annotated[Text, option("monitor", "only these names", "GLOB")] = "*"

    options: Options
    OPTION, SCHEMES = "monitor_shelf", ("shelf",)

    @property
    def name(self) -> str:
        return (self.options.monitor_shelf or "").removeprefix("shelf:")

    @property
    def has_items(self) -> bool:
        return True

    async def read(self, request: "SourceRequest") -> Page:
        paths = anyio.Path(request.home, self.name).glob(self.options.monitor_shelf_glob)
        return Page("\n".join([json.dumps({"id": path.name}) async for path in paths]).encode())
