"""What the proposer hands back from its worker: small enough to show, and to send to a model."""

from typing import Any, Literal

from msgspec import Struct

# What a reading covers. `inner` is a list within each item of another, and `lists` is all of
# them. `main` is a page's own content, and `links` its text with each link's target. `all` is the
# whole source as items, and `text` the whole as one text. `given` is what the job's flags select.
Role = Literal[
    "list", "inner", "lists", "figure", "product", "main", "links", "all", "text", "bytes", "given"
]


class Column(Struct, frozen=True):
    """`values` are a few of its `distinct` ones, the commonest first. `filled` items have one."""

    name: str
    kind: Literal["number", "date", "text", "bool", "other"]
    values: list[Any]
    distinct: int = 0
    filled: int = 0
    # How a condition reads its numbers or dates, if there could be doubt.
    read_as: str = ""
    span: tuple[float, float] | None = None


class Row(Struct, frozen=True):
    key: str
    title: str
    link: str
    fields: dict[str, Any]
    matches: bool = True


class Reading(Struct, frozen=True):
    """One way to read a source. `fields` select it, and `usual` fit it to the wish."""

    name: str
    role: Role
    count: int
    key: list[str]
    fields: dict[str, Any]
    usual: dict[str, Any]
    # The part of the wish that `usual` takes no account of.
    unread: str
    columns: list[Column]
    # The first, and then those that have most of the wish's words.
    rows: list[Row]
    has_items: bool
    # How many of its items were looked at, and in a source with several lists, how many in each.
    sampled: int = 0
    lists: dict[str, int] = {}
    # The share of a page's content that it holds.
    share: float | None = None
    # How it starts, if it is one text.
    opening: str = ""


class Feed(Struct, frozen=True):
    url: str
    title: str


class Proposal(Struct, frozen=True):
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
    """A job's options, tried on a sample.

    `message` is what one piece of news would look like: only its form, if no item matches.
    """

    count: int
    matching: int
    key: list[str]
    # The fields that --when, --monitor-watch and the prompt name.
    named: list[str]
    columns: list[Column]
    rows: list[Row]
    message: str
    has_items: bool
    # What the monitor could not tell, in words.
    doubts: list[str] = []


class Suggestion(Struct, frozen=True):
    """An edit against noise. One that `is_safe` hides no new item, and nothing that is named."""

    name: str
    fields: dict[str, Any]
    why: str
    hides: list[str]
    is_safe: bool
    # A record says what it is about, so the text around a diff is a pure saving.
    needs_no_context: bool = False
    # It says what the prompt says, and so is better than a list of mutes that does as well.
    is_asked_for: bool = False
    # It leaves in a busy value, which may be what is watched.
    is_sparing: bool = False


class Tighter(Struct, frozen=True):
    """An edit that would have `saved` so many unwanted wakes, and no wanted one."""

    edit: Suggestion
    saved: int


class ChangeCount(Struct, frozen=True):
    """One kind of change in a list: how often it came, and on how many ticks."""

    kind: str
    field: str | None
    count: int
    ticks: int
    example: str


class ListSummary(Struct, frozen=True):
    name: str
    count: int
    key: list[str]
    changes: list[ChangeCount]


class Advice(Struct, frozen=True):
    """`suggestions` are safest first. `note` says why a value that keeps changing is left in."""

    lists: list[ListSummary] = []
    suggestions: list[Suggestion] = []
    note: str = ""
