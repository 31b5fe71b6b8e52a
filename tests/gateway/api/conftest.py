import pytest

from tests.support.api import Api
from tests.support.world import until


@pytest.fixture
async def api(world):
    api = await Api(world).start()
    yield api
    await api.stop()


@pytest.fixture
async def waiting_script(world):
    """A script that runs until the returned function is awaited."""
    flag = world.home.root / "go"
    world.script("wait.sh", f'until [ -e "{flag}" ]; do sleep 0.02; done; cat "$WAKEGATE_INPUT"')

    async def release():
        flag.touch()
        await until(lambda: not world.service.runner.live)

    yield release
    await release()
