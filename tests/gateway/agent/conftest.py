import pytest

from tests.support.agent import Rig
from tests.support.model import ModelServer, call


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def rig(tmp_path, model):
    return Rig(tmp_path, model.base_url)


@pytest.fixture(params=["openai", "responses", "anthropic", "ollama"])
def api(request, rig):
    rig.main["api"] = request.param
    return request.param


@pytest.fixture
def use(rig, model):
    """Has the model make one call, and gives that call's record."""

    async def use(tools, name, /, **arguments):
        model.queue(call(name, **arguments))
        await rig.answer(tools=(tools,))
        assert model.tool_results[-1].endswith(rig.meter.calls[-1].result)
        return rig.meter.calls[-1]

    return use
