"""Knowing an item by its content, where its key does not say which it is."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from cron.monitor.fields import as_text, flattened, is_empty
from cron.monitor.keys import is_name
from cron.monitor.rules import Rules
from cron.records.item import FieldChange, Item, is_content_key
from cron.support.urls import page_of

_WORD = re.compile(r"\w+")
_DIGITS = re.compile(r"\d+")
_NUMBERED = re.compile(r"\b(?:[a-f]{4,}|[^\W\d]*\d\w*)\b")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d|\d\d?[./ ]\w+[./ ]\d{4}\b")
_CODE = re.compile(r"\S*\d{3}\S*")
_MOMENT = re.compile(r"\d{4}.*\d:(?!00[:.]00)\d\d:\d\d")
_TYPO = 0.85
_LONG_TEXT = 15  # words
# Near titles are looked for pair by pair, which suits a few edits and not a new list.
_MOST_PAIRS = 2500


def plain(value: Any) -> str:
    """A value less its type and spacing: 1, "1" and true are one."""
    return str(int(value)) if isinstance(value, bool) else " ".join(as_text(value).split())


def content(item: Item, rules: Rules, less: Collection[str] = ()) -> frozenset[str]:
    """Its watched values, whatever their fields are called. Empty ones do not count."""
    fields = ((name, v) for name, v in flattened(item.fields) if name not in less)
    return frozenset(plain(v) for n, v in fields if not (is_empty(v) or rules.hides_field(n)))


def is_dated(text: str) -> bool:
    return bool(_DATE.search(text))


def is_unmistakable(item: Item) -> bool:
    """Whether its fields alone say which it is, as a link or a date among them does."""
    return bool(item.link) or any(type(v) is str and is_dated(v) for v in item.fields.values())


def are_alike(one: str, other: str) -> bool:
    """Whether two titles differ by no more than counters and a light edit."""
    return _ratio(_DIGITS.sub("", one), _DIGITS.sub("", other)) > 0.6


def _ratio(one: str, other: str) -> float:
    import rapidfuzz

    return rapidfuzz.distance.Indel.normalized_similarity(one, other)


def is_replaced(
    old: Item, new: Item, keys: Collection[str], shared: Collection[str], *, is_title_own: bool
) -> bool:
    """Whether one key has stood for two things, and not for one that was reworded.

    `keys` are the key's fields. The `shared` texts, which several items have, say nothing of one.
    """
    before, after = (_texts(item).difference(shared) for item in (old, new))
    # Which field gives the title may differ from one look to the next.
    if not is_title_own or old.title in (new.title, *after):
        olds, news = ({*filter(is_name, texts)} for texts in (before, after))
        return before.isdisjoint(after) and min(len(olds), len(news)) > 1
    # A headline may be rewritten whole, but the moment of its story or its long text then stays.
    if any(_MOMENT.search(text) or len(text.split()) > _LONG_TEXT for text in before & after):
        return False
    has_links = bool(old.link and new.link)
    is_moved = has_links and page_of(old.link) != page_of(new.link)
    one, other = (_DIGITS.sub("", item.title).casefold() for item in (old, new))
    if one == other:
        return is_moved  # The next of a series, or else a counter.
    if _ratio(one, other) >= _TYPO:
        return False
    # Anything may be retitled, so it takes a second sign. A link of its own settles it.
    # But a feed with no ids may publish one notice after another under one link.
    is_redated = any(map(is_dated, after - before - {new.title, new.link}))
    if has_links and new.key == new.link and "key" in keys and is_redated:
        return True
    if is_moved or (has_links and old.link not in shared):
        return is_moved
    fewer, more = sorted((set(_WORD.findall(title)) for title in (one, other)), key=len)
    return not fewer <= more and _is_rest_replaced(old, new, keys, shared)


def is_reissued(old: Item, new: Item) -> bool:
    """With only its title to go by, a new date and a new text make a new notice."""
    added = _texts(new) - _texts(old)
    return not new.link and new.key == new.title and len(added) > 1 and any(map(is_dated, added))


def _is_rest_replaced(old: Item, new: Item, keys: Collection[str], shared: Collection[str]) -> bool:
    """Whether half of its other values are new, or it has none. Any edit may move a date."""
    before, after = (_rest(item, keys) for item in (old, new))
    pairs = [(before[name], after[name]) for name in before.keys() & after.keys()]
    own = [(was, now) for was, now in pairs if was not in shared and now not in shared]
    kept = sum(was == now for was, now in own)
    changed = sum(was != now and not is_dated(now) for was, now in own)
    return not pairs or changed >= max(kept, 1)


def _rest(item: Item, keys: Collection[str]) -> dict[str, str]:
    fields = ((n, v) for n, v in flattened(item.fields) if not (n in keys or is_empty(v)))
    texts = ((n, plain(v).replace(item.title, "")) for n, v in fields if type(v) is not bool)
    return {name: text for name, text in texts if text}


def _texts(item: Item) -> set[str]:
    return {v for _, v in flattened(item.fields) if type(v) is str and v != item.key} | {item.title}


def share_own_word(olds: Sequence[str], news: Sequence[str]) -> Iterator[bool]:
    """For each pair of keys, whether the new one has a word that only this old one had."""
    counts = Counter(word for key in olds for word in set(_WORD.findall(key)))
    for old, new in zip(olds, news, strict=True):
        shared = set(_WORD.findall(old)) & set(_WORD.findall(new))
        yield any(counts[word] == 1 for word in shared)


def is_renumbered(old: str, new: str) -> bool:
    return _NUMBERED.sub("", old) == _NUMBERED.sub("", new)


def is_another_thing(moved: Collection[FieldChange], restless: Collection[str]) -> bool:
    """Whether what has come back under a key differs by more than counters that move anyway."""

    def is_counter(field: FieldChange) -> bool:
        texts = [_DIGITS.sub("", side) for side in (field.old, field.new) if type(side) is str]
        return field.name in restless and len(set(texts)) < 2

    return any(not (field.hidden or is_counter(field)) for field in moved)


def by_shared_words(olds: Sequence[Item], news: Sequence[Item]) -> Iterator[tuple[int, int]]:
    """Pairs that have most in common of the words that no other item has. Fields may be renamed."""
    old_words, new_words = (_own_words(items) for items in (olds, news))
    owners = {word: place for place, words in enumerate(old_words) for word in words}
    scored = []
    for new, words in enumerate(new_words):
        for old, shared in Counter(owners[w] for w in words if w in owners).most_common(1):
            share = shared / min(len(words), len(old_words[old]))
            if share > 0.5 or (news[new].title and news[new].title == olds[old].title):
                scored.append((share, old, new))
    return _best_first(scored)


def _own_words(items: Sequence[Item]) -> list[set[str]]:
    texts = (f"{as_text(list(item.fields.values()))} {item.link}".casefold() for item in items)
    words = [set(_WORD.findall(text)) for text in texts]
    counts = Counter(word for each in words for word in each)
    return [{word for word in each if counts[word] == 1} for each in words]


def likely_edits(olds: Sequence[Item], news: Sequence[Item]) -> Iterator[tuple[int, int]]:
    """Pairs that read alike, among items whose keys are their own words, and so change too."""
    if len(olds) * len(news) > _MOST_PAIRS:
        places: dict[str, list[int]] = defaultdict(list)
        for place, old in enumerate(olds):
            places[old.title].append(place)
        near = [(o, n) for n, new in enumerate(news) for o in places.get(new.title, ())[:5]]
    else:
        near = [(o, n) for o in range(len(olds)) for n in range(len(news))]
    before = {o: _words(olds[o]) for o in {o for o, _ in near}}
    after = {n: _words(news[n]) for n in {n for _, n in near}}
    shares = (
        (2 * len(before[o] & after[n]) / (len(before[o]) + len(after[n]) or 1), o, n)
        for o, n in near
    )
    scored = ((_closeness(olds[o], news[n], share), o, n) for share, o, n in shares if share > 0.35)
    return _best_first([each for each in scored if each[0] > 0.6])


def _words(item: Item) -> set[str]:
    return set(_WORD.findall(as_text(list(item.fields.values()))[:500]))


def _closeness(old: Item, new: Item, words: float) -> float:
    """`words` is the share of their words that both have."""
    is_worded = is_content_key(new.key) or bool(new.title and new.title[:20] in new.key)
    if not is_worded or old.identity[:2] != new.identity[:2]:
        return 0
    if old.title != new.title and _CODE.fullmatch(new.title):
        return 0
    # Titles that differ in a number alone are two of a series.
    if old.title != new.title and _DIGITS.sub("", old.title) == _DIGITS.sub("", new.title):
        return words if len(new.fields) == 1 and len(new.title.split()) > 3 else 0
    titles = _ratio(old.title, new.title)
    return (words + titles) / 2 if titles > 0.55 or (old.link and old.link == new.link) else 0


def _best_first(scored: list[tuple[float, int, int]]) -> Iterator[tuple[int, int]]:
    olds, news = set(), set()
    for _, old, new in sorted(scored, key=lambda each: -each[0]):
        if old not in olds and new not in news:
            olds.add(old)
            news.add(new)
            yield old, new
