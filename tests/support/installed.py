"""wakegate as a user has it: the command, and a gateway in a process of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import tomli_w

from gateway.config.home import Home
from gateway.service.client import Client, GatewayDown
from tests.support.world import merged

PROGRAM = str(Path(sys.executable).with_name("wakegate"))


def eventually(condition, seconds=30):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class Installed:
    def __init__(self, root, program=(PROGRAM,)):
        self.home, self.program, self.process = Home(root), list(program), None
        self.home.create()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("WAKEGATE_")}
        self.env = inherited | {"WAKEGATE_HOME": str(root)}
        self.config = {}
        self.configure(timezone="UTC", gateway={"listen": ""})
        self.log_file = Path(root, "test.log")

    def configure(self, *changes, **more):
        for change in (*changes, more):
            self.config = merged(self.config, change)
        self.home.config.write_text(tomli_w.dumps(self.config))

    def script(self, name, text):
        (self.home.scripts / name).write_text(text)
        return name

    def cli(self, *words, code=0, env=None, cwd=None):
        """Asserts the exit code, unless that is None."""
        done = subprocess.run(
            [*self.program, *map(str, words)],
            env=self.env | (env or {}),
            cwd=cwd or self.home.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self.cli(*words, "--json", **options).stdout)

    def get(self, path, /, **given):
        """Over the running gateway's socket, which is quicker than a command."""
        return Client(self.home).call_gateway("GET", path, given)

    def post(self, path, /, **given):
        return Client(self.home).call_gateway("POST", path, given)

    def runs(self, job):
        """Those that have ended, oldest first."""
        runs = self.get("/api/crons/runs", job_id=job, limit=10_000)["runs"]
        return [run for run in reversed(runs) if run["outcome"]]

    def start(self, *flags, **env):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [*self.program, "gateway", "run", *flags],
                env=self.env | env,
                cwd=self.home.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        eventually(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return self.get("/api/gateway/status")
        except GatewayDown:
            return None

    @property
    def log(self):
        return self.log_file.read_text()

    def stop(self):
        self.process.terminate()
        return self.process.wait(40)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait(10)
