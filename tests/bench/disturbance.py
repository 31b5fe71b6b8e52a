"""Hanging model calls, a channel that is down, and open panels, all checked to be real."""

import select
from contextlib import ExitStack, contextmanager

from tests.bench.panel import open_panels
from tests.bench.report import require
from tests.support.http import LoopbackServer, Response
from tests.support.installed import eventually
from tests.support.model import HANG, ModelServer
from tests.support.world import model_config


class _StuckModel(ModelServer):
    """Knows how many callers are still waiting."""

    def __init__(self):
        super().__init__(HANG)
        self.waiting = set()

    def hang(self, connection):
        self.waiting.add(connection)
        select.select([connection], [], [], 600)  # Readable once the caller hangs up.
        self.waiting.remove(connection)


class Disturbance:
    """Enter it before the gateway starts, because it changes the config."""

    def __init__(self, gateway, plan):
        self._gateway, self._plan, self._servers = gateway, plan, ExitStack()

    def __enter__(self):
        self._model = self._servers.enter_context(_StuckModel())
        self._channel = self._servers.enter_context(LoopbackServer(lambda request: Response(503)))
        self._gateway.configure(
            model_config(self._model, timeout="10m"),
            cron={"max_wakes": self._plan.hanging_calls},
            channels={"down": {"kind": "webhook", "url": self._channel.url}},
            # With the usual delays, the courier would sleep through a round.
            delivery={"retry_after": ["1s"]},
        )
        return self

    def __exit__(self, *error):
        self._servers.close()

    @contextmanager
    def applied(self):
        """Gives each panel's traffic. Raises Unsound if any of the trouble let up."""
        gateway, plan = self._gateway, self._plan
        jobs = [self._run(prompt="Say hello.") for _ in range(plan.hanging_calls)]
        jobs += [self._run(message="Hello.", deliver="down") for _ in range(plan.queued_mail)]
        eventually(lambda: self._standing() == (plan.hanging_calls, plan.queued_mail), 60)
        calls, sends = len(self._model.requests), len(self._channel.requests)
        with open_panels(gateway, plan.panels) as traffic:
            yield traffic
        is_same = self._standing() == (plan.hanging_calls, plan.queued_mail)
        require(is_same and len(self._model.requests) == calls, "The calls or the mail moved on.")
        require(len(self._channel.requests) > sends, "The channel was never tried.")
        require(all(panel.requests for panel in traffic), "A panel heard no event.")
        gateway.post("/api/crons/outbox/drop", all=True)
        for job in jobs:
            gateway.post("/api/crons/delete", job_id=job)
        eventually(lambda: self._standing() == (0, 0), 60)

    def _run(self, **fields):
        job = self._gateway.post("/api/crons/create", schedule="manual", **fields)["job"]["id"]
        self._gateway.post("/api/crons/run", job_id=job)
        return job

    def _standing(self):
        outbox = self._gateway.get("/api/gateway/status")["outbox"]
        return len(self._model.waiting), outbox["pending"]
