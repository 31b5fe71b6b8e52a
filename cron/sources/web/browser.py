"""--monitor-render: a page as Chromium shows it.

Playwright runs in a helper process, `chromium`, so that the gateway never loads it. The helper
starts with the first page, and ends when it has been idle or when the gateway's pipe to it closes.
"""

import asyncio
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import anyio
import anyio.to_thread
import msgspec

from cron.definition.spec import JobSpec
from cron.formats.html import check_selector
from cron.ports import SourceRequest
from cron.records.look import Page
from cron.sources.limits import max_bytes, too_large
from cron.sources.web.chromium.wire import Launch, Order, Rendered
from cron.sources.web.cookies import Jar
from cron.sources.web.fetch import DEADLINE, StatusError
from cron.sources.web.request import Message, filled
from cron.sources.web.sessions import with_session
from cron.sources.web.steps import parse_step
from cron.support.errors import Refusal, SourceError, about_field
from cron.support.http.client import current_network, retry_after_seconds
from cron.support.http.hosts import Hosts
from cron.support.notice import Notice
from cron.support.processes.process import SPAWNERS
from cron.support.secrets import Secrets
from cron.support.units import MIB

MAX_PAGES = 4
IDLE = 60.0
# Seconds that a step waits for its element.
PATIENCE = 10.0
_EXTRA = ("playwright", "psutil", "publicsuffixlist")
# Beyond a page's own deadline, for the browser to start. After it, the helper is taken to hang.
_START = 60.0
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_NO_EXTRA = Notice(
    "{--monitor-render} needs a browser, which the plain install leaves out. Run `pip install "
    "'wakegate[browser]'` in wakegate's environment."
)


class _Helper:
    """Each page is one connection to its socket, so closing that cancels the page."""

    def __init__(self, env: Mapping[str, str]) -> None:
        """Blocks."""
        self._folder = tempfile.mkdtemp(prefix="wakegate-")
        self.path = f"{self._folder}/browser"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self.path)
            listener.listen()
            module = "cron.sources.web.chromium"
            self.process = Popen(
                [sys.executable, "-P", "-m", module, str(listener.fileno()), self._folder],
                stdin=PIPE,
                stdout=DEVNULL,
                stderr=DEVNULL,
                env=env,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )

    def stop(self) -> None:
        """Blocks."""
        assert self.process.stdin
        self.process.stdin.close()
        with suppress(TimeoutExpired):
            self.process.wait(5)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)  # Chromium ends with its driver.
        self.process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)


class Browser:
    def __init__(self) -> None:
        self.places, self._starting = anyio.CapacityLimiter(MAX_PAGES), anyio.Lock()
        self.hosts = Hosts()
        self.hosts.resize(MAX_PAGES // 2)
        self.helper: _Helper | None = None
        self._pages = 0
        self._idle: asyncio.TimerHandle | None = None

    async def load(self, order: Order, env: Mapping[str, str]) -> Rendered:
        self._pages, helper = self._pages + 1, None
        if self._idle:
            self._idle.cancel()
        try:
            helper = await self._running(env)
            with anyio.fail_after(order.deadline + _START):
                async with await anyio.connect_unix(helper.path) as stream:
                    await stream.send(msgspec.json.encode(order) + b"\n")
                    reply = b"".join([chunk async for chunk in stream])
            page = msgspec.msgpack.decode(reply, type=Rendered)
            if page.is_broken and helper is self.helper:
                self.close()
            return page
        except (OSError, anyio.BrokenResourceError, msgspec.DecodeError) as error:
            if helper is self.helper:
                self.close()
            cause = "hung" if isinstance(error, TimeoutError) else "died, or could not start"
            raise SourceError(f"The browser {cause}. It is started anew.", may_pass=True) from None
        finally:
            self._pages -= 1
            if not self._pages:
                self._idle = asyncio.get_running_loop().call_later(IDLE, self.close)

    def close(self) -> None:
        if self.helper:
            SPAWNERS.submit(self.helper.stop)
            self.helper = None

    async def _running(self, env: Mapping[str, str]) -> _Helper:
        async with self._starting:
            if self.helper and self.helper.process.poll() is not None:
                self.close()
            if not self.helper:
                self.helper = await anyio.to_thread.run_sync(_Helper, env)
            return self.helper


_browsers: WeakKeyDictionary[asyncio.AbstractEventLoop, Browser] = WeakKeyDictionary()


def shared_browser() -> Browser:
    loop = asyncio.get_running_loop()
    return _browsers.get(loop) or _browsers.setdefault(loop, Browser())


@asynccontextmanager
async def page_place(spec: JobSpec, host: str) -> AsyncIterator[None]:
    """One host has at most half of the places, so that it cannot hold up the others."""
    if not spec.monitor_render:
        yield
        return
    browser = shared_browser()
    async with browser.hosts.turn(host), browser.places:
        yield


def browser_warnings(spec: JobSpec, secrets: Secrets) -> list[str]:
    """Blocks. Raises Refusal."""
    if not all(map(find_spec, _EXTRA)):
        raise Refusal(_NO_EXTRA, field="monitor_render")
    if spec.monitor_wait:
        with about_field("monitor_wait"):
            check_selector(spec.monitor_wait, "monitor_wait")
    for number, text in enumerate(spec.monitor_step, 1):
        try:
            parse_step(text)
        except Refusal as refusal:
            raise Refusal.of(
                "{--monitor-step} {}: {}", number, refusal, field="monitor_step"
            ) from None
    if (named := secrets.get("CHROMIUM")) and not shutil.which(named, path=secrets.get("PATH")):
        return [f"CHROMIUM is '{named}', which is no program. Set it to the browser's full path."]
    return []


async def render(request: SourceRequest, url: str, message: Message, jar: Jar) -> Page:
    """Raises SourceError."""
    order = await anyio.to_thread.run_sync(_order, request, url, message, jar)

    async def load(order: Order) -> Rendered:
        return await shared_browser().load(order, request.secrets.script_env)

    page = await (with_session(request, order, load) if request.spec.monitor_step else load(order))
    jar.cookies = jar.cookies if page.cookies is None else page.cookies
    if page.error:
        raise SourceError(page.error, may_pass=page.may_pass)
    if page.status >= 300:
        wait = retry_after_seconds(page.retry_after, time.time())
        raise StatusError(str(page.status), url, page.url, wait)
    if page.body is None:
        raise too_large(order.limit)
    kind = "text/html; charset=utf-8" if request.picture is None else "image/png"
    return Page(page.body, kind, url=page.url)


def _order(request: SourceRequest, url: str, message: Message, jar: Jar) -> Order:
    """Blocks."""
    if not all(map(find_spec, _EXTRA)):
        raise SourceError(_NO_EXTRA)
    spec, parts, network = request.spec, urlsplit(url), current_network().through(message.proxy)
    try:
        proxy = network.proxy_for(parts.scheme, parts.hostname or "", parts.port)
    except Refusal as refusal:
        raise SourceError(str(refusal)) from None
    if proxy and proxy.startswith("socks") and urlsplit(proxy).username:
        raise SourceError("Chromium cannot sign in to a SOCKS proxy. Use an http:// one.")
    return Order(
        url=url,
        launch=_launch(request),
        headers=message.headers,
        cookies=jar.cookies,
        required=spec.monitor_wait,
        hoped_for=spec.monitor_css,
        limit=max_bytes(spec),
        max_memory=request.browser.max_memory_mb * MIB,
        deadline=DEADLINE,
        patience=PATIENCE,
        proxy=proxy or message.proxy,
        picture=request.picture,
        hidden=request.secrets.labelled,
    )


def _launch(request: SourceRequest) -> Launch:
    """Blocks."""
    secrets, loads_images = request.secrets, request.picture is not None
    if endpoint := request.browser.endpoint:
        return Launch(filled(endpoint, "[browser] endpoint", secrets, str), None, False, False)
    found = (shutil.which(name, path=secrets.get("PATH")) for name in _PROGRAMS)
    named = secrets.get("CHROMIUM")
    program = (shutil.which(named) or named) if named else next(filter(None, found), None)
    # Chromium cannot sandbox itself as root.
    sandbox = os.geteuid() != 0 and not secrets.get("WAKEGATE_NO_SANDBOX")
    return Launch(None, program, sandbox, loads_images)
