"""Asking SearXNG or Brave, and giving their results in one form."""

from contextlib import suppress
from html import unescape
from typing import Literal, TypeVar
from urllib.parse import urlencode
from weakref import WeakValueDictionary

import anyio
import msgspec
from msgspec import Struct

from cron.ports import SourceRequest
from cron.records.look import Page
from cron.sources.limits import max_bytes
from cron.sources.web.fetch import StatusError, fetch
from cron.sources.web.page import place
from cron.sources.web.request import Message, address_of, filled
from cron.sources.web.unpack import loaded
from cron.support.cancel import Stopped
from cron.support.errors import SourceError
from cron.support.memory import bodies
from cron.support.text import one_line
from cron.support.urls import absolute_link, page_of

Reply = TypeVar("Reply")

_BRAVE = "https://api.search.brave.com"
# Brave's smallest plan takes one search a second.
_TRIES, _PAUSE = 4, 1.1
_turns: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()


class _Result(Struct):
    """Each service has its own names for the text and the date."""

    url: str | None = None
    title: str | None = None
    content: str | None = None
    description: str | None = None
    published: str | None = msgspec.field(default=None, name="publishedDate")
    page_age: str | None = None


class _Results(Struct):
    results: list[_Result]


class _Searxng(_Results):
    unresponsive_engines: list[tuple[str, str]] = []


class _Brave(Struct):
    type: Literal["search"]
    web: _Results | None = None
    news: _Results | None = None
    discussions: _Results | None = None


class _Fault(Struct):
    code: str = ""
    detail: str = ""


class _Failure(Struct):
    error: _Fault | str


async def search(request: SourceRequest, query: str, age: str | None) -> Page:
    """Raises SourceError or Stopped."""
    ask = _brave if request.search.kind == "brave" else _searxng
    with request.cancel.scope():
        # Jobs that are due together take turns, since a burst is what gets a service refused.
        async with _turns.setdefault(request.search.url, anyio.Lock()):
            return await ask(request, query, age)
    raise Stopped


async def _searxng(request: SourceRequest, query: str, age: str | None) -> Page:
    asked = {"q": query, "format": "json"} | ({"time_range": age} if age else {})
    try:
        reply = await _get(request, request.search.url, "/search", asked, {}, _Searxng)
    except StatusError as error:
        cure = {
            403: "Add json to search.formats in its settings.yml.",
            429: "Add this machine to pass_ip in its limiter.toml, or search less often.",
        }.get(error.code, _fault(error).detail or "Check url under [search].")
        problem = f"SearXNG answered HTTP {error.status}. {cure}"
        raise SourceError(problem, may_pass=error.may_pass) from None
    page = _page(reply.results)
    if not reply.unresponsive_engines:
        return page
    failed = ", ".join(f"{name} ({why})" for name, why in reply.unresponsive_engines)
    problem = f"SearXNG's engines failed: {one_line(failed, 300)}."
    if not page.body:
        raise SourceError(f"{problem} No other found anything.", may_pass=True)
    # What the others found is still news, and some engine or other is often down.
    problem += " If one goes on failing, disable it in SearXNG's settings.yml."
    return Page(b"", parts=(page, Page(b"", origin="the search", error=problem)))


async def _brave(request: SourceRequest, query: str, age: str | None, tries: int = _TRIES) -> Page:
    settings = request.search
    key = filled(f"${{{settings.api_key_env}}}", "[search]", request.secrets, str.strip)
    asked = {"q": query, "count": "20", "result_filter": "web,news,discussions"}
    asked |= {"text_decorations": "false", "spellcheck": "false"}
    asked |= {"freshness": f"p{age[0]}"} if age else {}
    given = settings.url or _BRAVE, "/res/v1/web/search", asked, {"X-Subscription-Token": key}
    try:
        reply = await _get(request, *given, _Brave)
    except StatusError as error:
        fault = _fault(error)
        if fault.code == "RATE_LIMITED" and tries > 1:
            await request.clock.sleep(_PAUSE)
            return await _brave(request, query, age, tries - 1)
        if fault.code == "QUOTA_LIMITED" or error.code == 402:
            problem = "Brave's quota is spent. Search less often, or raise the plan's limit."
            raise SourceError(problem) from None
        cure = f" Check {settings.api_key_env} in .env." * ("TOKEN" in fault.code)
        problem = f"Brave answered HTTP {error.status}. {fault.detail}{cure}"
        raise SourceError(problem.strip(), may_pass=error.may_pass) from None
    groups = filter(None, (reply.news, reply.web, reply.discussions))
    return _page([result for group in groups for result in group.results])


async def _get(
    request: SourceRequest,
    base: str,
    path: str,
    asked: dict[str, str],
    headers: dict[str, str],
    kind: type[Reply],
) -> Reply:
    """Raises SourceError, which for a refusal is a StatusError."""
    root = address_of(base, request.secrets).rstrip("/").removesuffix(path)
    url = f"{root}{path}?{urlencode(asked | request.search.params)}"
    message = Message("GET", {"Accept": "application/json"} | headers, None, stays_on_site=True)
    try:
        async with place(request, url) as jar:
            download = await fetch(url, message, jar, max_bytes(request.spec), bodies.spool())
    except StatusError:
        raise
    except SourceError as error:
        problem = f"The search service under [search] failed. {error}"
        raise SourceError(problem, may_pass=error.may_pass) from None
    assert download, "nothing was said to be known"
    try:
        return msgspec.json.decode((await loaded(download, request.spec)).body, type=kind)
    except (ValueError, RecursionError) as error:
        raise SourceError(
            f"The search service's reply is not its results ({one_line(str(error), 100)}). "
            "Check kind and url under [search]."
        ) from None


def _fault(error: StatusError) -> _Fault:
    with suppress(ValueError, RecursionError):
        fault = msgspec.json.decode(error.body, type=_Failure).error
        fault = _Fault("", fault) if isinstance(fault, str) else fault
        return _Fault(fault.code, one_line(fault.detail))
    return _Fault()


def _page(results: list[_Result]) -> Page:
    """Engines spell one page's address in several ways, which all have one `id`."""
    lines: dict[str, bytes] = {}
    for each in results:
        if link := absolute_link(each.url, None):
            record = {
                "title": one_line(unescape(each.title or ""), 300),
                "link": link,
                "snippet": one_line(unescape(each.content or each.description or ""), 1000),
                "published": each.published or each.page_age,
                "id": (name := page_of(link.partition("#")[0])),
            }
            lines.setdefault(name, msgspec.json.encode(record))
    return Page(b"\n".join(lines.values()), "application/x-ndjson")
