import pytest
import uvloop
from hypothesis import HealthCheck, settings

from tests.support.channels import WebhookServer
from tests.support.installed import Installed
from tests.support.model import ModelServer
from tests.support.world import World, model_config

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


def pytest_asyncio_loop_factories(config, item):
    return {"uvloop": uvloop.new_event_loop}


@pytest.fixture
async def world(tmp_path):
    world = World(tmp_path / "home")
    await world.start()
    yield world
    await world.stop()


@pytest.fixture
async def model(world):
    """A model server, set up as the world's default provider."""
    with ModelServer() as server:
        await world.configure(model_config(server))
        yield server


@pytest.fixture
async def hook(world):
    """A webhook, set up as the world's default channel."""
    with WebhookServer() as server:
        world.environ.update(server.env)
        await world.configure(channels={"hook": server.table}, cron={"deliver": "hook"})
        yield server


@pytest.fixture
def wakegate(tmp_path):
    """The installed command and its home. `start()` starts the gateway."""
    installed = Installed(tmp_path / "home")
    yield installed
    installed.kill()
