"""A world's service behind its real listeners, and a client that has the token."""

import asyncio
import json
from contextlib import asynccontextmanager
from functools import partial

import httpx

from gateway.api.server import serving
from gateway.api.token import read_token

# Loading the trust store takes longer than most tests, and nothing here is TLS.
# An idle connection is let go well before the server, at 5 s, could close it under a request.
_Client = partial(
    httpx.AsyncClient,
    verify=False,
    trust_env=False,
    timeout=20,
    limits=httpx.Limits(keepalive_expiry=1),
)


class Api:
    """`owner` sends the token, and `visitor` sends nothing unless it has signed in."""

    def __init__(self, world):
        self.world = world

    async def start(self, listen="127.0.0.1:0"):
        await self.world.configure(gateway={"listen": listen})
        opened, self._closing = asyncio.Event(), asyncio.Event()

        async def hold_open():
            async with serving(self.world.service):
                opened.set()
                await self._closing.wait()

        self._task = asyncio.create_task(hold_open())
        self._task.add_done_callback(lambda task: opened.set())
        await opened.wait()
        if self._task.done():
            self._task.result()
        self.url, self.token = self.world.service.panel_url, read_token(self.world.home.token)
        self.owner = _Client(base_url=self.url, headers={"Authorization": f"Bearer {self.token}"})
        self.visitor = _Client(base_url=self.url)
        self.port = self.owner.base_url.port
        return self

    async def stop(self):
        await self.owner.aclose()
        await self.visitor.aclose()
        self._closing.set()
        await self._task

    async def get(self, path="", /, status=200, **query):
        """The path is under /api/crons."""
        return _checked(await self.owner.get(f"/api/crons{path}", params=query), status)

    async def post(self, path, /, status=200, **body):
        return _checked(await self.owner.post(f"/api/crons{path}", json=body), status)

    @asynccontextmanager
    async def events(self):
        async with self.owner.stream("GET", "/api/sessions/events") as response:
            yield Events(response)


def _checked(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/json"
    assert status == 200 or list(response.json()) in (["error"], ["error", "field"])
    return response.json()


class Events:
    def __init__(self, response):
        self.response, self._lines = response, response.aiter_lines()

    async def frame(self):
        """Its lines, or none once the stream has ended."""
        lines = []
        async with asyncio.timeout(20):
            while line := await anext(self._lines, ""):
                lines.append(line)
        return lines

    async def next(self, reason=None):
        async with asyncio.timeout(20):
            while True:
                name, *rest = await self.frame()
                if name.startswith(":"):
                    continue
                assert (name, len(rest)) == ("event: sessions_changed", 1)
                event = json.loads(rest[0].removeprefix("data: "))
                if reason in (None, event["reason"]):
                    return event
