"""The rows of a source's lists, which a pattern that is applied unread must leave in sight."""

import re
from collections.abc import Iterator

from msgspec import Struct

from cron.propose.noise.rule import Rule, without


class Rows(Struct, frozen=True):
    """`arrivals` has, for each body, the key and the title of each row that was new in it.

    `fields` and `text` are the names and the squashed content of the rows at the newest look.
    """

    arrivals: dict[bytes, list[tuple[str, ...]]] = {}
    fields: frozenset[str] = frozenset()
    text: str = ""

    def sparing(self, rules: list[Rule], bodies: list[bytes], texts: list[str]) -> list[Rule]:
        """Those that hide no new row and, if doubtful, no part of any row."""
        kept = []
        for rule in rules:  # each is made for the text that those before it leave
            left = without([rule], texts)
            kept += [] if self._are_hidden(rule, bodies, texts, left) else [rule]
            texts = left
        return kept

    def _are_hidden(
        self, rule: Rule, bodies: list[bytes], texts: list[str], left: list[str]
    ) -> bool:
        # A clock in a new row may go, so long as the row can still be told.
        lost = any if rule.doubtful else all
        for body, text, rest in zip(bodies, texts, left, strict=True):
            for marks in self.arrivals.get(body, ()):
                shown = [mark for mark in marks if mark in text]
                gone = (rest.count(m) < text.count(m) and not _outlives(rule, m) for m in shown)
                if shown and lost(gone):
                    return True
        if not rule.doubtful:
            return False
        kept = set(left[-1].split("\n"))
        touched = (line for line in texts[-1].split("\n") if line not in kept)
        return any(map(self._has, touched)) or sum(_hidden_lines(texts, left)) > 1

    def _has(self, line: str) -> bool:
        if name := re.match(r'\s*"([^"]*)":', line):
            return name[1] in self.fields
        return bool(self.text) and squashed(line) in self.text


NO_ROWS = Rows()


def _outlives(rule: Rule, mark: str) -> bool:
    """Whether a title keeps words of its own once its age or its count has gone."""
    rest = re.sub(rule.pattern, "", mark)
    return not rule.doubtful and rest != mark and len(re.findall(r"[^\W\d]", rest)) >= 8


def squashed(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def _hidden_lines(texts: list[str], left: list[str]) -> Iterator[int]:
    """For each tick, the hidden lines that came and then moved on, as the rows of any list do."""
    pages = [{line: place for place, line in enumerate(text.split("\n"))} for text in texts]
    for old, new, later, rest in zip(pages, pages[1:], pages[2:], left[1:], strict=False):
        hidden = new.keys() - old.keys() - set(rest.split("\n"))
        moved = (line for line in hidden if later.get(line, new[line]) != new[line])
        # A short value can turn up in another place by chance.
        yield sum(len(line) > 20 for line in moved)
