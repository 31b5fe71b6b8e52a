"""The two page watchers, each with watches that compare the readable text of these URLs."""

import json
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

from tests.bench import environments
from tests.bench.contenders.wakegate import free_port
from tests.bench.machine import plain_env
from tests.bench.report import require

_PATIENCE = 120
# No update check, and no download of model prices. The third lets it fetch from loopback.
_OFFLINE = {
    "DISABLE_VERSION_CHECK": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "ALLOW_IANA_RESTRICTED_ADDRESSES": "true",
    "MINIMUM_SECONDS_RECHECK_TIME": "0",
}


class WakegateWatcher:
    def __init__(self, gateway, urls):
        self.pid, self._gateway = gateway.process.pid, gateway
        job = {"schedule": "manual", "message": "{finding}", "monitor_text": True, "tags": "all"}
        self._ids = [
            gateway.post("/api/crons/create", name=f"w{n}", monitor_url=url, **job)["job"]["id"]
            for n, url in enumerate(urls)
        ]
        self.first_look = self.check_all

    def check_all(self):
        self._gateway.post("/api/crons/run", tag=["all"])

    def changes_seen(self):
        """Of the last round."""
        runs = self._gateway.get("/api/crons/runs", limit=len(self._ids))["runs"]
        outcomes = [run["outcome"] for run in runs]
        require(set(outcomes) <= {"ok", "no_change"}, f"wakegate's runs were {set(outcomes)}.")
        return outcomes.count("ok")


class ChangeDetection:
    def __init__(self, process, folder, port):
        self.pid, self._folder, self._port, self._changed_at = process.pid, folder, port, {}

    def first_look(self):
        """It looks as it starts."""

    def check_all(self):
        self._get("watch?recheck_all=1")

    def changes_seen(self):
        watches, before = self._get("watch"), self._changed_at
        errors = {watch["last_error"] for watch in watches.values() if watch["last_error"]}
        require(not errors, f"changedetection.io's checks failed: {errors}")
        self._changed_at = {key: watch["last_changed"] for key, watch in watches.items()}
        return sum(at != before.get(key) for key, at in self._changed_at.items())

    def _get(self, path):
        settings = json.loads((self._folder / "changedetection.json").read_text())["settings"]
        key = {"x-api-key": settings["application"]["api_access_token"]}
        request = urllib.request.Request(f"http://127.0.0.1:{self._port}/api/v1/{path}", None, key)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=_PATIENCE) as response:
            return json.load(response)


@contextmanager
def wakegate(lineup, urls):
    with lineup.wakegate(0) as gateway:
        yield WakegateWatcher(gateway, urls)


@contextmanager
def changedetection(lineup, urls):
    folder, port = lineup.new_folder(), free_port()
    command = [environments.changedetection() / "changedetection.io", "-l", "ERROR", "-d", folder]
    # Naming URLs at the start keeps it from adding its own example watches.
    command += ["-h", "127.0.0.1", "-p", str(port), *(word for url in urls for word in ("-u", url))]
    with (log := folder / "bench.log").open("w") as file:
        env = plain_env(folder) | _OFFLINE
        process = subprocess.Popen(command, env=env, cwd=folder, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + _PATIENCE
        while not _is_listening(port):
            is_starting = process.poll() is None and time.monotonic() < deadline
            require(is_starting, f"changedetection.io did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)
        yield ChangeDetection(process, folder, port)
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
        process.wait()


def _is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))
