"""Open panels, as the gateway sees them: an event stream each, and the requests that follow."""

import json
import random
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, IncompleteRead

from tests.bench.environments import ROOT
from tests.bench.report import require

# The overview is the costliest view: every event concerns it.
_OVERVIEW = "/api/panel/overview?page=1&problems=4"
FIRST_PAGE = (_OVERVIEW, "/api/gateway/status")
# uvicorn closes a connection that has been idle for five seconds.
_KEPT_ALIVE = 4


def refresh_gaps():
    """The range of seconds between refreshes, which widens while events keep coming."""
    source = (ROOT / "gateway/panel/assets/lib/pace.js").read_text()
    found = re.search(r"GAPS = (\[.*?\]);.*SPREAD = ([\d.]+);", source, re.S)
    require(found, "The panel's pace.js no longer lists its GAPS, so its rate cannot be copied.")
    return [(gap / 1000, gap / 1000 * (1 + float(found[2]))) for gap in json.loads(found[1])]


@dataclass
class Traffic:
    events: int = 0
    requests: int = 0


class Browser:
    """One kept-alive connection to the panel's port."""

    def __init__(self, gateway):
        self.connection = HTTPConnection("127.0.0.1", gateway.port, timeout=60)
        self._headers = {"Authorization": f"Bearer {gateway.home.token.read_text().strip()}"}

    def open(self, target):
        self.connection.request("GET", target, headers=self._headers)
        response = self.connection.getresponse()
        require(response.status == 200, f"{target} answered {response.status}.")
        return response

    def load(self, targets):
        for target in targets:
            self.open(target).read()

    def close(self):
        self.connection.close()


@contextmanager
def open_panels(gateway, count):
    """Gives a list of each panel's traffic. A panel that failed raises at the end."""
    traffic, closed = [Traffic() for _ in range(count)], threading.Event()
    with ThreadPoolExecutor(2 * count) as threads, ExitStack() as stack:
        tasks, gaps = [], refresh_gaps()
        for tally in traffic:
            listener, reader, stale = Browser(gateway), Browser(gateway), threading.Event()
            reader.load(FIRST_PAGE)
            stream = listener.open("/api/sessions/events")
            stack.callback(_hang_up, listener, stale, closed)
            tasks.append(threads.submit(_listen, listener, stream, tally, stale, closed))
            tasks.append(threads.submit(_refresh, reader, gaps, tally, stale, closed))
        yield traffic
    for task in tasks:
        task.result()


def _listen(listener, stream, tally, stale, closed):
    with closing(listener), suppress(IncompleteRead, ConnectionError):
        for line in stream:
            if line.startswith(b"data:"):
                tally.events += 1
                stale.set()
    require(closed.is_set(), "The gateway ended a panel's event stream.")


def _refresh(browser, gaps, tally, stale, closed):
    with closing(browser):
        in_a_row, used_at = 0, time.monotonic()
        while stale.wait() and not closed.is_set():
            stale.clear()
            if time.monotonic() - used_at > _KEPT_ALIVE:
                browser.close()
            browser.load([_OVERVIEW])
            tally.requests, used_at = tally.requests + 1, time.monotonic()
            if closed.wait(random.uniform(*gaps[min(in_a_row, len(gaps) - 1)])):
                return
            in_a_row = in_a_row + 1 if stale.is_set() else 0


def _hang_up(listener, stale, closed):
    closed.set()
    stale.set()
    if stream_socket := listener.connection.sock:
        with suppress(OSError):
            stream_socket.shutdown(socket.SHUT_RDWR)
