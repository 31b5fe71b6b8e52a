import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.model import ModelServer

SAMPLE = Path(__file__).with_name("home")


class HermesHome:
    """A copy of a home that Hermes Agent 0.19.0 wrote."""

    key = "not-a-real-key"

    def __init__(self, root):
        self.root = shutil.copytree(SAMPLE, root)
        self.jobs_file = root / "cron" / "jobs.json"

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def configure(self, **changes):
        config = yaml.safe_load((self.root / "config.yaml").read_text())
        self.write("config.yaml", yaml.safe_dump(config | changes))

    def use(self, server):
        model = {"provider": "custom", "default": "mock-large", "api_key": self.key}
        self.configure(model=model | {"base_url": server.base_url})

    def only(self, *jobs):
        """These jobs in place of the sample's. Their ids are a1, a2 and so on."""
        shutil.rmtree(self.root / "cron" / "output", ignore_errors=True)
        plain = {"prompt": "Report.", "schedule": {"kind": "interval", "minutes": 5}}
        entries = [{"id": f"a{n}", "name": f"job{n}"} | plain | j for n, j in enumerate(jobs, 1)]
        self.jobs_file.write_text(json.dumps({"jobs": entries}))


@pytest.fixture
def hermes(tmp_path):
    return HermesHome(tmp_path / "hermes")


@pytest.fixture
def endpoint(hermes):
    """Hermes's model server, which wants Hermes's key."""
    with ModelServer(key=hermes.key) as server:
        hermes.use(server)
        yield server


@pytest.fixture
def bring(world, hermes):
    """Imports into `world`, and gives the answer with its jobs by name."""

    async def bring(**options):
        answer = await world.post("/api/import/hermes", path=str(hermes.root), **options)
        return answer | {job["name"]: job for job in answer["jobs"]}

    return bring


@pytest.fixture
def fingerprint():
    def fingerprint(root, skip=()):
        paths = (path for path in root.rglob("*") if not path.name.startswith(skip))
        return {
            path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in paths
        }

    return fingerprint
