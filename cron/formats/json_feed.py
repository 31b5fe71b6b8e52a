"""The entries of a JSON Feed."""

import json
from typing import Any

from cron.formats import FilterError
from cron.formats.feed_entry import Entries, Entry, check_count, readable
from cron.support.text import one_line


def json_feed_entries(source: str) -> Entries | None:
    """None for other JSON. Raises FilterError."""
    try:
        feed = json.loads(source)
    except (ValueError, RecursionError) as error:
        raise FilterError(f"The feed is broken JSON: {one_line(str(error))}") from None
    if "jsonfeed.org/version/" not in _text(feed.get("version")):
        return None
    if not isinstance(items := feed.get("items"), list):
        raise FilterError("The JSON Feed has no list of `items`. Tell its publisher.")
    check_count(len(items))
    return [_entry(item) for item in items if isinstance(item, dict)], _text(feed.get("language"))


def _entry(item: dict[str, Any]) -> Entry:
    def words(key: str) -> str:
        return readable(_text(item.get(key)), is_html=key == "content_html")

    authors = _each(item.get("authors") or item.get("author"))
    return Entry(
        guid=_text(item.get("id")),
        link=words("url") or words("external_url"),
        title=words("title"),
        summary=words("summary") or words("content_text"),
        content=words("content_html") or words("content_text"),
        published=words("date_published") or words("date_modified"),
        author=_joined([each.get("name") for each in authors if isinstance(each, dict)]),
        categories=_joined(_each(item.get("tags"))),
    )


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _joined(values: list[Any]) -> str:
    return ", ".join(filter(None, map(_text, values)))


def _text(value: Any) -> str:
    """Readers are to accept a number as an id."""
    text = str(value) if isinstance(value, str | int | float) else ""
    return text.encode(errors="backslashreplace").decode()  # JSON may hold half a surrogate pair.
