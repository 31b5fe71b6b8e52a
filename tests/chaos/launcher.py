"""Starts the real gateway, on a clock that the test can step or speed up."""

import mmap
import os
import resource
import struct
import sys
import time

from cron.support.clock import SystemClock


class SteppedClock(SystemClock):
    def __init__(self, path, speed):
        self._speed, self._began = speed, time.monotonic()
        with open(path, "rb") as file:
            self._offset = mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ)

    def now(self):
        return time.time() + self._gained() + struct.unpack("d", self._offset)[0]

    def monotonic(self):
        return time.monotonic() + self._gained()

    async def sleep(self, seconds):
        await super().sleep(seconds / self._speed)

    def _gained(self):
        return (time.monotonic() - self._began) * (self._speed - 1)


def main():
    # Each worker loads this file too.
    from cron.support.errors import WakegateError
    from gateway import daemon
    from gateway.config.home import Home

    if cap := int(os.environ.get("CHAOS_MEMORY", 0)):
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    if names := os.environ.get("CHAOS_SABOTAGE", "").split():
        from tests.chaos import sabotage

        for name in names:
            getattr(sabotage, name)()
    clock = SteppedClock(os.environ["CHAOS_CLOCK"], float(os.environ["CHAOS_SPEED"]))
    try:
        daemon.run(Home(), clock=clock)
    except WakegateError as error:
        sys.exit(f"refused: {error}")


if __name__ == "__main__":
    main()
