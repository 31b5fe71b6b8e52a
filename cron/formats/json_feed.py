"""A JSON Feed's items, under the names that feedparser gives to those of RSS and Atom."""

import json
from typing import Any

from cron.formats import FilterError
from cron.support.text import one_line

_PLAIN = {"type": "text/plain"}


def json_feed_entries(source: str) -> list[dict[str, Any]] | None:
    """None for other JSON. Raises FilterError."""
    try:
        feed = json.loads(source)
    except (ValueError, RecursionError) as error:
        raise FilterError(f"The feed is broken JSON: {one_line(str(error))}") from None
    if "jsonfeed.org/version/" not in _text(feed, "version"):
        return None
    if not isinstance(items := feed.get("items"), list):
        raise FilterError("The JSON Feed has no list of `items`. Tell its publisher.")
    return [_entry(item) for item in items if isinstance(item, dict)]


def _entry(item: dict[str, Any]) -> dict[str, Any]:
    plain = _text(item, "summary") or _text(item, "content_text")
    return {
        "id": _text(item, "id"),
        "link": _text(item, "url") or _text(item, "external_url"),
        "title": _text(item, "title"),
        "title_detail": _PLAIN,
        "summary": plain or _text(item, "content_html"),
        "summary_detail": _PLAIN if plain else {},
        "published": _text(item, "date_published"),
        "updated": _text(item, "date_modified"),
    }


def _text(record: dict[str, Any], key: str) -> str:
    """Readers are to accept a number as an id."""
    value = record.get(key)
    text = str(value) if isinstance(value, str | int | float) else ""
    return text.encode(errors="backslashreplace").decode()  # JSON may hold half a surrogate pair.
