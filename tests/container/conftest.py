"""An image, run as an engine would run it: its own user, entry point, command and health check.

buildah's chroot isolation shares the machine's network and process ids.
"""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.channels import free_port
from tests.support.installed import eventually


def buildah(*words):
    return subprocess.run(["buildah", *words], check=True, capture_output=True, text=True).stdout


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


class Container:
    def __init__(self, name, folder):
        self.name, self.volume, self.log = name, folder / "volume", folder / "log"
        self.config = json.loads(buildah("inspect", name))["Docker"]["config"]
        self.port, self.process = free_port(), None
        # tini is not process 1 here, and so has to be told to adopt orphans.
        self.env = {"WAKEGATE_LISTEN": f"127.0.0.1:{self.port}", "TINI_SUBREAPER": "1"}
        # A new volume takes the owner and mode of the image's folder.
        root = buildah("mount", name).strip()
        subprocess.run(["cp", "-a", f"{root}/data", self.volume], check=True)
        assert list(self.config["Volumes"]) == ["/data"]
        buildah("config", "--volume=/data-", name)  # Or buildah mounts its own on top.

    def _command(self, words):
        env = [f"--env={name}={value}" for name, value in self.env.items()]
        return ["buildah", "run", f"--volume={self.volume}:/data", *env, self.name, "--", *words]

    def exec(self, *words):
        return subprocess.run(
            self._command(words), stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    def json(self, *words):
        done = self.exec("wakegate", *words, "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def is_healthy(self):
        return self.exec(*self.config["Healthcheck"]["Test"][1:]).returncode == 0

    def start(self):
        command = self._command(self.config["Entrypoint"] + self.config["Cmd"])
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        eventually(lambda: self.process.poll() is not None or "started" in self.log.read_text(), 90)
        assert self.is_healthy(), self.log.read_text()

    @property
    def init(self):
        """The id of the container's first process."""
        pid = self.process.pid
        while Path(f"/proc/{pid}/comm").read_text() != "tini\n":
            [pid] = children(pid)
        return pid

    def orphans(self):
        """What the first process has adopted, and not yet reaped."""
        gateway = int((self.volume / "gateway.lock").read_text())
        return set(children(self.init)) - {gateway}

    def terminate(self):
        os.kill(self.init, signal.SIGTERM)

    def stop(self):
        self.terminate()
        return self.process.wait(45)


@pytest.fixture
def container(request, tmp_path):
    target = getattr(request, "param", "slim")
    name = buildah("from", "--pull-never", f"localhost/wakegate:{target}").strip()
    container = Container(name, tmp_path)
    yield container
    if container.process and container.process.poll() is None:
        with suppress(subprocess.TimeoutExpired):
            container.stop()
        container.process.kill()
    buildah("rm", name)
