"""Choosing a list's key and title, and giving each item its key, title and link."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Any

import msgspec

from cron.monitor.fields import MISSING, as_text, field_of, flattened, folded, is_empty
from cron.monitor.rules import Rules
from cron.records.item import Item
from cron.support.text import one_line
from cron.support.urls import item_link

Keys = dict[str, tuple[str, ...]]

# In order of preference, as `folded` spells them.
KEY_NAMES = (
    *("id", "guid", "uuid", "uid", "uniqueid", "objectid", "key", "sku", "isbn", "doi", "cveid"),
    *("sha", "slug", "permalink", "url", "htmlurl", "link", "href", "uri", "loc", "path"),
)
_TITLE_NAMES = ("title", "name", "headline", "subject", "label", "fullname", "displayname")
_LINK_NAMES = ("htmlurl", "weburl", "permalink", "link", "url", "href", "shortlink", "loc")
_ENDS_IN_ID = re.compile(r"(?:[_ -][iI][dD]|[a-z](?:Id|ID))$")
# GeoJSON, ArcGIS and JSON:API keep a record's own fields one level down.
_WRAPPERS = ("properties.", "attributes.")
_NO_TITLE = re.compile(r"Feature|[\d:.+-]+T[\d:.+-]+Z?|https?://\S+")
_CODE = re.compile(r"[A-Z]+[-_]?\d[\dA-Z_-]*")
_NAME = re.compile(r"[^\W\d]{2}")
# An amount, a time or a date: a number, with at most a few short words around it.
_MEASURE = re.compile(r"(?:\W*[^\W\d]{1,3}\b)?\W*\d[\d\W]*(?:[^\W\d]{1,9}[\d\W]*){0,3}")
_LONGEST_KEY, _LONGEST_NAME, LONGEST_TITLE = 500, 100, 200
_SAMPLE, _TITLES_COMPARED = 200, 30


def choose_keys(items: Sequence[Item], rules: Rules, chosen: Mapping[str, tuple[str, ...]]) -> Keys:
    """The key's fields for each list. An earlier choice stays for as long as its fields do."""
    keys = dict(chosen)
    for name, each in _lists(items).items():
        if rules.id and any(_has(each, field) for field in rules.id):
            keys[name] = rules.id
        elif name not in keys or (keys[name] and not any(_has(each, f) for f in keys[name])):
            keys[name] = ("key",) if all(item.key for item in each) else default_key(each)
    return keys


def _lists(items: Sequence[Item]) -> dict[str, list[Item]]:
    lists = defaultdict(list)
    for item in items:
        lists[item.list].append(item)
    return lists


def _has(items: Sequence[Item], name: str) -> bool:
    return any(field_of(item, name) is not MISSING for item in items)


def key_fields(keys: Keys) -> list[str]:
    """Those of every list, each once."""
    return list(dict.fromkeys(name for names in keys.values() for name in names))


def default_key(items: Sequence[Item]) -> tuple[str, ...]:
    """A field that tells the items apart and is no measure, or none, for the whole content."""
    return next(((name,) for name in _may_be_key(items) if _tells_apart(items, name)), ())


def is_guess(names: Sequence[str], rules: Rules) -> bool:
    """Whether the key was chosen for its values alone, which may have differed by chance."""
    return bool(names) and not (rules.id or any(map(_is_id, names)))


def _is_id(name: str) -> bool:
    return folded(name) in KEY_NAMES or bool(_ENDS_IN_ID.search(name))


def other_ids(item: Item, key_names: Sequence[str]) -> tuple[str, ...]:
    """Those that it has beside its key."""
    fields = ((n, v) for n, v in flattened(item.fields) if n not in key_names)
    return tuple(str(v) for n, v in fields if type(v) in (int, str) and _is_id(n))


def is_named(item: Item) -> bool:
    """Whether the source calls its title a name. Other words may be a state that items share."""
    names = (name for name, text in _texts(item).items() if name.endswith(_TITLE_NAMES))
    return any(one_line(_texts(item)[name], LONGEST_TITLE) == item.title for name in names)


def _may_be_key(items: Sequence[Item]) -> Iterator[str]:
    own = {folded(name): name for name in items[0].fields} if items else {}
    yield from (own[usual] for usual in KEY_NAMES if usual in own)
    if len(own) < 2:
        return
    if len(items) > 1:
        yield from filter(_ENDS_IN_ID.search, own.values())
        yield from (name for name in own.values() if _CODE.fullmatch(str(items[0].fields[name])))
    titles = [own[usual] for usual in _TITLE_NAMES if usual in own]
    # In a list of one or two, any field may differ by chance.
    others = list(own.values())[: None if len(items) > 2 else len(items) - 1]
    for name in (*titles, *others):
        if all(is_name(item.fields.get(name)) for item in items[:_SAMPLE]):
            yield name


def is_name(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= _LONGEST_NAME and _is_worded(value)


@lru_cache(maxsize=1024)
def _is_worded(text: str) -> bool:
    return bool(_NAME.search(text)) and not _MEASURE.fullmatch(text)


def _tells_apart(items: Sequence[Item], name: str) -> bool:
    """Pages overlap, so one item may be there twice. That is no clash."""
    first: dict[tuple[str, Any], Item] = {}
    for item in items:
        if type(value := item.fields.get(name)) not in (str, int, float) or value == "":
            return False
        if first.setdefault((item.origin, value), item).fields != item.fields:
            return False
    return True


def choose_titles(items: Sequence[Item], keys: Keys) -> dict[str, str]:
    """For each list that names no title, the worded field that best tells its items apart."""
    titles = {}
    for name, each in _lists(items[:_TITLES_COMPARED]).items():
        if each[0].title or not _texts(each[0]).keys().isdisjoint(_TITLE_NAMES):
            continue
        seen: dict[str, set[str]] = defaultdict(set)
        for item in each:
            for field, text in _worded(_texts(item), keys.get(name, ())):
                seen[field].update([text] if is_name(text) else [])
        most = max(map(len, seen.values()), default=0)
        titles[name] = next((f for f, texts in seen.items() if 4 * len(texts) >= 3 * most), "")
    return titles


def key_of(item: Item, names: Sequence[str], rules: Rules) -> str:
    if rules.spec.monitor_field and isinstance(item.fields.get("text"), str):
        item = _without_hidden_parts(item, rules)
    if item.key and names == ("key",) and not rules.id:
        key = item.key
    else:
        found = [field_of(item, name) for name in names]
        texts = ["" if is_empty(value) else as_text(value).strip() for value in found]
        key = ", ".join(texts) if any(texts) else ""
    if not key:
        content = {name: v for name, v in flattened(item.fields) if not rules.hides_field(name)}
        return _content_key(content or item.fields)
    return key if len(key) <= _LONGEST_KEY else f"{key[:100]}…{_content_key(key)}"


def _without_hidden_parts(card: Item, rules: Rules) -> Item:
    """A card's whole text repeats its parts, and one that is not watched must not make it new."""
    text = card.fields["text"]
    for name, part in card.fields.items():
        if name != "text" and part and isinstance(part, str) and rules.hides_field(name):
            before, _, after = text.rpartition(part)
            text = before + after
    return msgspec.structs.replace(card, fields=card.fields | {"text": text})


def _content_key(content: Any) -> str:
    return "#" + hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()[:12]


def keyed(
    item: Item, keys: Keys, rules: Rules, base: str | None = None, title_field: str = ""
) -> Item:
    """The item with its key, title and link. `base` is the address that it came from."""
    names, texts = keys.get(item.list, ()), _texts(item)
    links = (item_link(texts[n], base) for n in _LINK_NAMES if "/" in texts.get(n, ""))
    title = one_line(item.title or texts.get(title_field) or _title(texts, names), LONGEST_TITLE)
    link = next(filter(None, links), item.link)
    return Item(
        item.fields, item.list, key_of(item, names, rules), title, link, item.origin, item.window
    )


def _texts(item: Item) -> dict[str, str]:
    texts = {folded(n): v for n, v in flattened(item.fields) if isinstance(v, str) and v.strip()}
    for name in [name for name in texts if name.startswith(_WRAPPERS)]:
        texts.setdefault(name.partition(".")[2], texts[name])
    return texts


def _worded(texts: dict[str, str], key_names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The fields that have words in them. A key is one only if it reads as a name."""
    keys = {*map(folded, key_names)}
    for name, text in texts.items():
        is_code = name in KEY_NAMES or (name in keys and not is_name(text))
        if not is_code and name not in _LINK_NAMES and any(map(str.isalpha, text)):
            yield name, text


def _title(texts: dict[str, str], key_names: Sequence[str]) -> str:
    for usual in _TITLE_NAMES:
        if usual in texts:
            return texts[usual]
    worded = (text for _, text in _worded(texts, key_names))
    return next(filterfalse(_NO_TITLE.fullmatch, worded), texts.get("text", ""))
