"""--monitor-url: a page, fetched or rendered, with politeness to its host."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any, cast
from urllib.parse import urlsplit

from msgspec import Meta

from cron.definition.declare import (
    OPEN,
    Declared,
    LongText,
    Problem,
    Text,
    Texts,
    fault,
    named,
    option,
)
from cron.formats import Format
from cron.formats.kinds import format_of
from cron.sources import Source
from cron.support.credentials import MASK, without_credentials
from cron.support.http.network import NO_PROXY
from cron.support.notice import Notice
from cron.support.text import VARIABLE
from cron.support.urls import has_variable_host, is_web_url

if TYPE_CHECKING:
    from cron.definition.spec import JobSpec
    from cron.ports import SourceRequest
    from cron.records.look import Page
    from cron.setup import Setup

MAX_URLS = 200
# Those with which servers answer a question. A watcher has no business deleting.
_METHODS = ("GET", "POST", "PUT", "QUERY", "SEARCH", "PROPFIND", "REPORT")
_NOT_PUBLIC = (
    "monitor_render",
    "monitor_method",
    "monitor_body",
    "monitor_header",
    "monitor_cookies",
    "monitor_proxy",
)


class Url(Source):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_url: Annotated[
            Text | Annotated[tuple[Text, ...], Meta(max_length=MAX_URLS)] | None,
            option("monitor", "wake when this page changes", "URL", repeats=True, chat=OPEN),
        ] = None
        monitor_header: Annotated[
            Texts,
            option(
                "monitor", "a request header; ${VAR} is filled in", "'NAME: VALUE'", chat="headers"
            ),
        ] = ()
        # Another method can change things on a server, and a body can carry any ${VAR}.
        monitor_method: Annotated[
            Text | None,
            option(
                "monitor", "the request's method; POST if it has a body", "METHOD", chat="headers"
            ),
        ] = None
        monitor_body: Annotated[
            LongText | None,
            option(
                "monitor",
                "send this JSON, GraphQL query or form; ${VAR} is filled in",
                "TEXT",
                chat="headers",
            ),
        ] = None
        monitor_cookies: Annotated[
            Text | None,
            option(
                "monitor", "send the cookies of this cookies.txt", "FILE", path=True, chat="cookies"
            ),
        ] = None
        monitor_public: Annotated[
            bool, option("monitor", "refuse private addresses that [web] does not allow")
        ] = False
        monitor_render: Annotated[
            bool,
            option("monitor", "load the page in Chromium, so that its JavaScript runs", chat=OPEN),
        ] = False
        monitor_wait: Annotated[
            Text | None,
            option("monitor", "in Chromium, wait for this element", "SELECTOR", chat=OPEN),
        ] = None
        # A step can type any ${VAR} and press any button, and a proxy is sent its ${VAR}.
        monitor_step: Annotated[
            Texts,
            option(
                "monitor",
                "in Chromium, first fill, click, select, press, wait, scroll or goto",
                "'fill #user ${NAME}'",
                chat="headers",
            ),
        ] = ()
        monitor_proxy: Annotated[
            Text | None,
            option("monitor", "fetch through this proxy, or 'direct'", "URL", chat="headers"),
        ] = None
        monitor_next: Annotated[
            Text | None,
            option(
                "items",
                "the next page's link: a JMESPath, a selector, or 'header'",
                "EXPR",
                chat=OPEN,
            ),
        ] = None
        monitor_pages: Annotated[
            Annotated[int, Meta(ge=1, le=100)] | None,
            option("items", "the most pages to follow; the default is 10", "N", chat=OPEN),
        ] = None

        @property
        def monitor_urls(self) -> tuple[str, ...]:
            return (
                (self.monitor_url,) if isinstance(self.monitor_url, str) else self.monitor_url or ()
            )

        @property
        def first_url(self) -> str:
            return next(iter(self.monitor_urls), "")

        @property
        def shown_url(self) -> str | None:
            """The first URL, less a password or a token in it."""
            return without_credentials(self.first_url) if self.monitor_url else None

        @property
        def follows_pages(self) -> bool:
            return bool(self.monitor_next or self.monitor_pages)

    options: Options
    OPTION, IS_REMOTE, SCHEMES = "monitor_url", True, ("http", "https", "webcal", "webcals")

    @property
    def name(self) -> str:
        url = self.options.first_url
        return (urlsplit(url).hostname or "").removeprefix("www.") if is_web_url(url) else ""

    @property
    def has_items(self) -> bool:
        return self.options.follows_pages or len(self.options.monitor_urls) > 1

    @property
    def variables(self) -> list[str]:
        own = self.options
        sent = (*own.monitor_urls, *own.monitor_header, own.monitor_body or "")
        return VARIABLE.findall("\n".join((*sent, *own.monitor_step, own.monitor_proxy or "")))

    @property
    def identity(self) -> tuple[object, ...]:
        """Headers and cookies are left out, so a new token keeps the baseline.

        So are several URLs: each has its own first look, and a new one costs the others nothing.
        """
        own = self.options
        where = None if len(own.monitor_urls) > 1 else own.monitor_url
        return (where, own.monitor_method, own.monitor_body, own.monitor_render, own.monitor_step)

    def tidied(self, given: Mapping[str, Any]) -> dict[str, Any]:
        own = self.options
        steps, proxy = tuple(filter(None, map(str.strip, own.monitor_step))), own.monitor_proxy
        # --monitor-wait or a step is enough to ask for the browser.
        waits = bool(own.monitor_wait or steps) and given.get("monitor_render") is None
        if proxy and proxy.lower() in (NO_PROXY, "none"):
            proxy = NO_PROXY
        elif proxy and not ("://" in proxy or VARIABLE.fullmatch(proxy)):
            proxy = f"http://{proxy}"
        # A calendar's "subscribe" link is an ordinary address under another name.
        urls = tuple(re.sub(r"(?i)^webcals?://", "https://", url) for url in own.monitor_urls)
        return {
            "monitor_url": urls[0] if isinstance(own.monitor_url, str) else urls or own.monitor_url,
            "monitor_step": steps,
            "monitor_proxy": proxy,
            "monitor_cookies": own.monitor_cookies and os.path.expanduser(own.monitor_cookies),
            "monitor_method": own.monitor_method and own.monitor_method.upper(),
            "monitor_render": own.monitor_render or waits,
        }

    def problems(self, format: Format) -> Iterator[Problem]:
        own, given = self.options, self.given
        # The guard may stay on a job that has changed its source.
        yield from (each for each in super().problems(format) if each[0] != "monitor_public")
        if any(map(has_variable_host, own.monitor_urls)):
            fix = "Write out its host, as in https://example.org/feed/${TOKEN}."
            yield fault(
                "monitor_url", "A ${{VAR}} cannot choose the site of {--monitor-url}. {}", fix
            )
        if not all(map(is_web_url, own.monitor_urls)):
            which = "Each " * (len(own.monitor_urls) > 1) + named("monitor_url")
            fix = "Check its start, and that any port is a number up to 65535."
            yield "monitor_url", which + f" must be a whole http:// or https:// URL. {fix}"
        if own.monitor_method and own.monitor_method not in _METHODS:
            yield fault(
                "monitor_method", "{--monitor-method} must be one of {}.", ", ".join(_METHODS)
            )
        if not all(re.fullmatch(r"\s*[\w-]+\s*:[^\r\n]+", h, re.ASCII) for h in own.monitor_header):
            fix = "as 'Name: value' or 'Name: ${VAR}'."
            yield fault("monitor_header", "Write {--monitor-header} on one line, {}", fix)
        if not os.path.isabs(own.monitor_cookies or "/"):
            yield fault("monitor_cookies", "{--monitor-cookies} must be an absolute path.")
        for name in _NOT_PUBLIC if own.monitor_public else ():
            if name in given:
                problem = Notice(
                    "{--monitor-public} makes one plain GET, so it cannot go with {}.", named(name)
                )
                yield "monitor_public", problem + " --no-monitor-public turns it off."
        if own.monitor_render:
            yield from self._render_problems(format)
        else:
            for name in {"monitor_wait", "monitor_step"}.intersection(given):
                yield fault(name, "{} needs {--monitor-render}.", named(name))
        if MASK in (own.monitor_proxy or ""):
            yield fault(
                "monitor_proxy", "{--monitor-proxy} is masked as {}. Give the real one.", MASK
            )

    def _render_problems(self, format: Format) -> Iterator[Problem]:
        unfit = ["monitor_body"] * bool(self.options.monitor_body)
        for name in unfit + ([] if format.KIND in ("html", "image") else [*format.given]):
            problem = Notice(
                "{--monitor-render} gives a page's HTML, so it cannot go with {}.", named(name)
            )
            yield "monitor_render", problem
        if self.options.monitor_method not in (None, "GET"):
            yield fault("monitor_method", "{--monitor-render} only loads pages with GET.")

    def check(self, setup: "Setup") -> list[str]:
        from cron.sources.web.read import check

        return check(cast("JobSpec", self.spec), setup.secrets)

    async def read(self, request: "SourceRequest") -> "Page | None":
        from cron.sources.web.read import read, screenshot

        if self.options.monitor_render and format_of(self.spec).KIND == "image":
            return await screenshot(request, request.spec.monitor_css or "")
        return await read(request)
