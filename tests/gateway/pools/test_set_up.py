"""What is said before any server is asked."""

import subprocess
import sys

import pytest

from cron.support.errors import Refusal
from tests.support.workers import KEY
from tests.support.world import Refused

SERVER = {"temporal": "127.0.0.1:1"}


@pytest.mark.parametrize(
    ("table", "key", "words"),
    [
        ({}, KEY, 'Set temporal = "HOST:PORT"'),
        (SERVER, "", "needs WAKEGATE_WORKER_KEY"),
        (SERVER, "hunter2", "at least 32 characters"),
        (SERVER | {"tls_ca": "none.pem"}, KEY, "none.pem cannot be read"),
        (SERVER | {"tls_ca": "config.toml"}, KEY, "is not a PEM file"),
    ],
)
async def test_a_home_that_cannot_use_a_pool_refuses_the_job(world, table, key, words):
    world.environ["WAKEGATE_WORKER_KEY"] = key
    await world.configure(workers=table)
    with pytest.raises(Refused, match=words):
        await world.create(monitor_command="id", run_on="lab")


async def test_the_extra_is_named(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "temporalio", None)
    await world.configure(workers=SERVER)
    with pytest.raises(Refused, match=r"wakegate\[workers\]"):
        await world.create(monitor_command="id", run_on="lab")


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"run_on": "a/b", "monitor_command": "id"}, "not a pool's name"), ({"run_on": "a"}, "needs")],
)
async def test_run_on_needs_a_name_and_something_to_read(world, fields, words):
    with pytest.raises(Refused, match=f"--run-on.* {words}"):
        await world.create(**fields)


@pytest.mark.parametrize(
    "table",
    [
        {"temporal": "http://localhost:1"},
        {"temporal": "localhost"},
        {"tls_cert": "a"},
        {"patience": 1},
    ],
)
async def test_a_bad_table_is_refused(world, table):
    with pytest.raises(Refusal, match=rf"workers\.{next(iter(table))}"):
        await world.configure(workers=table)


async def test_a_server_that_is_down_is_a_warning(world):
    world.environ |= {"WAKEGATE_WORKER_KEY": KEY, "WAKEGATE_TEMPORAL": SERVER["temporal"]}
    await world.configure()
    made = await world.post("create", schedule="1h", monitor_command="id", run_on="lab")
    assert "Pool 'lab' cannot be reached. The Temporal server at 127.0.0.1:1" in str(made)


def test_a_gateway_loads_nothing_of_it_unasked():
    code = "import sys, gateway.daemon; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"temporalio", "gateway.pools.pool", "gateway.pools.wire"}.isdisjoint(loaded)


def test_the_commands_say_what_is_missing(wakegate):
    assert "Give one pool" in wakegate.cli("worker", "install", code=2).stderr
    assert "needs a Temporal server" in wakegate.cli("worker", "lab", code=1).stderr
    one_liner = wakegate.cli("cron", "create", "1h", "--command", "id", "--run-on", "a", code=2)
    assert "--monitor-command" in one_liner.stderr
