"""Ways to hand a gateway input of a given size. Each returns or raises its error, if any."""

import itertools
import json
import os
import zlib

from cron.support.units import MIB
from tests.chaos.load import post_hook
from tests.chaos.rig import PATIENCE
from tests.support.channels import free_port
from tests.support.http import Response
from tests.support.world import model_config

_SECRET = "a-secret-for-the-hook"


class Probe:
    def __init__(self, rig, model, site):
        self.rig, self._model, self._site = rig, model, site
        self._port, self._numbers = free_port(), itertools.count()
        rig.home.dotenv.write_text(f"HOOK_SECRET={_SECRET}\n")
        rig.script("probe.sh", "")
        rig.configure(
            model_config(model),
            cron={"retry_after": ["1h"], "retry_source": []},
            budget={"daily_usd": 1000},
            gateway={"listen": f"127.0.0.1:{self._port}"},
        )

    def job(self, **fields):
        defaults = {"name": f"job-{next(self._numbers)}", "schedule": "manual", "prompt": "Report."}
        return self.rig.create(**defaults | fields)["id"]

    def create(self, **fields):
        self.job(**fields)

    def post(self, path, **given):
        self.rig.post(path, job_id=self.job(), **given)

    def run(self, context=None, **fields):
        run = self.rig.post("/api/crons/run", job_id=self.job(**fields), context=context)["run"]
        while run["outcome"] is None:
            run = self.rig.get("/api/crons/wait", run_id=run["id"])["run"]
        is_well = run["outcome"] == "ok" or run["reason"] == "first_run"
        return None if is_well else f"{run['reason']}: {run['error']}"

    def bash(self, text, option="script", **fields):
        return self.run(**{option: self.rig.script("probe.sh", text)}, **fields)

    def state(self, size):
        line = json.dumps({"wakeAgent": True, "state": "x" * (size - 2)})
        return self.bash(f"echo '{line}'")

    def page(self, body, headers=None, **fields):
        self._site.respond = lambda request: Response(200, body, headers or {})
        return self.run(monitor_url=self._site.url, **fields)

    def zipped_page(self, size):
        packer, block = zlib.compressobj(1, wbits=31), b"x" * min(size, MIB)
        body = b"".join(packer.compress(block) for _ in range(size // len(block))) + packer.flush()
        return self.page(body, {"Content-Encoding": "gzip"})

    def file(self, size):
        with (path := self.rig.home.root / "watched.bin").open("wb") as file:
            file.truncate(size)
        return self.run(monitor_path=str(path))

    def folder(self, count, **fields):
        """It is filled up to `count`, so that the time of a refusal is not that of filling it."""
        (folder := self.rig.home.root / f"folder-{len(fields)}").mkdir(exist_ok=True)
        for number in range(len(os.listdir(folder)), count):
            (folder / f"file-{number}.log").touch()
        job = self.job(monitor_path=str(folder), paused=True, **fields)
        return self.rig.post("/api/crons/test", job_id=job)["error"]

    def cookies(self, size):
        line = "other.test\tFALSE\t/\tFALSE\t0\tname\t".ljust(127, "v") + "\n"
        (path := self.rig.home.root / "cookies.txt").write_text(line * (size // 128))
        return self.page("ok", monitor_cookies=str(path))

    def redirects(self, count):
        def respond(request):
            left = int(request.path[1:])
            return Response(302, b"", {"Location": f"/{left - 1}"}) if left else Response(200, "ok")

        self._site.respond = respond
        return self.run(monitor_url=f"{self._site.url}/{count}")

    def reply(self, size):
        self._model.queue("word " * (size // 5))
        return self.run()

    def skill(self, size):
        (folder := self.rig.home.skills / "large").mkdir(exist_ok=True)
        (folder / "SKILL.md").write_text("x" * size)
        return self.run(skills=["large"])

    def notepad(self, size):
        job = self.job()
        for key in range(size // 1024):
            self.rig.post("/api/crons/notepad/set", job_id=job, key=f"{key:04}", value="x" * 1020)

    def request(self, size):
        """Padded with a field that the operation ignores."""
        self.rig.post("/api/crons/pause", job_id=self.job(), padding="x" * (size - 100))

    def hooks(self, count, size, **fields):
        job = self.job(hook_secret_env="HOOK_SECRET", **fields)
        try:
            for number in range(count):
                status, text = post_hook(
                    self._port, job, _SECRET, str(number), b"x" * size, PATIENCE
                )
                if status >= 300:
                    return f"{status}: {text}"
            return None
        finally:
            self.rig.post("/api/crons/delete", job_id=job)

    def hooks_waiting(self, count):
        return self.hooks(count, 10, script=self.rig.script("wait.sh", "sleep 100"))

    def reload_with(self, name, addition):
        path = self.rig.home.root / name
        before = path.read_text()
        path.write_text(before + addition)
        try:
            self.rig.post("/api/gateway/reload")
        finally:
            path.write_text(before)
