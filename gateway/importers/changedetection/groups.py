"""What a watch's groups, or tags, decide for it. Each setting has a mode in each group."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from gateway.importers.changedetection.records import Entry, Globals
from gateway.importers.changedetection.timing import seconds_between

_FOLLOWS_NOTHING = {"in_stock_processing": "off", "follow_price_changes": False}


def with_groups_choices(entry: Entry, tags: Sequence[Entry]) -> Entry:
    """Its browser, proxy and times: a `replace` group's, its own, or a `fallback` group's."""

    def chosen(setting: str, is_set: Callable[[Entry], Any], has_own: object) -> Entry:
        modes = ("replace",) if has_own else ("replace", "fallback")
        groups = (t for m in modes for t in tags if getattr(t, f"{setting}_group_mode") == m)
        return next(filter(is_set, groups), entry)

    def has_browser(each: Entry) -> bool:
        return each.fetch_backend not in ("", "system")

    def has_times(each: Entry) -> object:
        return seconds_between(each) or each.time_schedule_limit.get("enabled")

    timed = chosen("time_between_check", has_times, not entry.time_between_check_use_default)
    return replace(
        entry,
        fetch_backend=chosen("fetch_backend", has_browser, has_browser(entry)).fetch_backend,
        proxy=chosen("proxy", lambda each: each.proxy, entry.proxy).proxy,
        time_between_check=timed.time_between_check,
        time_schedule_limit=timed.time_schedule_limit,
        time_between_check_use_default=timed is entry and entry.time_between_check_use_default,
    )


def notification_urls(entry: Entry, tags: Sequence[Entry], shared: Globals) -> list[str]:
    """A group that sends by itself, in the modes `add` and `replace`, stands in for the system."""

    def of(*modes: str) -> list[list[str]]:
        heard = (t for t in tags if t.notification_group_mode in modes and not t.notification_muted)
        return [tag.notification_urls for tag in heard if tag.notification_urls]

    added = [url for urls in of("add", "replace") for url in urls]
    choices = [entry.notification_urls, *of("fallback"), [] if added else shared.notification_urls]
    first = [] if of("replace") else next(filter(None, choices), [])
    return list(dict.fromkeys(url.strip() for url in (*first, *added)))


def restock_settings(entry: Entry, tags: Sequence[Entry]) -> dict[str, Any]:
    """Only a group that the watch was put in overrides it, and not one that matches its URL."""
    if group := next((tag for tag in tags[: len(entry.tags)] if tag.overrides_watch), None):
        own = group.processor_config_restock_diff
        return (group.restock_settings if own is None else own) or _FOLLOWS_NOTHING
    return entry.restock_settings or {}
