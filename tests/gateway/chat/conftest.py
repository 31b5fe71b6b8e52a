import asyncio
from contextlib import ExitStack

import pytest

from gateway.chat.door import Door
from tests.support.background import Background
from tests.support.chats import NtfyPhone, SlackChat, TelegramChat
from tests.support.mail_servers import ntfy_topic
from tests.support.world import until


class Phone:
    """The owner's side of a chat, with the world's door and courier running."""

    def __init__(self, world, chat):
        self.world, self.chat, self._read = world, chat, 0

    def open(self):
        service, self._connections = self.world.service, getattr(self.chat, "connections", 0)
        self._parts = [Background(part.run) for part in (Door(service), service.courier)]

    async def close(self):
        """Between two steps. A message that was sent but not yet recorded would be sent again."""
        async with asyncio.timeout(30):
            await self.world.service.courier.wind_down()
        await self.cancel()
        # Slack would take a connection that it has not yet seen end for a rival's.
        await until(lambda: not getattr(self.chat, "sockets", ()))

    async def cancel(self):
        for part in self._parts:
            await part.stop()

    async def restart(self):
        await self.close()
        await self.world.restart()
        self.open()

    async def next(self):
        """The next message that the gateway sends."""
        await until(lambda: len(self.chat.sent) > self._read)
        self._read += 1
        return self.chat.sent[self._read - 1]

    async def connected(self):
        """Slack keeps no tap or command for an app that is away."""
        if isinstance(self.chat, SlackChat):
            await until(lambda: self.chat.connections > self._connections)

    async def tap(self, message, label):
        await self.connected()
        self.chat.tap(message, label)
        return await self.next()

    async def write(self, text, **how):
        await self.connected()
        self.chat.write(text, **how)
        return await self.next()

    async def report(self, job="job"):
        """Runs the job, and gives its message once replies to that can be placed."""
        await self.world.run(job)
        await self.world.service.courier.wind_down()
        return await self.next()

    async def actions(self, job="job"):
        runs = await self.world.runs(job)
        return [run["gates"][0]["detail"] for run in runs if run["reason"] == "action"]


@pytest.fixture(params=["telegram", "slack", "ntfy"])
def chat(request, tmp_path):
    with ExitStack() as stack:
        if request.param == "ntfy":
            topic = stack.enter_context(ntfy_topic(tmp_path, attachments=True))
            yield stack.enter_context(NtfyPhone(topic))
        else:
            yield stack.enter_context(
                {"telegram": TelegramChat, "slack": SlackChat}[request.param]()
            )


@pytest.fixture
async def phone(world, chat):
    world.environ.update(chat.env)
    await world.configure(channels={"phone": chat.table}, cron={"deliver": "phone"})
    phone = Phone(world, chat)
    phone.open()
    yield phone
    await phone.cancel()
