"""Machines in namespaces of their own, each with one link to a hub that has the Temporal server.

A namespace lasts as long as a process that reads a pipe from this one, so none can be left behind.
Nothing is added to the real machine's network, and no namespace has a route out.
"""

import ctypes
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tests.support.installed import PROGRAM, Installed
from tests.support.workers import NO_SERVER, TemporalServer, Worker, joined

_CLONE_NEWNET = 0x40000000


def why_not():
    """What this machine lacks for a `Network`, if anything."""
    if missing := [name for name in ("ip", "unshare", "nsenter") if not shutil.which(name)]:
        return f"needs the {missing[0]} command"
    trial = ["unshare", "--net", "--mount", "ip", "link", "add", "type", "veth"]
    if subprocess.run(trial, capture_output=True).returncode:
        return "needs the right to make network namespaces, which root has"
    return NO_SERVER


class Machine:
    """Its `private` folder is empty for all others. `outside(name)` reaches into it."""

    def __init__(self, private):
        private.mkdir(exist_ok=True)
        set_up = 'ip link set lo up && mount -t tmpfs private "$0" && echo up && exec cat'
        self.private, self._holder = (
            private,
            subprocess.Popen(
                ["unshare", "--net", "--mount", "sh", "-c", set_up, private],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            ),
        )
        assert self._holder.stdout.readline() == b"up\n"
        self.pid = self._holder.pid
        self.prefix = ["nsenter", "--target", str(self.pid), "--net", "--mount"]

    def outside(self, name):
        return Path(f"/proc/{self.pid}/root{self.private}/{name}")

    def ip(self, words):
        subprocess.run([*self.prefix, "ip", *words.split()], check=True)

    def within(self, work):
        """Calls it on a thread in this network. The sockets that it opens stay there."""

        def enter():
            with open(f"/proc/{self.pid}/ns/net") as namespace:
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
                    raise OSError(os.strerror(ctypes.get_errno()))
            return work()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(enter).result()

    def close(self):
        self._holder.communicate(timeout=10)


class Network(ExitStack):
    """`gateway` is set up on the machine of that name, and has not been started."""

    def __init__(self, folder, *names):
        super().__init__()
        self.folder, self._names = folder, ("gateway", *names)

    def __enter__(self):
        with ExitStack() as self._undo:
            self.hub = self._machine()
            self.machines = {name: self._machine() for name in self._names}
            for number, (name, machine) in enumerate(self.machines.items()):
                self.hub.ip(f"link add to-{name} type veth peer name hub netns {machine.pid}")
                for side, link, host in ((self.hub, f"to-{name}", 1), (machine, "hub", 2)):
                    side.ip(f"address add 10.77.{number}.{host}/24 dev {link}")
                    side.ip(f"link set {link} up")
            self.server = TemporalServer(self.folder, self.hub.prefix, "0.0.0.0", database=True)
            self._undo.callback(self.server.kill)
            self.server.start()
            program = (*self.machines["gateway"].prefix, PROGRAM)
            self.gateway = joined(Installed(self.folder / "gateway", program), self._to("gateway"))
            self._undo.callback(self.gateway.kill)
            self.push(self._undo.pop_all())
        return self

    def worker(self, name, machine, pool):
        program = (*self.machines[machine].prefix, PROGRAM)
        worker = Worker(self.folder / name, pool, self._to(machine), program)
        self.callback(worker.kill)
        return worker

    def serve(self, machine, server):
        """A LoopbackServer that only that machine can reach."""
        self.machines[machine].within(server.start)
        self.callback(server.stop)
        return server

    def link(self, machine, state):
        self.hub.ip(f"link set to-{machine} {state}")

    def _machine(self):
        machine = Machine(self.folder / "private")
        self._undo.callback(machine.close)
        return machine

    def _to(self, machine):
        return f"10.77.{self._names.index(machine)}.1:{self.server.port}"
