"""A look that is made of several documents, packed so that it is stored like any other body."""

from collections.abc import Iterable

import msgspec

from cron.formats import Document

# No header can hold a line break, so no server can pass its own body off as a bundle.
CONTENT_TYPE = "wakegate/bundle\n"


def pack(parts: Iterable[Document]) -> bytes:
    return msgspec.msgpack.encode(list(parts))


def documents(raw: bytes, content_type: str | None, url: str | None = None) -> list[Document]:
    """The documents of any stored body. An ordinary one is a single document."""
    if content_type == CONTENT_TYPE:
        return msgspec.msgpack.decode(raw, type=list[Document])
    return [Document(raw, content_type, url)]
