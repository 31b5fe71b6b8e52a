"""A gateway process, and the handles that a fault needs on it."""

import re
import struct
import subprocess
import sys
import time
from pathlib import Path

from cron.support.errors import WakegateError
from gateway.service.client import Client
from tests.support.installed import Installed

REPOSITORY = Path(__file__).parents[2]
_UNIT = REPOSITORY / "deploy/user.service"
# Long enough for a busy machine. Only a gateway that is stuck uses it up.
PATIENCE = 90


def within(seconds, condition):
    """The condition's first true value, or its last false one."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value


class Rig(Installed):
    """The log and the clock stay in `folder`, so that `home` can be on a disk that fills."""

    def __init__(self, folder, home=None, sabotage=(), memory=0, speed=1):
        super().__init__(home or folder / "home")
        self.folder, self.log_file = folder, folder / "gateway.log"
        self._clock = folder / "clock"
        self._clock.write_bytes(bytes(8))
        self.offset = self.furthest_offset = 0.0
        self.env |= dict(re.findall(r"(MALLOC_\w+)=(\d+)", _UNIT.read_text())) | {
            "PYTHONPATH": str(REPOSITORY),
            "CHAOS_CLOCK": str(self._clock),
            "CHAOS_SABOTAGE": " ".join(sabotage),
            "CHAOS_MEMORY": str(memory),
            "CHAOS_SPEED": str(speed),
        }

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()

    def launch(self):
        """Does not wait for it to answer."""
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "tests.chaos.launcher"],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def start(self):
        self.launch()
        self.wait_until_up()
        return self

    def wait_until_up(self):
        within(PATIENCE, lambda: not self.is_alive or self.status())
        assert self.status(PATIENCE), f"The gateway did not start:\n{self.log[-3000:]}"

    @property
    def is_alive(self):
        return self.process.poll() is None

    def ask(self, method, path, timeout=3, /, **given):
        """None if it is down, frozen or refuses."""
        try:
            return Client(self.home).call_gateway(method, path, given, timeout)
        except (WakegateError, OSError):
            return None

    def status(self, timeout=3):
        return self.ask("GET", "/api/gateway/status", timeout)

    def create(self, **fields):
        return self.post("/api/crons/create", **fields)["job"]

    def jobs(self):
        return self.get("/api/crons", limit=100_000)["jobs"]

    def set_clock(self, offset):
        self.offset, self.furthest_offset = offset, max(offset, self.furthest_offset)
        with self._clock.open("r+b") as file:
            file.write(struct.pack("d", offset))

    def megabytes(self, field="VmRSS"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) / 1024
