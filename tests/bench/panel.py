"""Open panels, as the gateway sees them: an event stream each, and the requests that follow."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, IncompleteRead

from tests.bench.report import require

FIRST_PAGE = ("/api/gateway/status", "/api/crons?limit=50", "/api/crons/month")
ON_EVENT = FIRST_PAGE
PAUSE = 1.0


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
        tasks = []
        for tally in traffic:
            listener, stale = Browser(gateway), threading.Event()
            stream = listener.open("/api/sessions/events")
            stack.callback(_hang_up, listener, stale, closed)
            tasks.append(threads.submit(_listen, listener, stream, tally, stale, closed))
            tasks.append(threads.submit(_refresh, gateway, tally, stale, closed))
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


def _refresh(gateway, tally, stale, closed):
    with closing(Browser(gateway)) as browser:
        used_at = time.monotonic()
        while stale.wait() and not closed.is_set():
            stale.clear()
            if time.monotonic() - used_at > 4:  # The server drops a connection idle for 5 s.
                browser.close()
            browser.load(ON_EVENT)
            tally.requests += len(ON_EVENT)
            used_at = time.monotonic()
            if closed.wait(PAUSE):
                return


def _hang_up(listener, stale, closed):
    closed.set()
    stale.set()
    if stream_socket := listener.connection.sock:
        with suppress(OSError):
            stream_socket.shutdown(socket.SHUT_RDWR)
