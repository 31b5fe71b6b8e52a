"""A picture, compared by the share of its pixels that differ."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, cast

from msgspec import Meta

from cron.definition.declare import Declared, Problem, fault, named, option
from cron.formats import SIGNED, Clues, Difference, Document, FilterError, Format, Table, View
from cron.records.item import Item
from cron.support.notice import Notice
from cron.support.text import sha256

if TYPE_CHECKING:
    from cron.definition.spec import JobSpec

_SIGNATURE = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|....ftypavi[fs]|BM....\0{4}|II\*\0|MM\0\*",
    re.S,
)
_FOR_TEXT = ("monitor_items", "monitor_ignore", "monitor_sort", "monitor_only", "monitor_require")
_ONE_PICTURE = Notice("{--monitor-image} compares one picture. Give each picture a job of its own.")


class Image(Format):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_image: Annotated[
            Annotated[float, Meta(ge=0, lt=100)] | None,
            option(
                "filter",
                "wake when over this share of a picture, or of a rendered page, differs",
                "PERCENT",
                bare=0,
            ),
        ] = None

    options: Options
    KIND, TITLE, WHOLE = "image", "The picture", {"monitor_image": 0}
    MEASURES = True
    BORROWS = ("monitor_css",)
    EXTRA = ("PIL", "image")

    @classmethod
    def fit(cls, clues: Clues) -> float:
        return SIGNED * bool(_SIGNATURE.match(clues.raw))

    def problems(self) -> Iterator[Problem]:
        for name in _FOR_TEXT if self.given else ():
            if getattr(self.spec, name):
                yield fault(
                    name, "A picture has no text, so {--monitor-image} cannot use {}.", named(name)
                )
        job = cast("JobSpec", self.spec)
        if self.given and job.has_items and not job.monitor_items:
            yield "monitor_image", _ONE_PICTURE
        if self.given and job.monitor_css and not job.monitor_render:
            yield fault("monitor_css", "A picture of an element needs {--monitor-render}.")

    def table(self, document: Document) -> Table:
        raise FilterError(_ONE_PICTURE)

    def text(self, document: Document) -> View:
        from cron.formats.bitmap import size_of  # It loads Pillow.

        return View(f"A picture of {_in_words(size_of(document))} ({sha256(document.raw)[:12]})")

    def whole(self, document: Document) -> Table:
        from cron.formats.bitmap import decoded
        from cron.formats.pixels import brightness

        image, (width, height) = decoded(document)
        fields = {"width": width, "height": height, "brightness": brightness(image)}
        return Table([Item(fields)])

    def difference(self, old: Document | None, new: Document) -> Difference:
        from cron.formats.bitmap import decoded
        from cron.formats.pixels import compared, shown, shrunk

        if not old:
            return Difference(self.text(new).text, (shown("now", shrunk(decoded(new)[0])),))
        change, limit = compared(old, new), self.options.monitor_image or 0
        share = f"{change.percent:.3g}%" if change.percent >= 0.01 else "Under 0.01%"
        if not change.percent:
            return Difference("the bytes changed, but the picture looks the same", is_alike=True)
        if change.percent <= limit:
            since = "of the picture differs from the last reported one, which is within"
            return Difference(f"{share.lower()} {since} {limit:g}%", is_alike=True)
        before, after = change.sizes
        sizes = f" It was {_in_words(before)}, and is {_in_words(after)}."
        digests = " → ".join(sha256(each.raw)[:12] for each in (old, new))
        text = f"{share} of the picture has changed, {change.place} ({digests})."
        return Difference(text + sizes * (before != after), change.pictures())


def _in_words(size: tuple[int, int]) -> str:
    return "{:,} × {:,} pixels".format(*size)
