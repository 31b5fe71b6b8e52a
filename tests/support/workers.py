"""A real Temporal server, and workers in processes of their own."""

import shutil
import subprocess

from tests.support.channels import free_port
from tests.support.installed import PROGRAM, Installed, eventually

KEY = "5c1f0e7a9b3d4862a7e1c90f3b5d7e24"
NO_SERVER = None if shutil.which("temporal") else "needs the temporal command; see .ci/run"


class TemporalServer:
    """`prefix` goes before its command. With `database`, it remembers through a restart."""

    def __init__(self, folder, prefix=(), ip="127.0.0.1", database=False):
        self.port, self.process, self._log = free_port(), None, folder / "temporal.log"
        self._command = [*prefix, shutil.which("temporal"), "server", "start-dev", "--headless"]
        self._command += ["--ip", ip, "--port", str(self.port)]
        self._command += ["--db-filename", str(folder / "temporal.db")] * database

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        eventually(self._is_up, 90)
        return self

    def _is_up(self):
        assert self.process.poll() is None, self._log.read_text()
        return f":{self.port}" in self._log.read_text()

    def kill(self, *exc_info):
        if self.process:
            self.process.kill()
            self.process.wait(10)

    __enter__, __exit__ = start, kill


def joined(home: Installed, server: str, key=KEY, **settings):
    home.configure(workers={"temporal": server, **settings})
    home.home.dotenv.write_text(f"WAKEGATE_WORKER_KEY={key}\n")
    return home


class Worker(Installed):
    """Its name is its home's."""

    def __init__(self, root, pool, server, program=(PROGRAM,), **settings):
        super().__init__(root, program)
        self.pool, self.name = pool, root.name
        joined(self, server, **settings)

    def launch(self):
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [*self.program, "worker", self.pool, "--name", self.name, "--verbose"],
                env=self.env,
                cwd=self.home.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def start(self):
        return self.launch().wait()

    def wait(self):
        eventually(self._answers, 90)
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        return "connected" in self.log
