import pytest
import pytest_asyncio

from gateway.panel import routes  # noqa: F401  (registers the panel's operations)
from tests.support.browser import Panel, chromium
from tests.support.channels import free_port
from tests.support.http import LoopbackServer, Response
from tests.support.model import ModelServer
from tests.support.world import model_config


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest.fixture
def llm():
    with ModelServer() as server:
        yield server


@pytest.fixture
def gateway(wakegate, llm):
    """On a port that it keeps across a restart."""
    wakegate.configure(model_config(llm), gateway={"listen": f"127.0.0.1:{free_port()}"})
    return wakegate.start()


@pytest_asyncio.fixture(loop_scope="session")
async def panel(browser, gateway):
    """A tab in UTC. Any script error or policy violation in it fails the test."""
    context = await browser.new_context(timezone_id="UTC")
    panel = Panel(await context.new_page(), gateway.json("panel")["url"])
    yield panel
    await context.close()
    assert panel.problems == []
    assert [url for url in panel.requests if not url.startswith(panel.root)] == []


@pytest.fixture
def site():
    """A source. Set its `body`: text is served as HTML, and anything else as JSON."""

    def respond(request):
        kind = "text/html" if isinstance(server.body, str) else "application/json"
        return Response(200, server.body, {"Content-Type": kind})

    with LoopbackServer(respond) as server:
        yield server
