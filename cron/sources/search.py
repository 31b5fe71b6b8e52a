"""--monitor-search: the results of a web search, from the service that `[search]` names."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from cron.definition.declare import OPEN, Declared, Problem, Text, fault, named, option
from cron.formats import Format
from cron.sources import Source
from cron.support.errors import Refusal, SourceError

if TYPE_CHECKING:
    from cron.ports import SourceRequest
    from cron.records.look import Page
    from cron.setup import Setup

Age = Literal["day", "week", "month", "year"]

# Brave's limits, which hold for all so that a job outlasts a change of service.
_LONGEST, _MOST_WORDS = 400, 50
_NOT_SET_UP = (
    'A search needs a service. Under [search] in config.toml, set kind = "searxng" with its url, '
    'or kind = "brave" with BRAVE_API_KEY in .env. Then run `wakegate gateway reload`.'
)


class Search(Source):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_search: Annotated[
            Text | None,
            option("monitor", "wake for new results of this web search", "'QUERY'", chat=OPEN),
        ] = None
        monitor_search_age: Annotated[
            Age | None, option("monitor", "search only pages that are at most this old", chat=OPEN)
        ] = None

    options: Options
    OPTION, IS_REMOTE, IS_RANKING = "monitor_search", True, True
    FIELDS = ("title", "link", "snippet", "published", "id")

    @property
    def name(self) -> str:
        words = re.findall(r"\w+", (self.options.monitor_search or "").lower())
        return "-".join([word for word in words if word not in ("a", "an", "the")][:4])

    @property
    def has_items(self) -> bool:
        return True

    def problems(self, format: Format) -> Iterator[Problem]:
        yield from super().problems(format)
        if not (query := self.options.monitor_search):
            return
        if len(query) > _LONGEST or len(query.split()) > _MOST_WORDS:
            most = f"{_LONGEST} characters and {_MOST_WORDS} words"
            yield "monitor_search", f"A search is at most {most}. Give a few key words."
        for name in format.given:
            yield fault(
                name, "{--monitor-search} gives its own items, so it cannot use {}.", named(name)
            )

    def check(self, setup: "Setup") -> list[str]:
        if not setup.search.kind:
            raise Refusal(_NOT_SET_UP)
        return setup.secrets.unset(setup.search.variables)

    async def read(self, request: "SourceRequest") -> "Page":
        if not request.search.kind:
            raise SourceError(_NOT_SET_UP)
        from cron.sources.web.search import search

        query = " ".join((self.options.monitor_search or "").split())
        return await search(request, query, self.options.monitor_search_age)
