"""systemd's notify protocol, as in sd_notify(3). Outside systemd it does nothing."""

import math
import os
import socket
from collections.abc import Mapping

from cron.support.text import one_line


class Notifier:
    """Never blocks and never raises: the gateway's work does not depend on being heard."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._address = _address(environ.get("NOTIFY_SOCKET", ""))
        timeout = _watchdog_timeout(environ) if self._address else None
        # systemd wants a ping each half timeout. A call that comes just too early is
        # skipped, so a gap can be two intervals long: hence a quarter.
        self.watchdog_interval = timeout / 4 if timeout else None
        self._last_fed = -math.inf
        self._unsent = ""

    def ready(self, status: str) -> None:
        self._announce(f"READY=1\nSTATUS={one_line(status)}")

    def stopping(self) -> None:
        self._announce("STOPPING=1\nSTATUS=Waiting for live runs")

    def feed_watchdog(self, now_monotonic: float) -> None:
        """Call at least every `watchdog_interval` seconds; more often costs nothing."""
        if self._unsent:
            self._announce(self._unsent)
        interval = self.watchdog_interval
        if interval and now_monotonic - self._last_fed >= interval and self._send("WATCHDOG=1"):
            self._last_fed = now_monotonic

    def _announce(self, message: str) -> None:
        # The manager's queue can be full during boot, and a lost READY fails the start.
        self._unsent = "" if self._send(message) or not self._address else message

    def _send(self, message: str) -> bool:
        if not self._address:
            return False
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.setblocking(False)
                sender.sendto(message.encode(errors="replace"), self._address)
        except OSError:
            return False
        return True


def _address(value: str) -> str | None:
    if value.startswith("@"):
        return "\0" + value[1:]
    return value if value.startswith("/") else None


def _watchdog_timeout(environ: Mapping[str, str]) -> float | None:
    try:
        seconds = int(environ.get("WATCHDOG_USEC", "")) / 1_000_000
        watched = int(environ.get("WATCHDOG_PID") or os.getpid())
    except (ValueError, OverflowError):
        return None
    return seconds if seconds > 0 and watched == os.getpid() else None
