"""The formats, and choosing one: by a job's options, or by a body."""

from operator import attrgetter
from pkgutil import resolve_name
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from cron.definition.declare import defaults_of, in_use
from cron.formats import Clues, Document, Format
from cron.formats.charset import decode_body
from cron.formats.plain import Plain

if TYPE_CHECKING:
    from cron.definition.spec import CoreOptions

_NAMES = (
    # These three come before the one whose option they borrow.
    "image:Image",
    "csv:Csv",
    "sheet:Sheet",
    "html:Html",
    "html:Xml",
    "json:Json",
    "feed:Feed",
    "pdf:Pdf",
    "price:Price",
    "calendar:Calendar",
)
FORMATS: tuple[type[Format], ...] = tuple(resolve_name(f"cron.formats.{n}") for n in _NAMES)
formats_in = in_use(FORMATS)
_CHOOSING = [
    (attrgetter(name), default, kind)
    for kind in FORMATS
    for name, default in defaults_of(kind.Options).items()
]


def format_of(spec: "CoreOptions") -> Format:
    return next((kind for get, usual, kind in _CHOOSING if get(spec) != usual), Plain)(spec)


def detect(document: Document, name: str = "") -> type[Format]:
    """By its content first, since servers label bodies carelessly. `name` is that of its file."""
    path = urlsplit(document.url).path if document.url else name
    text = decode_body(document.raw, document.content_type).lstrip()
    clues = Clues(document.raw, (document.content_type or "").lower(), path.lower(), text)
    kinds: list[type[Format]] = [Plain, *FORMATS]
    return max(kinds, key=lambda kind: kind.fit(clues))
