import shutil
from pathlib import Path

import pytest

from tests.support.http import LoopbackServer, Response

SAMPLES = Path(__file__).with_name("samples")
_TYPES = {"html": "text/html", "json": "application/json", "xml": "application/xml"}


class Site(LoopbackServer):
    """Serves the samples' pages, and takes their notifications."""

    def __init__(self):
        super().__init__()
        self.pages = {f"/{path.name}": path.read_text() for path in (SAMPLES / "site").iterdir()}

    def respond(self, request):
        if (path := request.path.partition("?")[0]) not in self.pages:
            return Response(200, "ok")
        return Response(200, self.pages[path], {"Content-Type": _TYPES[path.rpartition(".")[2]]})

    def edit(self, old, new):
        assert any(old in text for text in self.pages.values())
        self.pages = {path: text.replace(old, new) for path, text in self.pages.items()}


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def samples(site, tmp_path):
    """A copy whose text files point at `site`."""
    folder = shutil.copytree(SAMPLES, tmp_path / "samples")
    for path in folder.rglob("*"):
        if path.suffix in (".json", ".yaml", ".opml"):
            path.write_text(path.read_text().replace("127.0.0.1:8765", f"127.0.0.1:{site.port}"))
    return folder


@pytest.fixture
def imported(world):
    """Imports, and gives the answer with its jobs by name."""

    async def call(program, path, **options):
        answer = await world.post(f"/api/import/{program}", path=str(path), **options)
        return answer | {"jobs": {job["name"]: job for job in answer["jobs"]}}

    return call


@pytest.fixture
def wakes(world, site):
    """Whether the job reports each of these edits of the site, made one after another."""

    async def call(job, *edits):
        assert (await world.run(job))["outcome"] == "silent"
        outcomes = []
        for old, new in edits:
            site.edit(old, new)
            run = await world.run(job)
            assert run["outcome"] in ("ok", "no_change"), run
            outcomes.append(run["outcome"] == "ok")
        return outcomes

    return call
