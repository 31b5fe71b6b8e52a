"""What each reader of a page watcher or a feed list gives: watches, in this product's options."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cron.definition.tags import tidy_tags
from cron.support.errors import Refusal
from cron.support.text import one_line
from gateway.importers.notes import ImportNotes
from gateway.importers.selectors import css_of_xpath, for_browsers_parser, takes_own_text

MAX_WATCHES = 10_000
WIDER = "It would wake for more than it did."


class Destination(NamedTuple):
    """A channel to be. Its `secret` goes in .env, and `secret_key` of its table names that."""

    name: str
    table: dict[str, str]
    secret: str
    secret_key: str = "url_env"


@dataclass
class Watch:
    """`key` is what the other program knows it by, so that a second import finds it again."""

    key: str
    title: str
    fields: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    destinations: list[Destination] = field(default_factory=list)
    is_paused: bool = False
    notes: ImportNotes = field(default_factory=ImportNotes)
    # Each secret that its fields hold a place for: a word for its variable, and its value.
    secrets: dict[str, tuple[str, str]] = field(default_factory=dict)

    def variable(self, word: str, secret: str) -> str:
        """Text for a field, which becomes a ${VAR} once the secret has its place in .env."""
        self.secrets[place := f"${{SECRET_{len(self.secrets)}}}"] = (word, secret)
        return place

    def add(self, field: str, value: str) -> None:
        """To an option that is repeated."""
        self.fields.setdefault(field, []).append(value)

    def group(self, names: Iterable[str]) -> None:
        """The other program's groups become tags, in which a comma would split one in two."""
        tags = tidy_tags(one_line(name.replace(",", " "), 100) for name in names)
        if tags:
            self.fields["tags"] = list(tags)

    def selector(self, text: str, *, is_xpath: bool, hides: bool = False) -> str | None:
        """As our CSS, or None if it has no equal. `hides`: its matches are left out."""
        if not is_xpath:
            return for_browsers_parser(text)
        if (css := css_of_xpath(text)) and takes_own_text(text):
            if hides:
                return None
            self.notes.differs("An XPath's /text() also takes the text of child elements here.")
        return css

    def drops(self, setting: str, effect: str = "") -> None:
        """For a setting without which the job still does its work."""
        self.notes.differs(f"{one_line(setting)} was not carried over. {effect}".strip())

    def needs(self, setting: str, effect: str = WIDER) -> None:
        """For one without which it would fetch, or wake for, something else. It stays paused."""
        self.notes.blocks(f"{one_line(setting)} was not carried over. {effect}")

    def send(self, method: str, body: str | None) -> None:
        if method.upper() != "GET" or body:
            self.fields["monitor_method"] = method.upper()
        if body and "${" in body:
            self.needs("The request's body", "Here ${NAME} would be filled in from .env.")
        elif body:
            self.fields["monitor_body"] = body


@dataclass
class Found:
    watches: list[Watch] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, watch: Watch) -> None:
        if len(self.watches) >= MAX_WATCHES:
            raise Refusal(f"An import takes up to {MAX_WATCHES:,} watches. Split them up.")
        self.watches.append(watch)

    def skip(self, what: str, why: str) -> None:
        self.warnings.append(f"'{one_line(what, 100)}' was not imported. {why}")
