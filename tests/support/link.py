"""A stand-in for Temporal that calls workers' desks in the test's own process."""

from cron.support.clock import SystemClock
from gateway.pools import wire
from gateway.pools.desk import Desk
from gateway.pools.faults import Silence
from gateway.pools.pool import Pool
from gateway.pools.pools import TemporalPools


class Link:
    """It gives offers to its desks in turn. `fault` may raise, or change a reply."""

    def __init__(self):
        self.desks, self.requests, self.replies = {}, [], []
        self.fault = lambda request, reply: reply

    async def call(self, queue, request, each, in_all):
        if queue == wire.pool_queue("lab") and self.desks:
            queue = next(iter(self.desks))
            self.desks[queue] = self.desks.pop(queue)
        if queue not in self.desks:
            raise Silence
        self.requests.append(request)
        self.replies.append(reply := await self.desks[queue].reply(request))
        return self.fault(opened(request), reply)

    async def pollers(self, queue, timeout):
        return [f"{name}/1" for name in self.desks]


def opened(sealed, kind=wire.Request):
    return wire.decode(wire.decode(sealed, wire.Envelope).message, kind)


def serve_from_own_home(world, monkeypatch):
    """Gives the pool `lab` a worker that shares the world's files."""
    link, service = Link(), world.service
    link.desks["own"] = Desk("own", "own", SystemClock(), service.tasks, lambda: service.setup)
    pool = Pool("lab", link, 600)

    async def get(pools, name):
        return pool

    monkeypatch.setattr(TemporalPools, "get", get)
