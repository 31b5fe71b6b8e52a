"""Each changedetection.io watch, with what it inherits from its tags and the global settings."""

import fnmatch
import re
from pathlib import Path

from msgspec import ValidationError
from msgspec.structs import replace

from cron.support.errors import Refusal
from cron.support.http.network import NO_PROXY
from cron.support.text import one_line
from gateway.importers.changedetection.browser import carry_steps
from gateway.importers.changedetection.datastore import (
    Place,
    Table,
    file_headers,
    opened,
    proxies,
    read_datastore,
)
from gateway.importers.changedetection.filters import carry_filters
from gateway.importers.changedetection.groups import (
    notification_urls,
    restock_settings,
    with_groups_choices,
)
from gateway.importers.changedetection.records import Entry, Globals, parse
from gateway.importers.changedetection.restock import carry_restock
from gateway.importers.changedetection.timing import carry_timing
from gateway.importers.watch import Destination, Found, Watch

_INHERITED = (
    *("include_filters", "subtractive_selectors", "ignore_text", "extract_text"),
    *("extract_lines_containing", "trigger_text", "text_should_not_be_present"),
)
_TEMPLATE = re.compile(r"\{[{%]")
# Its own additions to Apprise.
_OWN_SCHEMES = re.compile(r"(get|post|put|delete|patch|head|null)s?://", re.I)
_ITS_USER_AGENT = "Chrome/87.0.4280.66"


def read(path: Path) -> Found:
    with opened(path) as top:
        store, found = read_datastore(top), Found()
        try:
            shared, unused = parse(store.settings.requests | store.settings.application, Globals)
            tags = {uuid: parse(table, Entry) for uuid, table in store.tags.items()}
        except ValidationError as error:
            raise Refusal(f"{path} has a setting or a tag that cannot be read: {error}.") from None
        shared.proxies = proxies(top, store)
        _name_unused(found, "global settings", unused)
        for tag, unused in tags.values():
            _name_unused(found, f"settings of the tag '{one_line(tag.title, 60)}'", unused)
        for uuid, cause in store.unreadable.items():
            found.skip(uuid, cause)
        entries = {uuid: tag for uuid, (tag, _) in tags.items()}
        for uuid, table in sorted(store.watching.items(), key=_by_title):
            try:
                found.add(_watch(top, uuid, table, entries, shared, store.settings.headers))
            except ValidationError as error:
                found.skip(str(table.get("title") or uuid), f"A setting cannot be read: {error}.")
    return found


def _by_title(item: tuple[str, Table]) -> tuple[str, str]:
    return str(item[1].get("title") or "").casefold(), item[0]


def _name_unused(found: Found, whose: str, names: list[str]) -> None:
    if names:
        found.warnings.append(f"These {whose} were not carried over: {', '.join(names)}.")


def _watch(
    top: Place,
    uuid: str,
    table: Table,
    all_tags: dict[str, Entry],
    shared: Globals,
    shared_headers: dict[str, str],
) -> Watch:
    entry, unused = parse(table, Entry)
    entry = replace(entry, tags=[key for key in entry.tags if key in all_tags])
    tags = [all_tags[key] for key in entry.tags]
    tags += [t for key, t in all_tags.items() if key not in entry.tags and _applies(t, entry.url)]
    entry = with_groups_choices(_with_inherited(entry, tags, shared), tags)
    title = entry.title or str(table.get("page_title") or "")
    watch = Watch(uuid, title, is_paused=entry.paused or shared.all_paused)
    watch.headers = entry.headers | shared_headers
    watch.headers |= file_headers(top, uuid, [tag.title for tag in tags])
    _request(watch, entry, shared)
    carry_timing(watch, entry, shared)
    if entry.processor == "restock_diff" or entry.track_ldjson_price_data == "accepted":
        carry_restock(watch, entry, restock_settings(entry, tags))
    else:
        carry_filters(watch, entry)
    if entry.processor not in ("restock_diff", "text_json_diff"):
        watch.needs(f"The processor {entry.processor}", "The page's text is compared instead.")
    _model(watch, entry, tags)
    _notify(watch, entry, tags, shared)
    watch.group(tag.title for tag in tags)
    for name in unused:
        watch.drops(name)
    return watch


def _applies(tag: Entry, url: str) -> bool:
    pattern = tag.url_match_pattern.strip().lower()
    if re.search(r"[*?[]", pattern):
        return fnmatch.fnmatchcase(url.lower(), pattern)
    return bool(pattern) and pattern in url.lower()


def _with_inherited(entry: Entry, tags: list[Entry], shared: Globals) -> Entry:
    lists = {}
    for name in _INHERITED:
        texts = [text for each in (entry, *tags) for text in getattr(each, name)]
        texts += getattr(shared, f"global_{name}", [])
        lists[name] = list(dict.fromkeys(filter(None, map(str.strip, texts))))
    return replace(entry, **lists)


def _request(watch: Watch, entry: Entry, shared: Globals) -> None:
    url = entry.url.strip().removeprefix("source:")
    watch.fields["monitor_url"] = re.sub(r"\s", "%20", url)
    watch.send(entry.method or "GET", entry.body)
    if _TEMPLATE.search(" ".join([url, entry.body, *watch.headers.values()])):
        watch.needs("A Jinja template in the request", "It would be sent as it is written.")
    backend = shared.fetch_backend if entry.fetch_backend in ("system", "") else entry.fetch_backend
    if backend != "html_requests":
        watch.fields["monitor_render"] = True
    agent = shared.default_ua.get(backend)
    if agent and _ITS_USER_AGENT not in agent and "user-agent" not in map(str.lower, watch.headers):
        watch.headers["User-Agent"] = agent
    if backend != "html_requests":
        carry_steps(watch, entry.browser_steps)
        if entry.webdriver_js_execute_code.strip():
            watch.needs("webdriver_js_execute_code", "The page is read as it loads.")
    if (proxy := entry.proxy or shared.proxy) == "no-proxy":
        watch.fields["monitor_proxy"] = NO_PROXY
    elif proxy in shared.proxies:
        watch.fields["monitor_proxy"] = watch.variable("proxy", shared.proxies[proxy])
    elif proxy:
        watch.needs("proxy", "The datastore lacks its address. Give it with --monitor-proxy.")


def _model(watch: Watch, entry: Entry, tags: list[Entry]) -> None:
    choices = [tag.llm_backend_profile for tag in tags if tag.llm_backend_profile is not None]
    if (choices[0] if choices else entry.llm_backend_profile) is False:
        return
    sources = [entry, *(tag for tag in tags if tag.llm_backend_profile)]
    for ours, theirs in (("screen_if", "llm_intent"), ("prompt", "llm_change_summary")):
        if text := next(filter(None, (getattr(each, theirs).strip() for each in sources)), None):
            watch.fields[ours] = text
    if "screen_if" in watch.fields:  # The judge is the job's model, so the job needs one.
        watch.fields.setdefault("prompt", "Say briefly what changed.")


def _notify(watch: Watch, entry: Entry, tags: list[Entry], shared: Globals) -> None:
    if entry.notification_muted or shared.all_muted:
        watch.fields["deliver"] = "local"
        watch.notes.differs("Its notifications were muted, so it has no channel of its own.")
        return
    for url in notification_urls(entry, tags, shared):
        scheme = re.match(r"([A-Za-z0-9]+)://", url)
        if scheme and not (_OWN_SCHEMES.match(url) or _TEMPLATE.search(url)):
            watch.destinations.append(Destination(scheme[1], {"kind": "apprise"}, url))
        elif url and url[0] != "#":  # The rest of it may be a secret.
            shown = f"The notification URL {scheme[0] if scheme else ''}…"
            watch.needs(shown, "It is no plain Apprise URL. Add a channel, such as a webhook.")
