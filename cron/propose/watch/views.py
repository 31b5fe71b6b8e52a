"""What a survey of a source returns: small enough to show, and to send to a model."""

from typing import Any, Literal

from msgspec import Struct


class Column(Struct, frozen=True):
    """`values` are a few of its distinct ones, the commonest first."""

    name: str
    kind: Literal["number", "text", "bool", "other"]
    values: list[Any]


class Row(Struct, frozen=True):
    key: str
    title: str
    link: str
    fields: dict[str, Any]
    matches: bool = True


class Reading(Struct, frozen=True):
    """One way to read a source. `fields` select it, and `usual` are what suits it and the wish."""

    name: str
    count: int
    key: list[str]
    fields: dict[str, Any]
    usual: dict[str, Any]
    columns: list[Column]
    rows: list[Row]
    has_items: bool


class Feed(Struct, frozen=True):
    url: str
    title: str


class Survey(Struct, frozen=True):
    """`best` is the place in `readings` of the one to use, if nobody chooses."""

    format: str
    title: str
    feeds: list[Feed]
    readings: list[Reading]
    best: int
    # It is a page with scripts and almost no text.
    is_bare: bool
    # A login form or a bot challenge, if that is what it looks like.
    wall: str | None


class Preview(Struct, frozen=True):
    """A job's options, tried on a sample. `message` is what one piece of news would look like."""

    count: int
    matching: int
    key: list[str]
    # The fields that --when, --monitor-watch and the prompt name.
    named: list[str]
    columns: list[Column]
    rows: list[Row]
    message: str
    has_items: bool
