"""Choosing a list's key, and giving each item its key, title and link."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from itertools import filterfalse
from typing import Any

import msgspec

from cron.gates.items.fields import MISSING, as_text, field_of, flattened, folded
from cron.gates.items.rules import Rules
from cron.records.item import Item
from cron.support.text import one_line
from cron.support.urls import absolute_link

Keys = dict[str, tuple[str, ...]]

# In order of preference, as `folded` spells them.
KEY_NAMES = (
    *("id", "guid", "uuid", "uid", "uniqueid", "objectid", "key", "sku", "isbn", "doi", "cveid"),
    *("sha", "slug", "permalink", "url", "htmlurl", "link", "href", "uri", "loc", "path"),
)
_TITLE_NAMES = ("title", "name", "headline", "subject", "label", "fullname", "displayname")
_LINK_NAMES = ("htmlurl", "weburl", "permalink", "link", "url", "href", "shortlink", "loc")
# GeoJSON, ArcGIS and JSON:API keep a record's own fields one level down.
_WRAPPERS = ("properties.", "attributes.")
_NO_TITLE = re.compile(r"Feature|[\d:.+-]+T[\d:.+-]+Z?")
_LONGEST_KEY = 500
LONGEST_TITLE = 200


def choose_keys(items: Sequence[Item], rules: Rules, chosen: Mapping[str, tuple[str, ...]]) -> Keys:
    """The key's fields for each list. A choice that was made earlier stays."""
    lists: dict[str, list[Item]] = {}
    for item in items:
        if item.list not in chosen:
            lists.setdefault(item.list, []).append(item)
    return {**chosen, **{name: _key_for(each, rules) for name, each in lists.items()}}


def key_fields(keys: Keys) -> list[str]:
    """Those of every list, each once."""
    return list(dict.fromkeys(name for names in keys.values() for name in names))


def _key_for(items: Sequence[Item], rules: Rules) -> tuple[str, ...]:
    if any(field_of(item, name) is not MISSING for name in rules.id for item in items):
        return rules.id
    return ("key",) if all(item.key for item in items) else default_key(items)


def default_key(items: Sequence[Item]) -> tuple[str, ...]:
    """A field with a usual name that tells the items apart, or none, for the whole content."""
    own = {folded(name): name for name in items[0].fields} if items else {}
    for name in (own[usual] for usual in KEY_NAMES if usual in own):
        values = [item.fields.get(name) for item in items]
        if all(type(value) in (str, int, float) and value != "" for value in values):
            # Pages overlap, so one item may be there twice. That is no clash.
            first: dict[tuple[str, Any], Item] = {}
            pairs = zip(values, items, strict=True)
            if all(first.setdefault((i.origin, v), i).fields == i.fields for v, i in pairs):
                return (name,)
    return ()


def key_of(item: Item, names: Sequence[str], rules: Rules) -> str:
    if item.key and names == ("key",) and not rules.id:
        key = item.key
    else:
        values = [field_of(item, name) for name in names]
        texts = [
            "" if value is None or value is MISSING else as_text(value).strip() for value in values
        ]
        key = ", ".join(texts) if any(texts) else ""
    if not key:
        content = {name: v for name, v in flattened(item.fields) if not rules.hides_field(name)}
        return _content_key(content or item.fields)
    return key if len(key) <= _LONGEST_KEY else f"{key[:100]}…{_content_key(key)}"


def _content_key(content: Any) -> str:
    return "#" + hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()[:12]


def keyed(item: Item, keys: Keys, rules: Rules, base: str | None = None) -> Item:
    """The item with its key, title and link. `base` is the address that it came from."""
    names = keys.get(item.list, ())
    texts = {folded(n): v for n, v in flattened(item.fields) if isinstance(v, str) and v.strip()}
    for name in [name for name in texts if name.startswith(_WRAPPERS)]:
        texts.setdefault(name.partition(".")[2], texts[name])
    links = (absolute_link(texts[n], base) for n in _LINK_NAMES if "/" in texts.get(n, ""))
    title = one_line(item.title or _title(texts, names), LONGEST_TITLE)
    link = next(filter(None, links), item.link)
    return Item(item.fields, item.list, key_of(item, names, rules), title, link, item.origin)


def _title(texts: dict[str, str], key_names: Sequence[str]) -> str:
    """A field with a usual name, or else the first that has words in it."""
    for usual in _TITLE_NAMES:
        if usual in texts:
            return texts[usual]
    passed_over = {*KEY_NAMES, *_LINK_NAMES, *map(folded, key_names)}
    worded = (v for n, v in texts.items() if n not in passed_over and any(map(str.isalpha, v)))
    return next(filterfalse(_NO_TITLE.fullmatch, worded), texts.get("text", ""))
