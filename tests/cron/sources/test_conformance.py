"""What every kind of source must do. A new kind adds its stand-in to `STAND_INS`."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from cron.definition.spec import SOURCE_OPTIONS
from cron.sources.files import read
from cron.sources.kinds import SOURCES
from tests.support.browser import need_chromium
from tests.support.http import LoopbackServer, Response
from tests.support.link import serve_from_own_home
from tests.support.world import status, until


class Script:
    """`fields` point a job at it. `show` sets what it gives; `fail` and `hang` break it."""

    def __init__(self, world, name):
        self.world, self.name = world, name
        self.fields = {"monitor_script": world.source("", name)}

    def show(self, text):
        self.world.source(text, self.name)

    def fail(self):
        self.world.script(f"{self.name}.sh", "exit 1")

    def hang(self):
        """Returns a test of whether it has been asked."""
        self.world.script(f"{self.name}.sh", "touch asked; sleep 60")
        return (self.world.home.scripts / "asked").exists

    def close(self):
        pass


class Url:
    def __init__(self, world, name):
        self.server = LoopbackServer(lambda request: self.answer).start()
        self.fields = {"monitor_url": self.server.url}

    def show(self, text):
        self.answer = Response(200, text)

    def fail(self):
        self.answer = Response(404)

    def hang(self):
        self.answer = self.server.hang
        self.server.requests.clear()
        return lambda: self.server.requests

    def close(self):
        self.server.stop()


class Command(Script):
    def __init__(self, world, name):
        super().__init__(world, name)
        self.fields = {"monitor_command": f"bash {name}.sh"}


class File:
    def __init__(self, world, name):
        self.path = world.home.root / f"{name}.txt"
        self.fields, self._patch = {"monitor_path": str(self.path)}, pytest.MonkeyPatch()

    def show(self, text):
        self.path.write_text(text)
        os.utime(self.path, (0, 0))

    def fail(self):
        self.path.unlink()

    def hang(self):
        """As a file that is never left alone, for which a look waits."""
        asked = []
        self._patch.setattr(read, "_WAITS", 60)
        self._patch.setattr(read, "age_of", lambda status: asked.append(status) or 0)
        return lambda: asked

    def close(self):
        self._patch.undo()


class Rendered(Url):
    def __init__(self, world, name):
        need_chromium()
        super().__init__(world, name)
        self.fields |= {"monitor_render": True, "monitor_wait": "p"}

    def show(self, text):
        page = f"<body><script>document.body.innerHTML = '<p>' + {json.dumps(text)}</script>"
        self.answer = Response(200, page, {"Content-Type": "text/html"})


STAND_INS = {
    "monitor_script": Script,
    "monitor_url": Url,
    "monitor_command": Command,
    "monitor_path": File,
    "monitor_render": Rendered,
}


@contextmanager
def stand_in(option, world, name):
    source = STAND_INS[option](world, name)
    source.show("first\n")
    try:
        yield source
    finally:
        source.close()


# One that gives only records has no text baseline, so it has tests of its own, as in test_mail.py.
OPTIONS = [each.OPTION for each in SOURCES if not each.FIELDS]


@pytest.fixture(params=[*OPTIONS, "monitor_render", *(f"{each} lab" for each in OPTIONS)])
def case(request):
    """An option, and perhaps the pool that reads it."""
    return request.param.partition(" ")[::2]


@pytest.fixture
def option(case):
    return case[0]


@pytest.fixture
async def source(case, world, monkeypatch):
    option, pool = case
    if pool:
        serve_from_own_home(world, monkeypatch)
    with stand_in(option, world, "one") as source:
        await world.create(schedule="manual", retry_source="none", run_on=pool, **source.fields)
        yield source


def test_every_source_is_declared_as_an_option():
    assert sorted(source.OPTION for source in SOURCES) == sorted(SOURCE_OPTIONS)


async def test_it_is_quiet_until_it_changes(world, source):
    assert "first" in (await world.run())["message"]
    assert status(await world.run()) == "no_change"
    source.show("second\n")
    assert "second" in (await world.run())["message"]


async def test_a_failure_is_no_change_and_leaves_the_baseline(world, source):
    await world.run()
    source.fail()
    assert status(await world.run()) == ("failed", "monitor_error")
    source.show("first\n")
    assert status(await world.run()) == "no_change"


async def test_it_keeps_the_size_limit(world, source):
    source.show("x" * 300_000)
    assert status(await world.run()) == "ok"
    await world.edit(monitor_max_bytes=1000)
    source.show("y" * 300_000)
    assert "--monitor-max-bytes" in (await world.run())["error"]


async def test_a_cancel_ends_its_wait(world, source):
    await world.run()
    was_asked = source.hang()
    await world.post("run", job_id="job")
    await until(was_asked)
    assert status((await world.post("cancel", job_id="job"))["run"]) == "cancelled"


async def test_its_secrets_are_masked(world, source):
    world.home.dotenv.write_text("API_TOKEN=hunter2-hunter2")
    await world.configure()
    source.show("the key is hunter2-hunter2\n")
    assert "[redacted:API_TOKEN]" in (await world.run())["message"]


async def test_a_test_moves_no_baseline(world, source):
    await world.run()
    source.show("second\n")
    assert "second" in (await world.post("test", job_id="job"))["message"]
    assert "second" in (await world.run())["message"]


async def test_another_of_its_kind_is_compared_with_the_last_look(world, option, source):
    await world.run()
    with stand_in(option, world, "two") as other:
        await world.edit(**other.fields)
        assert (await world.run())["outcome"] == "no_change"


def test_an_idle_gateway_loads_no_library_of_a_source_or_a_format():
    heavy = {"imapclient", "playwright", "pypdfium2", "babel", "webencodings", "selectolax"}
    code = f"import sys, gateway.daemon; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
