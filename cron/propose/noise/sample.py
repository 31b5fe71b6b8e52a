"""The observations that the search works on, read in one format."""

import re
from functools import cache
from itertools import pairwise
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from cron.definition.spec import JobSpec
from cron.formats import Document, FilterError
from cron.formats.feed import read_feed
from cron.formats.json import canonical, select
from cron.formats.kinds import detect
from cron.formats.options import blank
from cron.formats.reader import Reader
from cron.monitor.text.diff import Only, has_change
from cron.propose.noise.slots import steady_lines
from cron.support.text import split_lines, with_lf
from cron.support.units import MIB

MAX_TICKS = 120
MAX_BYTES = 12 * MIB  # over all ticks, unless that leaves fewer than MIN_TICKS
MIN_TICKS = 4


def guess_format(body: bytes, content_type: str | None, current: JobSpec) -> JobSpec:
    kind = detect(Document(body, content_type))
    return replace(current, **kind.WHOLE) if kind.KIND in ("json", "feed", "html") else current


class Sample(Struct, frozen=True):
    """`texts` are what a further ignore pattern would see; of a feed, the entries' names."""

    bodies: list[bytes]
    content_type: str | None
    filters: JobSpec
    texts: list[str]
    documents: list[Any]  # each one's text before anything is ignored; for JSON, (value, text)

    @classmethod
    def read(cls, bodies: list[bytes], content_type: str | None, filters: JobSpec) -> Self:
        """The newest observations that fit the bounds, less any that the filters cannot read."""
        bodies = bodies[-MAX_TICKS:]
        while len(bodies) > MIN_TICKS and sum(map(len, bodies)) > MAX_BYTES:
            bodies = bodies[1:]
        parsed = {}
        for body in dict.fromkeys(bodies):
            try:
                parsed[body] = _parse(body, content_type, filters)
            except FilterError:
                continue
        bodies = [body for body in bodies if body in parsed]
        documents = [parsed[body] for body in bodies]
        texts = _json_texts(documents) if filters.monitor_json and bodies else documents
        for pattern in filters.monitor_ignore:
            texts = [re.sub(pattern, "", text, flags=re.MULTILINE) for text in texts]
        return cls(bodies, content_type, filters, texts, documents)

    def wakes(self, filters: JobSpec, only: Only | None) -> list[bool]:
        """Whether each tick after the first would wake, under more filters of the same format."""

        @cache
        def hide(text: str) -> str:
            return blank(filters.monitor_ignore, text)

        if filters.monitor_json:
            views = [
                hide(canonical(d, hide) if filters.monitor_sort else t) for d, t in self.documents
            ]
        else:
            views = [hide(text) for text in self.documents]
        if filters.monitor_feed:
            seen: set[str] = set()
            wakes = []
            for view in views:
                wakes.append(not seen.issuperset(split_lines(view)))
                seen.update(split_lines(view))
            return wakes[1:]
        if filters.monitor_sort and not filters.monitor_json:
            views = ["\n".join(sorted(split_lines(view))) for view in views]
        return [has_change(old, new, only) for old, new in pairwise(views)]


def _parse(body: bytes, content_type: str | None, filters: JobSpec) -> Any:
    if filters.monitor_json:
        document = select(body, content_type, filters.monitor_json)
        return document, canonical(document)
    if filters.monitor_feed:
        items = read_feed(Document(body, content_type))[0]
        return "\n".join(
            item.guid or item.link or item.title or item.summary or item.content for item in items
        )
    reader = Reader(replace(filters, monitor_ignore=(), monitor_sort=False))
    return with_lf(reader.text(Document(body, content_type)).text)


def _json_texts(documents: list[tuple[Any, str]]) -> list[str]:
    """If arrays come shuffled, their items are put in the order of the lines that never change."""
    texts = [text for _, text in documents]
    pages = [[line.removesuffix(",") for line in text.split("\n")] for text in texts]
    steady = steady_lines(pages)
    orders = {tuple(line for line in page if line in steady) for page in pages}
    if len(orders) == 1:
        return texts

    def lasting(item: str) -> str:
        lines = (line.removesuffix(",") for line in item.split("\n"))
        return "\n".join(line for line in lines if line in steady)

    return [canonical(document, lasting) for document, _ in documents]
