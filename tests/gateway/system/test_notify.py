import os
import socket
import sys
import tempfile
import uuid
from contextlib import suppress
from itertools import pairwise

import pytest

from gateway.system.notify import Notifier


class Manager:
    def __init__(self, address):
        self.address = address
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(address.replace("@", "\0"))
        self.socket.setblocking(False)

    def notifier(self, **environ):
        return Notifier({"NOTIFY_SOCKET": self.address, **environ})

    def heard(self):
        messages = []
        with suppress(BlockingIOError):
            while True:
                messages.append(self.socket.recv(4096).decode())
        return messages


@pytest.fixture(params=["path", "abstract"])
def manager(request):
    if request.param == "abstract" and sys.platform != "linux":
        pytest.skip("abstract sockets are Linux's")
    with tempfile.TemporaryDirectory() as folder:
        manager = Manager(f"{folder}/notify" if request.param == "path" else f"@{uuid.uuid4()}")
        with manager.socket:
            yield manager


def test_announces_ready_and_stopping(manager):
    notifier = manager.notifier()
    notifier.ready("3 jobs\nMAINPID=1 \udcff")
    notifier.stopping()
    ready, stopping = manager.heard()
    assert ready == "READY=1\nSTATUS=3 jobs MAINPID=1 ?"
    assert stopping.startswith("STOPPING=1\n")


@pytest.mark.parametrize("step", [0.05, 5, 29.999, 30])
def test_pings_each_half_timeout_and_no_more_than_twice_that_often(manager, step):
    notifier = manager.notifier(WATCHDOG_USEC="120000000", WATCHDOG_PID=str(os.getpid()))
    assert notifier.watchdog_interval == 30
    pings = []
    for now in (n * step for n in range(int(300 / step))):
        notifier.feed_watchdog(now)
        pings += [now for message in manager.heard() if message == "WATCHDOG=1"]
    assert pings[0] == 0 and len(pings) >= 5
    assert all(30 <= later - earlier <= 60 for earlier, later in pairwise(pings))


@pytest.mark.parametrize(
    "environ",
    [
        {},
        {"WATCHDOG_USEC": "0"},
        {"WATCHDOG_USEC": "soon"},
        {"WATCHDOG_USEC": "9" * 400},
        {"WATCHDOG_USEC": "1000000", "WATCHDOG_PID": "99999999"},
    ],
)
def test_no_ping_without_a_watchdog_of_our_own(manager, environ):
    notifier = manager.notifier(**environ)
    notifier.feed_watchdog(100)
    assert notifier.watchdog_interval is None
    assert manager.heard() == []


def test_what_a_full_queue_dropped_goes_with_the_next_pass(manager):
    for _ in range(2000):
        manager.notifier().ready("filler")
    notifier = manager.notifier(WATCHDOG_USEC="120000000")
    notifier.ready("up")
    notifier.feed_watchdog(0)
    assert set(manager.heard()) == {"READY=1\nSTATUS=filler"}
    notifier.feed_watchdog(1)
    notifier.feed_watchdog(2)
    assert manager.heard() == ["READY=1\nSTATUS=up", "WATCHDOG=1"]


@pytest.mark.parametrize("address", ["", "relative", "{tmp}/gone", "{tmp}/" + "x" * 300])
def test_a_missing_or_unusable_socket_is_harmless(tmp_path, address):
    environ = {"NOTIFY_SOCKET": address.format(tmp=tmp_path), "WATCHDOG_USEC": "4000000"}
    notifier = Notifier(environ)
    notifier.ready("up")
    notifier.feed_watchdog(0)
    notifier.stopping()
    assert notifier.watchdog_interval == (1 if "/" in address else None)
