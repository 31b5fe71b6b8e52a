"""One story, once: items from several of a job's URLs that are the same thing.

Copies that come together are one change, which keeps them all. A later copy is hidden, but only if
it says nothing that matters and is new.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from cron.monitor import headlines
from cron.monitor.fields import as_text, flattened, folded, is_among, shortened
from cron.monitor.likeness import plain
from cron.monitor.rules import Rules
from cron.records.item import FieldChange, Item, ItemChange, ItemRow, is_content_key
from cron.support.urls import page_of

# A late copy is looked for among this many of the newest items, and those with its key.
RECENT = 2000
# After this, the same words are another day's news.
_SAME_DAYS = 2 * 86400
_MOST_COMPARED = 20
# An id that nobody else would come up with: a URI, a UUID or a digest.
_UNIQUE = re.compile(r"\w+://\S+|(?:urn|tag):\S+|(?=.*[a-f])[\da-f-]{32,}", re.IGNORECASE)
# Such as CVE-2027-1234, which is a registry's, or INC-2027-0001, which is anybody's.
_CODE = re.compile(r"[A-Z]{2,}(?:-\w{4,}){2,}")
_BYLINE = re.compile(r" [-|\u2013\u2014] ([^-|\u2013\u2014]{2,40})$")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+")


class _Story(NamedTuple):
    origin: str
    key: str
    title: str
    page: str
    values: dict[str, Any]

    @classmethod
    def of(cls, item: Item | ItemChange) -> "_Story":
        if isinstance(item, Item):
            values = dict(flattened(item.fields))
        else:
            values = {f.name: f.old if item.is_gone else f.new for f in item.fields}
        key = "" if is_content_key(item.key) else item.key
        return cls(item.origin, key, _less_byline(item), page_of(item.link), values)

    @property
    def marks(self) -> list[Hashable]:
        """What a copy must have one of."""
        marks = ("page", self.page), ("key", self.key), ("words", headlines.signature(self.title))
        return [mark for mark in marks if mark[1]]


def _less_byline(item: Item | ItemChange) -> str:
    """As in "… - BBC News", from bbc.co.uk."""
    if not (byline := _BYLINE.search(item.title)):
        return item.title
    site = page_of(item.link or item.origin).partition("/")[0].split(".")
    words = byline[1].casefold().removeprefix("the ").split()
    is_own = words and ("".join(words) in site or words[0] in site)
    return item.title[: byline.start()] if is_own else item.title


class _Index:
    """Finds the copies of a story among others, each of which is known by a number."""

    def __init__(self, rules: Rules, everyone: Iterable[_Story]) -> None:
        self._rules = rules
        self._found: dict[Hashable, list[tuple[_Story, int]]] = defaultdict(list)
        # What one source says of several items, such as its home page, names none of them.
        counts = Counter((story.origin, mark) for story in everyone for mark in story.marks)
        self._vague = {mark for (_, mark), count in counts.items() if count > 1}

    def add(self, story: _Story, value: int) -> None:
        for mark in story.marks:
            self._found[mark].append((story, value))

    def copies(self, story: _Story) -> Iterator[tuple[_Story, int, bool]]:
        """Each with whether a link or an id shows it, and not only words."""
        for mark in (mark for mark in story.marks if mark not in self._vague):
            for other, value in self._found.get(mark, [])[-_MOST_COMPARED:]:
                if other.origin == story.origin:
                    continue
                if mark == ("page", story.page) and "/" in story.page:
                    is_sure = True
                else:
                    is_sure = mark == ("key", story.key) and _is_one_id(story, other)
                if is_sure and not headlines.numbers_clash(story.title, other.title):
                    yield other, value, True
                elif self._read_alike(story, other):
                    yield other, value, False

    def _read_alike(self, one: _Story, other: _Story) -> bool:
        sites = {story.page.partition("/")[0] for story in (one, other)}
        if one.page != other.page and len(sites) == 1:
            return False  # Two pages of one site are two things.
        if not headlines.say_the_same(one.title, other.title):
            return False
        if not (articles := self._rules.reader.long_fields):
            return not any(_differences(one, other))
        # Each outlet words its own summary, but two status pages may share a headline.
        texts = [as_text(story.values.get(articles[0]) or "")[:300] for story in (one, other)]
        first, second = (set(_NAME.findall(text)) for text in texts)
        return not (
            headlines.numbers_clash(*texts) or (first and second and first.isdisjoint(second))
        )


def _is_one_id(one: _Story, other: _Story) -> bool:
    """Two sources may both count from 1, so an ordinary id needs all else to bear it out."""
    if _UNIQUE.fullmatch(one.key):
        return True
    if _CODE.fullmatch(one.key):
        return _are_related(one, other)
    is_named_alike = bool(one.title) and one.title.casefold() == other.title.casefold()
    return is_named_alike and one.page == other.page and not any(_differences(one, other))


def _are_related(one: _Story, other: _Story) -> bool:
    first, second = ({*map(str.casefold, headlines.words_of(s.title))} for s in (one, other))
    return 2 * len(first & second) >= min(len(first), len(second))


def _differences(copy: _Story, first: _Story) -> Iterator[tuple[str, Any]]:
    """The copy's fields that both have, and that are more than its name and address."""
    others = {folded(name): value for name, value in first.values.items()}
    for name, value in copy.values.items():
        text, other = plain(value), others.get(folded(name))
        is_name = text == copy.key or text.startswith(copy.title or "\0") or "://" in text[:8]
        if value is not None and other is not None and text != plain(other) and not is_name:
            yield name, value


def _own(rules: Rules, copy: _Story, first: _Story) -> tuple[FieldChange, ...]:
    """What a copy says otherwise, of the fields that its owner has shown an interest in."""
    if rules.reader.long_fields:
        return ()  # An article's fields are only its telling.
    asked = (*rules.tested, *rules.watch, *rules.in_message)
    own = {} if _are_related(copy, first) else {"title": copy.title}
    for name, value in _differences(copy, first):
        if is_among(name, asked) or not (rules.on == ("added",) or rules.hides_field(name)):
            own[name] = value
    if rules.when and copy.page != first.page:  # It is on offer there too.
        own |= {name: v for name, v in copy.values.items() if is_among(name, rules.tested)}
    return tuple(FieldChange(name, None, shortened(value)) for name, value in own.items())


def _merges(rules: Rules, origins: Iterable[str]) -> bool:
    """A key that has `origin` in it says that each URL's items are its own."""
    return len(set(origins)) > 1 and "origin" not in map(folded, rules.id)


def as_stories(rules: Rules, changes: Sequence[ItemChange]) -> Sequence[ItemChange]:
    """Each story's first change, with the others as its `also`."""
    if not _merges(rules, (change.origin for change in changes)):
        return changes
    stories = [*map(_Story.of, changes)]
    index, told = _Index(rules, stories), list[ItemChange]()
    for story, change in zip(stories, changes, strict=True):
        for first, place, _ in index.copies(story):
            lead = told[place]
            is_new_here = all(change.origin != each.origin for each in (lead, *lead.also))
            if is_new_here and _event(lead) == _event(change):
                own = _own(rules, story, _Story.of(lead) if lead.also else first)
                told[place] = replace(lead, also=(*lead.also, replace(change, differs=own)))
                index.add(story, place)
                break
        else:
            index.add(story, len(told))
            told.append(change)
    return told


def _event(change: ItemChange) -> object:
    """Two changes of a story are one only if the same happened to both."""
    is_move = change.kind == "changed" or change.is_edit
    moved = [f for f in change.fields if is_move and not f.hidden]
    return change.kind, change.is_gone, moved


def one_by_one(changes: Iterable[ItemChange]) -> list[ItemChange]:
    """Undoes `as_stories`."""
    return [
        replace(each, also=(), differs=()) if each.also or each.differs else each
        for change in changes
        for each in (change, *change.also)
    ]


def less_late_copies(
    rules: Rules,
    changes: list[ItemChange],
    rows: Sequence[ItemRow],
    saved: list[ItemRow],
    waiting: Iterable[ItemChange],
    now: float,
) -> tuple[list[ItemChange], list[ItemRow]]:
    """Hides each arrival that an earlier row has told of. Both rows then say where it was seen."""
    is_arrival = [c.kind == "added" and not (c.hidden or c.is_edit) for c in changes]
    arrivals = {c.number for c, is_one in zip(changes, is_arrival, strict=True) if is_one}
    written = {row.number: row for row in saved}
    after = {row.number: row for row in rows} | written
    if not (arrivals and _merges(rules, (row.item.origin for row in after.values()))):
        return changes, saved
    keys, newest = {after[number].item.key for number in arrivals}, max(after)
    stories = {
        number: _Story.of(row.item)
        for number, row in sorted(after.items())
        if number > newest - RECENT or row.item.key in keys
    }
    index, untold = _Index(rules, stories.values()), arrivals | {c.number for c in waiting}
    known = [n for n in stories if n not in arrivals and _stands(rules, after[n], now)]
    for number in known:
        index.add(stories[number], number)
    hidden = set()
    for number in sorted(arrivals, reverse=True):
        story = stories[number]
        for first, other, is_sure in index.copies(story):
            if not (is_sure or now - after[other].first_at <= _SAME_DAYS):
                continue
            for one, origin in ((number, first.origin), (other, story.origin)):
                also_in = tuple(dict.fromkeys((*after[one].also_in, origin)))
                after[one] = written[one] = replace(after[one], also_in=also_in)
            if other not in untold and _adds_nothing(rules, story, first):
                hidden.add(number)
        index.add(story, number)
    return [
        replace(change, hidden="story") if is_one and change.number in hidden else change
        for change, is_one in zip(changes, is_arrival, strict=True)
    ], [*written.values()]


def _stands(rules: Rules, row: ItemRow, now: float) -> bool:
    """Whether the owner has heard of it, and not yet of its end. A first look tells of nothing."""
    if row.left_at is None:
        is_so = row.matches
    else:
        is_so = row.left_at > now - rules.spec.monitor_forget and "removed" not in rules.on
    return is_so and row.was_told and rules.hides("added", row.item) is None


def _adds_nothing(rules: Rules, copy: _Story, first: _Story) -> bool:
    """That a second shop has it too, or has it again, is news, even at the same price."""
    if rules.reader.long_fields:
        return True
    is_elsewhere = copy.page != first.page or not copy.page
    return not ((rules.when and is_elsewhere) or _own(rules, copy, first))
